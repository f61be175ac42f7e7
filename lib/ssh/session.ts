import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { type Duplex, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pLimit from 'p-limit';
import { Client, type ClientChannel, type ServerHostKeyAlgorithm } from 'ssh2';
import { messageOf } from '../retry';
import type { SshHop, SshLogin } from './connection';
import { commandLine, quote, type Script, scriptText, type ScriptValues, textOf } from './script';

const HANDSHAKE_MS = 10_000;
// sshd drops new connections at random while ten others are still logging in.
const limitLogins = pLimit(6);
const BASTION_TRIES = 6;

async function dial({ host, port, user, privateKey, hostKey }: SshHop, sock?: Duplex): Promise<Client> {
  const [type, pinned] = hostKey?.split(' ') ?? [];
  // An RSA key's type is also the name of its SHA-1 signature, which OpenSSH 8.8 and later refuse.
  const algorithms = type === 'ssh-rsa' ? ['rsa-sha2-512', 'rsa-sha2-256'] : [type];
  const client = new Client().connect({
    host,
    port,
    sock,
    privateKey,
    username: user,
    readyTimeout: HANDSHAKE_MS,
    keepaliveInterval: 5000,
    algorithms: type ? { serverHostKey: algorithms as ServerHostKeyAlgorithm[] } : undefined,
    hostVerifier: (key: Buffer) => !pinned || key.toString('base64') === pinned,
  });
  // Otherwise each small packet of the handshake waits for the acknowledgement of the last.
  client.setNoDelay(true);
  const ready = once(client, 'ready');
  // A later error also closes the channels, which is where the callers notice it.
  client.on('error', () => client.destroy());
  await ready;
  return client;
}

/** Other programs, such as a monitor's `status`, may be logging in too, so a dropped login is tried again. */
async function dialBastion(bastion: SshHop): Promise<Client> {
  for (let tries = 1; ; tries++) {
    try {
      return await dial(bastion);
    } catch (error) {
      if (tries === BASTION_TRIES || !/before handshake|ECONNRESET|EPIPE/.test(messageOf(error))) throw error;
    }
    await sleep(100 * tries);
  }
}

/** A TCP stream from the bastion. Closing it ends the SSH connection too. */
export async function tunnel(bastion: SshHop, host: string, port: number): Promise<Duplex> {
  const client = await limitLogins(() => dialBastion(bastion));
  const deadline = setTimeout(() => client.destroy(), HANDSHAKE_MS);
  try {
    const stream = await promisify(client.forwardOut.bind(client))('127.0.0.1', 0, host, port);
    return stream.once('close', () => client.end());
  } catch (error) {
    client.end();
    throw error;
  } finally {
    clearTimeout(deadline);
  }
}

export const execute = async (login: SshLogin, command: string, input: Readable): Promise<string> =>
  (await executeWith(login, command, input, text)).trim();

/** Like `execute`, for a caller that reads the command's output itself, as it arrives. */
export async function executeWith<T>(
  login: SshLogin,
  command: string,
  input: Readable,
  read: (stdout: Readable) => Promise<T>,
): Promise<T> {
  const sock = login.bastion && (await tunnel(login.bastion, login.host, login.port ?? 22));
  let client: Client | undefined;
  try {
    const session = (client = await dial(login, sock));
    const channel = await new Promise<ClientChannel>((resolve, reject) => {
      session.exec(command, (error, opened) => (error ? reject(error) : resolve(opened)));
    });
    const closed = once(channel, 'close') as Promise<[code?: number]>;
    input.once('error', (error) => channel.emit('error', error)).pipe(channel);
    const [stdout, stderr, [code]] = await Promise.all([read(channel), text(channel.stderr), closed]);
    if (code !== 0) throw new Error(stderr.trim() || `the connection to ${login.host} broke during: ${command}`);
    return stdout;
  } finally {
    client?.end();
    sock?.destroy();
  }
}

/** Runs a script from inside a Lifecycle step, where a Command can't be used. Returns what it reports. */
export function runScript(node: string, login: SshLogin, script: Script, values: ScriptValues): Promise<string> {
  return execute(login, commandLine(script, node), Readable.from([scriptText(script, values)]));
}

/** Runs a script that only reads. It gets no prelude, so it leaves no log and doesn't wait for a running step. */
export function runReadOnly(node: string, login: SshLogin, script: Script, values: ScriptValues): Promise<string> {
  return execute(login, commandLine(script, node), Readable.from([textOf(script.files, values)]));
}

/** Copies a local file to one that only root can read. */
export async function upload(login: SshLogin, file: string, to: string): Promise<void> {
  await execute(login, `sudo -n timeout 1800 install -D -m 600 /dev/stdin ${quote(to)}`, createReadStream(file));
}
