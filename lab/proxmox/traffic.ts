import { z } from 'zod';
import { ApiError } from './errors';
import type { Properties } from './property-string';

export interface LoggedRequest {
  readonly method: string;
  /** The path relative to `/api2/json`. */
  readonly path: string;
  readonly params: Properties;
  /** The status is undefined while the request is being served. */
  status?: number;
}

export const Fault = z.strictObject({
  method: z.string(),
  /** A regular expression, searched for in the path. */
  path: z.string().transform((pattern) => new RegExp(pattern)),
  times: z.int().positive().default(1),
  status: z.int().min(400).max(599).default(500),
  message: z.string().default('injected fault'),
});

/** Logs the requests, and holds the faults that are injected into later ones. */
export class Traffic {
  log: LoggedRequest[] = [];
  faults: z.output<typeof Fault>[] = [];

  async serve(request: LoggedRequest, handle: () => unknown): Promise<unknown> {
    this.log.push(request);
    try {
      this.injectFault(request);
      const data = await handle();
      request.status = 200;
      return data;
    } catch (error) {
      request.status = error instanceof ApiError ? error.status : 500;
      throw error;
    }
  }

  private injectFault({ method, path }: LoggedRequest): void {
    const fault = this.faults.find((each) => each.times > 0 && each.method === method && each.path.test(path));
    if (!fault) return;
    fault.times--;
    throw new ApiError(fault.status, fault.message);
  }
}
