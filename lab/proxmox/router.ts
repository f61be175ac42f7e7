import { ApiError } from './errors';
import type { Properties } from './property-string';

export interface Call {
  /** The parameters from the path, the query and the form together. */
  readonly params: Properties;
  /** The `{node}` in the path, if it has one. */
  readonly node: string;
  readonly upload?: Buffer;
  /** The body of a request to the test controls under `/lab/`. */
  readonly json?: unknown;
}

/** Handlers by method and path, such as `GET /nodes/{node}/storage`. What they return becomes `data`. */
export type Routes = Record<string, (call: Call) => unknown>;

export interface Match {
  readonly template: string;
  readonly pathParams: Properties;
  readonly handler: Routes[string];
}

export function findRoute(routes: Routes, method: string, path: string): Match {
  for (const [route, handler] of Object.entries(routes)) {
    // Only a volume's name may hold slashes.
    const pattern = route.replace('{volume}', '(?<volume>.+)').replace(/\{(\w+)\}/g, '(?<$1>[^/]+)');
    const match = new RegExp(`^${pattern}/?$`).exec(`${method} ${path}`);
    if (match) return { template: route.slice(method.length + 1), pathParams: { ...match.groups }, handler };
  }
  throw new ApiError(501, `Method '${method} ${path}' not implemented`);
}
