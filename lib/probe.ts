import { messageOf, within } from './retry';

export const PROBE_SECONDS = 10;

/** The value that a probe read, or the reason why it failed. */
export type ProbeResult<T> =
  { readonly value: T; readonly error?: never } | { readonly value?: never; readonly error: string };

/**
 * Waits for a read-only check. A failure or a timeout becomes a result, so one broken part doesn't hide the status of
 * the others.
 */
export function probe<T>(what: string, work: Promise<T>, seconds: number = PROBE_SECONDS): Promise<ProbeResult<T>> {
  return within(what, seconds, work).then(
    (value) => ({ value }),
    (error: unknown) => ({ error: messageOf(error) }),
  );
}

/** Returns the first successful answer from several servers. If all fail, the error lists each distinct reason. */
export function firstAnswer<T>(answers: readonly Promise<T>[]): Promise<T> {
  return Promise.any(answers).catch(({ errors }: AggregateError) => {
    throw new Error([...new Set(errors.map(messageOf))].join('; '));
  });
}
