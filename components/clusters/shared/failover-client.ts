import { connect } from 'node:tls';
import { Agent, type buildConnector } from 'undici';
import { send } from '../../../lib/http';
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

/** A client for a JSON API over mutual TLS. It tries several equivalent servers in turn until one answers. */
export class FailoverClient {
  private readonly dispatcher: Agent;
  private readonly addresses: string[];
  private readonly timeoutFactor: number;

  constructor(
    addresses: readonly string[],
    private readonly port: number,
    credentials: Credentials,
    { bastion, healthSeconds }: ClusterContext,
  ) {
    this.addresses = [...addresses];
    this.timeoutFactor = timeoutFactorOf(healthSeconds);
    const connect = bastion
      ? throughBastion(bastion, credentials)
      : { ...credentials, timeout: 3000 * this.timeoutFactor };
    this.dispatcher = new Agent({ connect, keepAliveTimeout: 2000, keepAliveMaxTimeout: 2000 });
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
    const reply = await send(`https://${address}:${this.port}${path}`, {
      method,
      dispatcher: this.dispatcher,
      seconds: 10 * this.timeoutFactor,
      headers: { 'content-type': contentType(method) },
      body: body && JSON.stringify(body),
    });
    if (reply.status >= 300) throw new HttpError(reply.status, explain(reply));
    return reply.text;
  }
}
