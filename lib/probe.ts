import { messageOf, within } from './retry';

export const LOOK_SECONDS = 10;

/** What was seen, or why nothing was. */
export type Seen<T> =
  { readonly value: T; readonly fault?: never } | { readonly value?: never; readonly fault: string };

/** Never fails and never takes long, so that one dead part hides no other. */
export function look<T>(what: string, work: Promise<T>, seconds: number = LOOK_SECONDS): Promise<Seen<T>> {
  return within(what, seconds, work).then(
    (value) => ({ value }),
    (error: unknown) => ({ fault: messageOf(error) }),
  );
}

/** The first answer of several servers that are asked at once. */
export function firstAnswer<T>(answers: readonly Promise<T>[]): Promise<T> {
  return Promise.any(answers).catch(({ errors }: AggregateError) => {
    throw new Error([...new Set(errors.map(messageOf))].join('; '));
  });
}
