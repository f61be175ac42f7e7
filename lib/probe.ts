import { messageOf, within } from './retry';

export const PROBE_SECONDS = 10;

/** What was seen, or why nothing was. */
export type ProbeResult<T> =
  { readonly value: T; readonly error?: never } | { readonly value?: never; readonly error: string };

/** Never fails and never takes long, so that one dead part hides no other. */
export function probe<T>(what: string, work: Promise<T>, seconds: number = PROBE_SECONDS): Promise<ProbeResult<T>> {
  return within(what, seconds, work).then(
    (value) => ({ value }),
    (error: unknown) => ({ error: messageOf(error) }),
  );
}

/** The first answer of several servers that are asked at once. */
export function firstAnswer<T>(answers: readonly Promise<T>[]): Promise<T> {
  return Promise.any(answers).catch(({ errors }: AggregateError) => {
    throw new Error([...new Set(errors.map(messageOf))].join('; '));
  });
}
