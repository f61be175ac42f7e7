/** The entries of `allowDataLoss` that a refusal prints. */
export const entriesIn = (refusal: string) => [...new Set(refusal.match(/(?<=- )\S+@[0-9a-f]{8}$/gm))];

/** The message with which the work fails. */
export const failureOf = (work: Promise<unknown>) =>
  work.then(
    () => Promise.reject(new Error('it should have failed')),
    (error: Error) => error.message,
  );
