import { once } from 'node:events';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Client, type ParsedKey, utils } from 'ssh2';
import { z } from 'zod';
import { messageOf } from '../../../lib/retry';
import type { Context } from '../resource';

const Hop = z.strictObject({
  host: z.string(),
  port: z.number().default(22),
  user: z.string().default('root'),
  privateKey: z.string(),
  hostKey: z.string().optional(),
  dialErrorLimit: z.int().default(10),
  perDialTimeout: z.int().default(15),
});
type Hop = z.output<typeof Hop>;

export const Connection = Hop.extend({ proxy: Hop.optional() });

const UNLIMITED = -1;
const HANDSHAKE_TIMEOUT_MS = 120_000;

/** Logs in, through the proxy if there is one. */
export async function dial(connection: z.output<typeof Connection>, context: Context): Promise<Client> {
  const { proxy, host, port } = connection;
  if (!proxy) return dialDirectly(connection, context);

  let bastion: Client | undefined;
  try {
    bastion = await dialDirectly(proxy, context);
    const forward = promisify(bastion.forwardOut.bind(bastion));
    const stream = await retry(connection, context, () => forward('0.0.0.0', 0, host, port));
    // A failed login is not retried. The real plugin retries it on the same dead stream, which has the same effect.
    const client = await logIn(connection, stream);
    return client.on('close', () => bastion?.end());
  } catch (error) {
    bastion?.end();
    throw new Error(`proxy: ${messageOf(error)}`, { cause: error });
  }
}

function dialDirectly(hop: Hop, context: Context): Promise<Client> {
  // A malformed key fails at once, not after every retry.
  for (const key of [hop.privateKey, hop.hostKey]) if (key !== undefined) parseKey(key);
  return retry(hop, context, async () => logIn(hop, await openSocket(hop)));
}

async function retry<T>({ dialErrorLimit }: Hop, context: Context, attempt: () => Promise<T>): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (dialErrorLimit > UNLIMITED && failures >= dialErrorLimit) {
        throw new Error(`after ${failures} failed attempts: ${messageOf(error)}`, { cause: error });
      }
      context.status(`Dial ${failures + 1}/${dialErrorLimit} failed: retrying`);
      await sleep(Math.min(100 * 1.5 ** failures, 5000), undefined, { signal: context.signal });
    }
  }
}

const SOCKET_ERRORS: Record<string, string> = {
  ABORT_ERR: 'i/o timeout',
  ECONNREFUSED: 'connect: connection refused',
  EHOSTUNREACH: 'connect: no route to host',
  ENETUNREACH: 'connect: network is unreachable',
};

async function openSocket({ host, port, perDialTimeout }: Hop): Promise<Duplex> {
  const socket = connect({ host, port, noDelay: true });
  const signal = perDialTimeout > 0 ? AbortSignal.timeout(perDialTimeout * 1000) : undefined;
  await once(socket, 'connect', { signal }).catch((error: NodeJS.ErrnoException) => {
    socket.destroy();
    throw new Error(`dial tcp ${host}:${port}: ${SOCKET_ERRORS[error.code ?? ''] ?? error.message}`);
  });
  return socket;
}

const LOGIN_ERRORS: Record<string, string> = {
  'Host denied (verification failed)': 'ssh: host key mismatch',
  'All configured authentication methods failed':
    'ssh: unable to authenticate, attempted methods [none publickey], no supported methods remain',
};

function logIn({ user, privateKey, hostKey }: Hop, sock: Duplex): Promise<Client> {
  const pinned = hostKey === undefined ? undefined : parseKey(hostKey);
  return new Promise((resolve, reject) => {
    const client = new Client();
    const fail = (reason: string): void => {
      sock.destroy();
      reject(new Error(`ssh: handshake failed: ${LOGIN_ERRORS[reason] ?? reason}`));
    };
    client.on('ready', () => resolve(client));
    client.on('error', ({ message }) => fail(message));
    client.on('close', () => fail('EOF'));
    client.connect({
      sock,
      username: user,
      privateKey,
      readyTimeout: HANDSHAKE_TIMEOUT_MS,
      hostVerifier: (offered: Buffer) => !pinned || pinned.getPublicSSH().equals(offered),
      algorithms: pinned && { serverHostKey: [pinned.type] },
    });
  });
}

function parseKey(text: string): ParsedKey {
  const key = utils.parseKey(text);
  if (key instanceof Error) throw new Error('ssh: no key found');
  return key;
}
