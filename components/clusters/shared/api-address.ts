// Where the Kubernetes API is served: at a VIP, which may have a DNS name, or at a load balancer of the site's own.
import { isAddress } from '../../../lib/net';
import { DNS_NAME, parsed } from '../../../lib/schema/fields';
import type { Problem } from '../../../lib/schema/problems';

export interface Endpoint {
  readonly host: string;
  /** The default is the port of the API servers. */
  readonly port?: number;
}

interface ApiSettings {
  readonly vip?: string;
  readonly endpoint?: Endpoint;
}

/** Reads `HOST`, `HOST:PORT`, or the URL that a kubeconfig has. */
export function parseEndpoint(text: string): Endpoint | undefined {
  const [, scheme, host = '', digits] = /^(https:\/\/)?([^:/]+?)\.?(?::(\d{1,5}))?\/?$/.exec(text.toLowerCase()) ?? [];
  const isHost = /^[\d.]+$/.test(host) ? isAddress(host) : DNS_NAME.test(host);
  if (!isHost) return undefined;
  if (!digits) return scheme ? { host, port: 443 } : { host };
  const port = Number(digits);
  return port >= 1 && port <= 65535 ? { host, port } : undefined;
}

export const endpoint = parsed(
  parseEndpoint,
  'a host name or an IPv4 address, and a port, such as api.example.net:6443',
  false,
);

/** Returns where nodes and the stack itself reach the API. They prefer the VIP, which works without DNS. */
export function internalEndpoint({ vip, endpoint: given }: ApiSettings, apiPort: number): Required<Endpoint> {
  return vip ? { host: vip, port: apiPort } : { port: apiPort, ...(given as Endpoint) };
}

/** Returns the endpoint in the kubeconfig that people get. */
export const publicEndpoint = (settings: ApiSettings, apiPort: number): Required<Endpoint> =>
  settings.endpoint ? { port: apiPort, ...settings.endpoint } : internalEndpoint(settings, apiPort);

export const hostAndPort = ({ host, port }: Required<Endpoint>): string => `${host}:${port}`;

export const urlOf = (address: Required<Endpoint>): string => `https://${hostAndPort(address)}`;

/** What the site's own load balancer must do for a cluster without a VIP. */
export interface ApiLoadBalancer {
  /** The `HOST:PORT` at which it must accept TCP connections. */
  readonly endpoint: string;
  /** The API servers, to which it passes the connections on without terminating TLS. */
  readonly backends: readonly { readonly name: string; readonly address: string; readonly port: number }[];
  /** An API server that refuses anonymous requests can be checked only by connecting to it. */
  readonly healthCheck:
    { readonly protocol: 'https'; readonly path: string; readonly status: number } | { readonly protocol: 'tcp' };
}

export function* apiAddressProblems(settings: ApiSettings, apiPort: number): Iterable<Problem> {
  const { vip, endpoint: given } = settings;
  if (!vip && !given) {
    const message = "is missing; set it to a free address of the nodes' subnet, or set endpoint to your load balancer";
    yield { path: 'vip', message };
  }
  if (!given) return;
  const path = 'endpoint';
  const remedy = 'if it is a load balancer of your own, remove vip';
  if (vip && isAddress(given.host) && given.host !== vip) {
    yield { path, message: `${given.host} is not the VIP, ${vip}; give a DNS name for the VIP, or, ${remedy}` };
  } else if (vip && (given.port ?? apiPort) !== apiPort) {
    yield { path, message: `has port ${given.port}, but the VIP serves on ${apiPort}; use that, or, ${remedy}` };
  } else if (!vip && /^(localhost$|127\.[\d.]+$|0\.0\.0\.0$)/.test(given.host)) {
    yield { path, message: `${given.host} means itself to each node; give the load balancer's own name or address` };
  }
}
