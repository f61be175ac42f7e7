import execa from 'execa';
import * as lab from '../../../lab';
import type { Stack } from './stack';

/** Kills a `pulumi up` once `isDue` holds, and takes the steps of docs/operations.md that come before the next `up`. */
export async function killUpWhen(stack: Stack, what: string, isDue: () => Promise<boolean>) {
  const run = stack.start(['up', '--yes', '--skip-preview'], { detached: true });
  // Taken up now, as execa collects no output that came before.
  const ended = run.then();
  try {
    await lab.waitUntil(what, 900, async () => run.exitCode !== null || (await isDue().catch(() => false)));
  } finally {
    if (run.exitCode === null) process.kill(-run.pid, 'SIGKILL');
  }
  const { signal, all } = await ended;
  if (signal !== 'SIGKILL') throw new Error(`The run ended before ${what}:\n${all.slice(-12_000)}`);
  await lab.waitUntil("the killed run's steps have stopped", 20, async () => {
    const left = await execa('pgrep', ['--session', `${run.pid}`, '--full', 'dynamic-provider'], { reject: false });
    return left.exitCode === 1;
  });
  await stack.must('cancel', '--yes');
  await stack.must('refresh', '--yes', '--skip-preview', '--clear-pending-creates');
}
