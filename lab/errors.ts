/** A problem for the person at the terminal to solve, so it is shown without a stack trace. */
export class LabError extends Error {}

export function reportFailure(error: unknown): void {
  console.error(error instanceof LabError ? error.message : error);
  process.exitCode = 1;
}
