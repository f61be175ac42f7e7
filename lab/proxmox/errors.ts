/** A refusal, which Proxmox puts both in the HTTP reason phrase and in the JSON body. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly errors?: Record<string, string>,
  ) {
    super(message);
  }
}

/** Proxmox answers 500 to nearly everything it won't do, a missing VM included. */
export function refuse(message: string): never {
  throw new ApiError(500, message);
}

export function rejectParameters(errors: Record<string, string>): never {
  throw new ApiError(400, 'Parameter verification failed.', errors);
}
