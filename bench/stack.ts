import { projectDir } from '../lab/paths';
import { type Argv, run } from '../lab/processes';
import { resetStackFile } from '../lab/stacks/stacks';
import { preparePulumi } from '../lab/toolchain/command';
import { SavedStack } from '../lib/pulumi/saved-stack';
import { runWatched, type Usage } from './usage';

type Settings = Readonly<Record<string, string | number>>;

export const RUN_TIMEOUT_MS = 1_800_000;

/** This network has room for 1,000 small workers. */
const ROOMY = {
  'network.subnet': '192.168.24.0/21',
  'pools.worker.firstAddress': '192.168.24.1',
  'pools.worker.firstVmId': 1001,
  'pools.worker.memory': '2GiB',
  'pools.worker.disk': '20GiB',
  'cluster.podSubnet': '10.128.0.0/12',
};

/** A stack in the lab's backend. It runs the Pulumi CLI directly, so that the lab's wrapper adds to no measurement. */
export class Stack {
  constructor(
    private readonly name: string,
    private readonly cwd: string = projectDir,
    private readonly env: NodeJS.ProcessEnv = {},
  ) {}

  /** Creates the example stack `prod` without its workloads, and applies `settings` to it. */
  static async clusterOnly(settings: Settings = {}): Promise<Stack> {
    resetStackFile('prod');
    const stack = new Stack('prod');
    // The floor and Ansible have no approver for the kubelets' certificates.
    await stack.run('config', 'rm-all', '--path', 'rancher', 'rabbitmq', 'cluster.kubeletServingCertificates');
    if (Object.keys(settings).length > 0) await stack.set(settings);
    return stack;
  }

  static withWorkers(count: number, settings: Settings = {}): Promise<Stack> {
    return Stack.clusterOnly({ ...ROOMY, 'pools.worker.count': count, ...settings });
  }

  async run(...args: string[]): Promise<string> {
    const { argv, env } = await this.command(args);
    return run(argv, { cwd: this.cwd, env, stdin: 'ignore', timeout: RUN_TIMEOUT_MS, maxBuffer: 2 ** 29 });
  }

  async watch(...args: string[]): Promise<Usage> {
    const { argv, env } = await this.command(args);
    return runWatched(argv, { cwd: this.cwd, env, timeout: RUN_TIMEOUT_MS });
  }

  set(settings: Settings): Promise<string> {
    const pairs = Object.entries(settings).flatMap(([path, value]) => ['--plaintext', `${path}=${value}`]);
    return this.run('config', 'set-all', '--path', ...pairs);
  }

  up(): Promise<Usage> {
    return this.watch('up', '--yes', '--skip-preview');
  }

  destroy(): Promise<string> {
    return this.run('destroy', '--yes', '--skip-preview');
  }

  /** Empties the state without deleting anything, for a stack whose site is gone. */
  async forget(): Promise<void> {
    await this.run('state', 'delete', '--all', '--yes', '--force');
  }

  async saved(): Promise<SavedStack> {
    const text = await this.run('stack', 'export', '--show-secrets');
    return new SavedStack((JSON.parse(text) as { deployment: { resources: object[] } }).deployment.resources);
  }

  private async command(args: readonly string[]): Promise<{ argv: Argv; env: NodeJS.ProcessEnv }> {
    const { argv, env } = await preparePulumi();
    return { argv: [...argv, ...args, '--stack', this.name, '--non-interactive'], env: { ...env, ...this.env } };
  }
}
