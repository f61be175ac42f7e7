import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { createServer, request } from 'node:https';
import { pipeline } from 'node:stream';
import { GATEWAY, PUBLIC_REGISTRY_PORT, REGISTRY_PORT, REGISTRY_USER } from '../addresses';
import { paths } from '../paths';

// The limit imitates public.ecr.aws, where all nodes behind one NAT share it.
const MS_BETWEEN_PULLS = 1000;
const TOO_MANY_REQUESTS = JSON.stringify({ errors: [{ code: 'TOOMANYREQUESTS', message: 'Rate exceeded' }] });

/** Serves the registry's images to anyone, and answers 429 to a pull that follows another too closely. */
export async function startPublicRegistry(password: string): Promise<void> {
  const registry = { host: GATEWAY, port: REGISTRY_PORT, auth: `${REGISTRY_USER}:${password}` };
  const ca = readFileSync(paths.caFile);
  let lastPull = 0;

  const answer: RequestListener = ({ method, url: path = '/', headers }, response) => {
    if (method !== 'GET' && method !== 'HEAD') return void response.writeHead(405).end();
    // A pull begins by resolving a tag. Its further requests name digests.
    if (/\/manifests\/(?!sha256:)/.test(path)) {
      if (Date.now() - lastPull < MS_BETWEEN_PULLS) return void response.writeHead(429).end(TOO_MANY_REQUESTS);
      lastPull = Date.now();
    }
    request({ ...registry, ca, method, path, headers }, (reply) => {
      pipeline(reply, response.writeHead(reply.statusCode ?? 502, reply.headers), () => undefined);
    })
      .on('error', () => response.destroy())
      .end();
  };
  const tls = { key: readFileSync(paths.serverKey), cert: readFileSync(paths.serverCertificate) };
  await once(createServer(tls, answer).listen(PUBLIC_REGISTRY_PORT, GATEWAY), 'listening');
}
