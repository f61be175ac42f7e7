import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { type Connection, Server, type ServerChannel, utils } from 'ssh2';
import { messageOf } from '../../lib/retry';
import type { InstantKubernetes } from './kubernetes';

// ssh2 now and then generates an ed25519 key that it can't read.
function newHostKey(): utils.KeyPairReturn {
  const key = utils.generateKeyPairSync('ed25519');
  return utils.parseKey(key.private) instanceof Error ? newHostKey() : key;
}

/** Returns the words that a script assigns to a variable or an array. None of those read here contains a quote. */
function valuesOf(script: string, name: string): string[] {
  const words = new RegExp(`^${name}=\\(?((?:'[^']*' ?)*)`, 'm').exec(script)?.[1] ?? '';
  return [...words.matchAll(/'([^']*)'/g)].map(([, word = '']) => word);
}

/** An SSH server that runs no script, and reports at once what the script would have reported. */
export class InstantGuest {
  private readonly hostKey = newHostKey();
  private readonly server = new Server({ hostKeys: [this.hostKey.private] }, (client) => this.serve(client));

  constructor(
    readonly address: string,
    private readonly uuid: string,
    private readonly kubernetes: InstantKubernetes,
  ) {}

  async listen(): Promise<void> {
    await once(this.server.listen(22, this.address), 'listening');
  }

  close(): void {
    this.server.close();
  }

  private serve(client: Connection): void {
    (client as Connection & { setNoDelay(isOn: boolean): void }).setNoDelay(true);
    client.on('error', () => client.end()).on('authentication', (login) => login.accept());
    client.on('session', (accept) =>
      accept().on('exec', (open, _refuse, { command }) => void this.execute(command, open())),
    );
  }

  private async execute(command: string, channel: ServerChannel): Promise<void> {
    try {
      channel.write(await this.answer(command, await text(channel.iterator({ destroyOnReturn: false }))));
      channel.exit(0);
    } catch (error) {
      channel.stderr.write(messageOf(error));
      channel.exit(1);
    }
    channel.end();
  }

  private async answer(command: string, script: string): Promise<string> {
    if (command.includes('product_uuid')) return `${this.uuid}\n${this.hostKey.public}\n`;
    const [, node = '', step = ''] = /-- '([^']*)' '([^']*)'$/.exec(command) ?? [];
    const machineId = this.uuid.replaceAll('-', '');
    switch (step) {
      case 'contact':
        return `${this.hostKey.public}\nmemo:${valuesOf(script, 'MEMO').join()}\n`;
      case 'inspect':
        return `${machineId} ${Math.round(Date.now() / 1000)}\n`;
      case 'join-control-plane':
        await this.kubernetes.listen(this.address, authorityIn(script));
        return this.join(node, machineId, script);
      case 'join-worker':
        return this.join(node, machineId, script);
      case 'init':
        await this.kubernetes.listen(this.address, authorityIn(script));
        return '';
      case 'guest':
      case 'prepare':
      case 'timers':
        return '';
      default:
        throw new Error(`An instant guest has no answer to: ${command}`);
    }
  }

  private join(node: string, machineId: string, script: string): string {
    this.kubernetes.register(node, machineId);
    return `${valuesOf(script, 'REVISION').join()}\n`;
  }
}

function authorityIn(script: string): { cert: string; key: string } {
  const [paths, contents] = [valuesOf(script, 'PKI_PATHS'), valuesOf(script, 'PKI_CONTENTS')];
  const file = (path: string): string => contents[paths.indexOf(path)] ?? '';
  return { cert: file('ca.crt'), key: file('ca.key') };
}
