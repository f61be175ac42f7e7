import { setTimeout as sleep } from 'node:timers/promises';

/** An error that retrying can't fix. `waitFor` rethrows it at once. */
export class PermanentError extends Error {}

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 1000;

/**
 * Calls `attempt` until it stops throwing. After the deadline, it throws an error that names `what` and the last
 * failure.
 */
export async function waitFor<T>(
  what: string,
  seconds: number,
  attempt: () => Promise<T>,
  longestPauseMs: number = LONGEST_PAUSE_MS,
): Promise<T> {
  const deadline = Date.now() + seconds * 1000;
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 1.5, longestPauseMs)) {
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof PermanentError) throw error;
      if (Date.now() >= deadline) {
        throw new Error(`waited ${seconds} s for ${what}: ${messageOf(error)}`, { cause: error });
      }
    }
    await sleep(pause);
  }
}

export const messageOf = (error: unknown): string => (error as Error).message;

/** Puts a deadline on work that has none of its own. The work is not cancelled. */
export async function within<T>(what: string, seconds: number, work: Promise<T>): Promise<T> {
  const settled = new AbortController();
  const deadline = sleep(seconds * 1000, undefined, { signal: settled.signal }).then(() => {
    throw new Error(`waited ${seconds} s for ${what}`);
  });
  return Promise.race([work, deadline]).finally(() => settled.abort());
}
