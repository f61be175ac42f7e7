import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { createServer, type Server } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import deepmerge from 'deepmerge';
import { API_PORT } from '../../components/clusters/shared/control-plane-client';
import { paths } from '../../lab/paths';
import { run } from '../../lab/processes';

const NODES = '/api/v1/nodes';
const COLLECTION = /^\/(api\/v1|apis\/[^/]+\/[^/]+)(\/namespaces\/[^/]+)?\/[^/]+$/;

/** The API servers of a cluster whose nodes are Ready as soon as they join. They only store and return objects. */
export class InstantKubernetes {
  private readonly objects = new Map<string, object>();
  private readonly servers = new Map<string, Server>();

  /** Serves the API at a control plane's address, with a certificate from the cluster's CA. */
  async listen(address: string, authority: { cert: string; key: string }): Promise<void> {
    if (this.servers.has(address)) return;
    const file = join(paths.stateDir, 'instant-ca.pem');
    writeFileSync(file, authority.cert + authority.key, { mode: 0o600 });
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-noenc', '-keyout', '-'];
    const names = ['-subj', '/CN=kube-apiserver', '-addext', `subjectAltName=IP:${address}`];
    const pem = await run(['openssl', 'req', '-x509', '-CA', file, '-CAkey', file, ...key, ...names]);
    const server = createServer({ key: pem, cert: pem }, (request, response) => {
      void this.answer(request).then((body) => response.writeHead(body ? 200 : 404).end(JSON.stringify(body ?? {})));
    });
    this.servers.set(address, server);
    await once(server.listen(API_PORT, address), 'listening');
  }

  register(name: string, machineID: string): void {
    const status = { conditions: [{ type: 'Ready', status: 'True' }], nodeInfo: { machineID } };
    this.objects.set(`${NODES}/${name}`, { metadata: { name }, spec: {}, status });
  }

  close(): void {
    for (const server of this.servers.values()) server.close().closeAllConnections();
  }

  private async answer(request: IncomingMessage): Promise<object | undefined> {
    const [path = ''] = (request.url ?? '').split('?');
    const body = JSON.parse((await text(request)) || '{}') as { metadata?: { name: string } };
    const found = this.objects.get(path);
    if (request.method === 'POST') {
      this.objects.set(`${path}/${body.metadata?.name}`, body);
      return body;
    }
    if (COLLECTION.test(path)) {
      return { items: [...this.objects].flatMap(([key, object]) => (key.startsWith(`${path}/`) ? object : [])) };
    }
    if (request.method === 'DELETE') this.objects.delete(path);
    if (request.method === 'PATCH' && found) {
      this.objects.set(path, deepmerge(found, body, { arrayMerge: (_old, patch: unknown[]) => patch }));
    }
    return found;
  }
}
