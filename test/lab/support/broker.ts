import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import execa from 'execa';
import { build } from '../../../lab/cache/recipe';
import { rabbitMqServer, rabbitMqSystem } from '../../../lab/mirror/rabbitmq/recipes';
import { waitUntil } from '../../../lab/wait';

/** By their paths below /etc/proxmox-eksd. */
export type Files = Record<string, string>;

/** Only a broker can tell that this file is missing, so it passes `validate` and stops the broker. */
export const BROKEN_CONFIG = { 'ssl_options.dhfile': '/etc/ssl/missing.pem' };

export interface Route {
  name: string;
  from: { vhost: string; queue?: string; exchange?: string };
  to: { vhost: string; queue: string };
}

/** The lab's RabbitMQ image. Each command runs in it with a network of its own, which has only a loopback address. */
export async function unpackBroker(version: string) {
  const folder = mkdtempSync(join(tmpdir(), 'broker-'));
  const image = join(folder, 'image');
  mkdirSync(image);
  const layers = [
    join(await build(rabbitMqSystem), 'system.tar.zst'),
    join(await build(rabbitMqServer(version)), 'server.tar.zst'),
  ];
  for (const layer of layers) await execa('tar', ['--extract', '--zstd', '--file', layer, '--directory', image]);

  function run(files: Files, argv: string[]) {
    const mounted = mkdtempSync(join(folder, 'files-'));
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(mounted, path)), { recursive: true });
      writeFileSync(join(mounted, path), text);
    }
    const namespaces = ['--net', '--mount', '--pid', '--fork', '--kill-child'];
    const options = { all: true, reject: false, timeout: 300_000, killSignal: 'SIGKILL' };
    return execa('unshare', [...namespaces, join(__dirname, 'run-broker.sh'), image, mounted, ...argv], options);
  }

  /** Returns once the broker is up or has given up. */
  async function boot(files: Files) {
    const server = run(files, ['rabbitmq-server']);
    let log = '';
    server.all.on('data', (chunk) => (log += chunk));
    const isUp = () => log.includes('Server startup complete');
    const stop = async () => {
      server.kill('SIGKILL');
      await server;
    };
    const hasEnded = () => server.exitCode !== null || server.signalCode !== null;
    await waitUntil('the broker starts or ends', 300, () => isUp() || hasEnded());
    return {
      isUp: isUp(),
      log: () => log,
      stop,
      /** Runs a command in the broker's namespaces, as `kubectl exec` would in its container. */
      async exec(command: string[], input = '') {
        const [pid] = readFileSync(`/proc/${server.pid}/task/${server.pid}/children`, 'utf8').split(' ');
        const environment = readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0').filter(Boolean);
        const inside = ['--target', pid, '--net', '--mount', '--pid', '--root', '--wd'];
        const argv = [...inside, 'env', '--ignore-environment', ...environment, 'AMQP_PORT=5672', ...command];
        return (await execa('nsenter', argv, { input, timeout: 300_000 })).stdout;
      },
      /** Makes the broker's AMQP port reachable from this process, through a Unix socket. Returns its path. */
      async forward() {
        const path = join(folder, `${server.pid}.socket`);
        const script = `const net = require('net');
          net.createServer((a) => a.on('error', () => {}).pipe(net.connect(5672, '127.0.0.1').on('error', () => {})).pipe(a))
            .listen(process.argv[1], () => console.log('listening'));`;
        const relay = execa('nsenter', ['--net', '--target', `${server.pid}`, process.execPath, '-e', script, path]);
        void server.then(() => relay.kill());
        relay.catch(() => undefined);
        await once(relay.stdout, 'data');
        return path;
      },
      /** The names of the routes that a message gets through. */
      async workingRoutes(login: object, routes: Route[], awaited: string[]): Promise<string[]> {
        const client = [process.execPath, '--import', 'tsx', join(__dirname, 'broker-client.ts')];
        const options = { input: JSON.stringify({ login, routes, awaited }), timeout: 120_000 };
        return JSON.parse((await execa('nsenter', ['--net', '--target', `${server.pid}`, ...client], options)).stdout);
      },
    };
  }

  return { run, boot, remove: () => rmSync(folder, { recursive: true }) };
}
