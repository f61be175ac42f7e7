import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, connect } from 'node:net';
import { type Connection, Server, utils } from 'ssh2';

export const newSshKey = (): { private: string; public: string } => utils.generateKeyPairSync('ecdsa', { bits: 256 });

export interface SshServer {
  readonly port: number;
  readonly hostKey: string;
  close(): void;
}

/** Lets `user` in with any key, runs commands in a local shell, and forwards connections to loopback ports. */
export async function startSshServer(user: string): Promise<SshServer> {
  const hostKey = newSshKey();
  const server = new Server({ hostKeys: [hostKey.private] }, (client) => serve(client, user));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: (server.address() as AddressInfo).port, hostKey: hostKey.public, close: () => server.close() };
}

function serve(client: Connection, user: string): void {
  client.on('error', () => client.end());
  client.on('authentication', (login) => {
    if (login.method === 'publickey' && login.username === user) login.accept();
    else login.reject(['publickey']);
  });
  client.on('tcpip', (accept, _reject, { destPort }) => {
    const channel = accept();
    const socket = connect(destPort, '127.0.0.1').on('error', () => channel.close());
    channel.pipe(socket).pipe(channel);
  });
  client.on('session', (acceptSession) =>
    acceptSession().on('exec', (accept, _reject, { command }) => {
      const channel = accept();
      const shell = spawn('sh', ['-c', command]);
      channel.pipe(shell.stdin).on('error', () => channel.resume());
      shell.stdout.pipe(channel, { end: false });
      shell.stderr.pipe(channel.stderr, { end: false });
      shell.on('close', (status) => {
        channel.exit(status ?? 1);
        channel.end();
      });
    }),
  );
}
