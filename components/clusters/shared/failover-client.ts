import { connect } from 'node:tls';
import { Agent, type buildConnector } from 'undici';
import { type Reply, type Request, send } from '../../../lib/http';
import { contentType, explain, HttpError } from '../../../lib/kubernetes/http-status';
import { messageOf } from '../../../lib/retry';
import type { SshHop } from '../../../lib/ssh/connection';
import { tunnel } from '../../../lib/ssh/session';
import { type ClusterContext, type Credentials, timeoutFactorOf } from './context';

function throughBastion(bastion: SshHop, credentials: Credentials): buildConnector.connector {
  return ({ hostname, port }, done) => {
    tunnel(bastion, hostname, Number(port)).then(
      (socket) => {
        const secure = connect({ ...credentials, socket, host: hostname });
        const fail = (error: Error): void => done(error, null);
        secure.once('error', fail).once('secureConnect', () => done(null, secure.off('error', fail)));
      },
      (error: Error) => done(error, null),
    );
  };
}

const agents = new Map<string, Agent>();

/** The steps share their connections, since a new one costs a TLS handshake and perhaps a login to the bastion. */
function sharedAgent(credentials: Credentials, bastion: SshHop | undefined, timeoutFactor: number): Agent {
  const key = JSON.stringify([credentials, bastion, timeoutFactor]);
  const connect = bastion ? throughBastion(bastion, credentials) : { ...credentials, timeout: 3000 * timeoutFactor };
  const agent = agents.get(key) ?? new Agent({ connect, keepAliveTimeout: 2000, keepAliveMaxTimeout: 2000 });
  agents.set(key, agent);
  return agent;
}

/** The servers that did not answer their last call. Each step has its own client, and would wait for them anew. */
const failing = new Set<string>();

/** A client for a JSON API over mutual TLS. It tries several equivalent servers in turn until one answers. */
export class FailoverClient {
  /** One for each client certificate. */
  private readonly dispatchers: Agent[];
  private readonly addresses: string[];
  private readonly timeoutFactor: number;

  constructor(
    addresses: readonly string[],
    private readonly port: number,
    { former, ...current }: Credentials,
    { bastion, healthSeconds }: ClusterContext,
  ) {
    const hasFailed = (address: string): number => Number(failing.has(`${address}:${port}`));
    this.addresses = addresses.toSorted((a, b) => hasFailed(a) - hasFailed(b));
    this.timeoutFactor = timeoutFactorOf(healthSeconds);
    const logins = [current, ...(former ? [{ ca: current.ca, ...former }] : [])];
    this.dispatchers = logins.map((credentials) => sharedAgent(credentials, bastion, this.timeoutFactor));
  }

  async call<T>(method: string, path: string, body?: object): Promise<T> {
    const errors: string[] = [];
    for (const address of [...this.addresses]) {
      try {
        return JSON.parse(await this.callAt(address, method, path, body)) as T;
      } catch (error) {
        if (error instanceof HttpError && error.status < 500) throw error;
        errors.push(messageOf(error));
        this.addresses.push(...this.addresses.splice(this.addresses.indexOf(address), 1));
      }
    }
    throw new Error(`no control plane answers (${[...new Set(errors)].join('; ')})`);
  }

  async callAt(address: string, method: string, path: string, body?: object): Promise<string> {
    const server = `${address}:${this.port}`;
    const reply = await this.send(`https://${server}${path}`, {
      method,
      seconds: 10 * this.timeoutFactor,
      headers: { 'content-type': contentType(method) },
      body: body && JSON.stringify(body),
    }).catch((error: unknown) => {
      failing.add(server);
      throw error;
    });
    failing.delete(server);
    if (reply.status >= 300) throw new HttpError(reply.status, explain(reply));
    return reply.text;
  }

  /** An API server answers 401 to a certificate from a CA that it doesn't know, and etcd ends the connection. */
  private async send(url: string, request: Omit<Request, 'dispatcher'>): Promise<Reply> {
    const [dispatcher, former] = this.dispatchers as [Agent, Agent?];
    const first = send(url, { ...request, dispatcher });
    if (!former) return first;
    const reply = await first.catch(() => undefined);
    return reply && reply.status !== 401 ? reply : send(url, { ...request, dispatcher: former });
  }
}
