import { once } from 'node:events';
import type { IncomingMessage, RequestListener } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { messageOf } from '../../lib/retry';
import { PROXMOX_ADDRESSES } from '../addresses';
import { Cluster, HOSTS } from './cluster';
import { ApiError } from './errors';
import { readRequest, type Request, sendData, sendError } from './http';
import type { Hypervisor } from './hypervisor';
import { findRoute, type Routes } from './router';
import { cloneRoutes } from './routes/clone';
import { clusterRoutes } from './routes/cluster';
import { diskRoutes } from './routes/disks';
import { haRoutes } from './routes/ha';
import { hostRoutes } from './routes/hosts';
import { imageRoutes } from './routes/images';
import { labRoutes } from './routes/lab';
import { storageRoutes } from './routes/storage';
import { vmRoutes } from './routes/vms';
import { ApiSchema } from './schema';
import { Traffic } from './traffic';

export interface ProxmoxOptions {
  readonly addresses: readonly string[];
  /** Port 0 picks any free port. */
  readonly port: number;
  readonly tls: { readonly key: string; readonly cert: string };
  /** The certificate authority (PEM) that hosts trust for downloads. */
  readonly ca: string;
  /** The API token, as `user@realm!id=secret`. */
  readonly token: string;
  readonly hypervisor: Hypervisor;
  /** Proxmox's API schema. Requests are checked against it, if given. */
  readonly schemaFile?: string;
  /** Controls for the lab's other services, to serve beside Proxmox's own. */
  readonly controls?: Routes;
}

export interface Proxmox {
  readonly port: number;
  /** Adds `import` to a storage's content types, as an admin has to on a stock installation. */
  allowImport(storage: string): Promise<void> | void;
  /** Stops listening. The guests belong to the hypervisor, and keep running. */
  close(): Promise<void>;
}

const API_PREFIX = '/api2/json';

/** Serves the API of a three-host Proxmox VE cluster, and under `/lab/` the controls that tests use. */
export async function startProxmox(options: ProxmoxOptions): Promise<Proxmox> {
  const cluster = new Cluster(options.hypervisor, options.ca, options.token.replace(/=.*/, ''));
  const listener = createListener(cluster, options);
  const servers: Server[] = [];
  const close = async (): Promise<void> => void (await Promise.all(servers.map(closeServer)));

  let { port } = options;
  try {
    for (const address of options.addresses) {
      const server = createServer({ ...options.tls, keepAliveTimeout: 60_000 }, listener).listen(port, address);
      await once(server, 'listening');
      servers.push(server);
      ({ port } = server.address() as AddressInfo);
    }
  } catch (error) {
    await close();
    throw error;
  }
  return { port, allowImport: (storage) => cluster.allowImport(storage), close };
}

async function closeServer(server: Server): Promise<void> {
  const closed = once(server.close(), 'close');
  server.closeAllConnections();
  await closed;
}

function createListener(cluster: Cluster, { token, schemaFile, controls: others }: ProxmoxOptions): RequestListener {
  const schema = schemaFile ? ApiSchema.of(schemaFile) : undefined;
  const traffic = new Traffic();
  const controls = { ...labRoutes(cluster, traffic), ...others };
  const areas = [clusterRoutes, haRoutes, hostRoutes, storageRoutes, imageRoutes, vmRoutes, cloneRoutes, diskRoutes];
  const api = areas.reduce<Routes>((all, routes) => ({ ...all, ...routes(cluster) }), {});

  function dispatch(routes: Routes, request: Request): unknown {
    const { template, pathParams, handler } = findRoute(routes, request.method, request.path);
    const params = { ...request.params, ...pathParams };
    schema?.check(request.method, template, params);
    if (pathParams.node) cluster.demandOnline(pathParams.node);
    return handler({ ...request, params, node: pathParams.node ?? '' });
  }

  async function answer(message: IncomingMessage): Promise<unknown> {
    if (message.headers.authorization !== `PVEAPIToken=${token}`) throw new ApiError(401, 'Authentication failed!');
    const request = await readRequest(message);
    if (!request.path.startsWith(API_PREFIX)) return dispatch(controls, request);
    const path = request.path.slice(API_PREFIX.length);
    const { method, params } = request;
    return traffic.serve({ method, path, params }, () => dispatch(api, { ...request, path }));
  }

  function isForHostThatIsDown({ socket, url }: IncomingMessage): boolean {
    const host = HOSTS[PROXMOX_ADDRESSES.findIndex((address) => address === socket.localAddress)];
    return host !== undefined && Boolean(url?.startsWith(API_PREFIX)) && !cluster.hosts.get(host)?.online;
  }

  return (message, response) => {
    if (isForHostThatIsDown(message)) {
      message.socket.destroy();
      return;
    }
    answer(message).then(
      (data) => sendData(response, data),
      (error) => sendError(response, error instanceof ApiError ? error : new ApiError(500, messageOf(error))),
    );
  };
}
