import type { CallOptions, Progress } from '..';
import { note } from './shared';

const QUIET_SECONDS = 30;
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Prints the progress of long work, and turns Ctrl-C into an orderly stop. */
export async function watch<T>(work: (options: Required<CallOptions>) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const stop = (): void => {
    note('Stopping when the steps that have begun are done.');
    controller.abort();
  };
  const started = Date.now();
  const running = new Set<string>();
  const say = (text: string): void => {
    note(`${new Date(Date.now() - started).toISOString().slice(11, 19)} ${text}`);
    reminder.refresh();
  };
  const reminder = setInterval(() => {
    if (running.size > 0) say(`waiting for ${[...running].join(', ')}`);
  }, QUIET_SECONDS * 1000);
  const onProgress = ({ kind, message }: Progress): void => {
    if (kind === 'started') running.add(message);
    else running.delete(message);
    say(kind === 'phase' || kind === 'info' ? message : `${kind}: ${message}`);
  };

  for (const signal of SIGNALS) process.on(signal, stop);
  try {
    return await work({ signal: controller.signal, onProgress });
  } finally {
    clearInterval(reminder);
    for (const signal of SIGNALS) process.off(signal, stop);
  }
}
