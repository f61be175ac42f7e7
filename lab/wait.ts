import { setTimeout as sleep } from 'node:timers/promises';
import { LabError } from './errors';

export async function waitUntil(what: string, seconds: number, isSo: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + seconds * 1000;
  for (let pauseMs = 20; !(await isSo()); pauseMs = Math.min(pauseMs * 1.5, 1000)) {
    if (Date.now() > deadline) throw new LabError(`Waited ${seconds} s in vain until ${what}.`);
    await sleep(pauseMs);
  }
}
