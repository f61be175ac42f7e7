import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { Server, utils } from 'ssh2';

const clientKey = utils.generateKeyPairSync('ecdsa', { bits: 256 });

/** Lets anyone in, and answers each command with what `answer` returns. Like OpenSSH, it makes no SHA-1 signature. */
export async function startSshServer(answer: (command: string) => string, hostKey = clientKey) {
  const commands: string[] = [];
  const algorithms: any = { serverHostKey: ['rsa-sha2-512', 'ecdsa-sha2-nistp256'] };
  const server = new Server({ hostKeys: [hostKey.private], algorithms }, (client) => {
    client.on('error', () => undefined).on('authentication', (login) => login.accept());
    client.on('session', (accept) =>
      accept().on('exec', (open, _refuse, { command }) => {
        commands.push(command);
        const channel = open();
        channel.write(answer(command));
        channel.exit(0);
        channel.end();
      }),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const login = {
    host: '127.0.0.1',
    port: (server.address() as AddressInfo).port,
    user: 'ops',
    privateKey: clientKey.private,
  };
  return { login, commands, close: () => void server.close() };
}
