import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as lab from '../../../lab';
import { build } from '../../../lab/cache/recipe';

const recipe = { name: 'haproxy', title: 'HAProxy', script: join(__dirname, 'build-haproxy.sh'), args: [] };

/** A real HAProxy in the lab's network, set up from the stack output `apiLoadBalancer`. */
export class HaProxy {
  private process?: ReturnType<typeof lab.exec>;

  constructor(private readonly address: string) {}

  async start({ endpoint, backends, healthCheck }) {
    const file = join(lab.paths.stateDir, 'haproxy.cfg');
    const checkOverTls = healthCheck.protocol === 'https' ? 'check-ssl verify none' : '';
    const lines = [
      'defaults',
      '  timeout connect 1s',
      '  timeout client 1h',
      '  timeout server 1h',
      '  timeout check 5s',
      '  option redispatch 1',
      'listen api',
      `  bind ${this.address}:${endpoint.split(':').at(-1)}`,
      `  source ${this.address}`,
      `  option httpchk GET ${healthCheck.path}`,
      `  http-check expect status ${healthCheck.status}`,
      `  default-server check ${checkOverTls} inter 1s on-marked-down shutdown-sessions`,
      ...backends.map(({ name, address, port }) => `  server ${name} ${address}:${port}`),
      'listen stats',
      '  mode http',
      `  bind ${this.address}:8404`,
      '  stats uri /',
    ];
    writeFileSync(file, `${lines.join('\n')}\n`);
    const root = join(await build(recipe), 'root');
    const libraries = join(root, 'usr/lib/x86_64-linux-gnu');
    const program = [
      join(libraries, 'ld-linux-x86-64.so.2'),
      '--library-path',
      libraries,
      join(root, 'usr/sbin/haproxy'),
    ] as const;
    await lab.exec([...program, '-c', '-f', file]);
    await lab.exec(['ip', 'address', 'replace', `${this.address}/32`, 'dev', 'lo']);
    await this.stop();
    this.process = lab.exec([...program, '-db', '-f', file], { stdio: 'ignore', reject: false });
  }

  /** The names of the backends that pass their health check. */
  async healthy() {
    const { stdout } = await lab.exec(['curl', '--silent', '--fail', `http://${this.address}:8404/;csv`]);
    const [header, ...rows] = stdout.split('\n').map((line) => line.split(','));
    return rows.filter((row) => row[header.indexOf('check_status')] === 'L7OK').map(([, name]) => name);
  }

  async stop() {
    this.process?.kill();
    await this.process;
  }
}
