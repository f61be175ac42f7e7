import { PermanentError } from '../retry';

export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const contentType = (method: string): string =>
  method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';

interface Status {
  readonly message?: string;
  readonly details?: { readonly causes?: readonly { readonly message: string }[] };
}

export function explain({ status, text }: { status: number; text: string }): string {
  if (!text.startsWith('{')) return `HTTP ${status} ${text.match(/^\[-\].*/gm)?.join(', ') ?? text.slice(0, 200)}`;
  const { message = text, details } = JSON.parse(text) as Status;
  return details?.causes?.map((cause) => cause.message).join('; ') ?? message;
}

/** Returns a `catch` handler that turns the given HTTP statuses into undefined and rethrows any other error. */
export function tolerate(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof HttpError && statuses.includes(error.status))) throw error;
  };
}

/** A `catch` handler for use inside `waitFor`. It ends the wait on a status that a retry would not change. */
export function permanentIfRefused(error: unknown): never {
  throw error instanceof HttpError && [400, 401, 403, 422].includes(error.status)
    ? new PermanentError(error.message)
    : error;
}
