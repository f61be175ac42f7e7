import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { parse, stringify } from 'yaml';
import * as lab from '../../../lab';
import { ProxmoxControl } from '../../../lab/proxmox/control';

const PREFIX = 'proxmox-eksd:';

/** The slowest scenarios run only with `npm run test:lab -- --all`. */
export const slow = process.env.ALL_SCENARIOS ? test : test.skip;

/** Straight to the terminal, as jest holds everything else back until a file is done. */
export const note = (text: string) => process.stderr.write(`    ${text}\n`);

export async function proxmoxRequest(method: string, path: string, body?: object) {
  const args = [method, path, ...(body ? [JSON.stringify(body)] : [])];
  return JSON.parse((await lab.exec(['node', '--require', 'tsx/cjs', 'lab/proxmox/control.ts', ...args])).stdout);
}

export const proxmox = new ProxmoxControl({ request: proxmoxRequest });

export const vms = async () => new Map((await proxmox.inventory()).vms.map((vm) => [vm.vmid, vm]));

/** All that Proxmox holds, but for a CSI driver's volumes: they are no stack's, and stay from one scenario to the next. */
export async function leftovers() {
  const { vms: machines, volumes } = await proxmox.inventory();
  return [...machines, ...volumes.filter(({ volid }) => !volid.includes('vm-9999-'))];
}

export async function deleteVmByHand(vmId: number) {
  const path = `/nodes/${(await vms()).get(vmId).node}/qemu/${vmId}`;
  await proxmoxRequest('POST', `${path}/status/stop`);
  await proxmoxRequest('DELETE', path);
}

export const inGuest = async (vmId: number, script: string) =>
  (await lab.execInGuest(vmId, ['bash', '-euo', 'pipefail', '-c', script])).stdout;

/** One of the lab's stacks, driven as an operator would. */
export class Stack {
  /** All that Pulumi has printed for it. */
  transcript = '';

  constructor(
    readonly name: string,
    private readonly like = name,
  ) {}

  /** An empty stack with the example's settings. Scenarios about the cluster leave its workloads out. */
  async reset({ workloads = false } = {}) {
    const exists = existsSync(lab.paths.stackFile(this.name));
    if (exists) await this.destroy();
    lab.resetStackFile(this.name, this.like);
    if (!workloads) this.edit((config) => ['rancher', 'rabbitmq'].forEach((key) => delete config[key]));
    if (!exists) await this.must('stack', 'init', '--no-select');
  }

  edit(change: (config: any) => void) {
    const file = lab.paths.stackFile(this.name);
    const document = parse(readFileSync(file, 'utf8'));
    const config = Object.fromEntries(
      Object.entries(document.config).map(([key, value]) => [key.slice(PREFIX.length), value]),
    );
    change(config);
    document.config = Object.fromEntries(Object.entries(config).map(([key, value]) => [PREFIX + key, value]));
    writeFileSync(file, stringify(document));
  }

  /** Runs `use` with an edit that is undone afterwards. */
  async trying<T>(change: (config: any) => void, use: () => Promise<T>) {
    const file = lab.paths.stackFile(this.name);
    const before = readFileSync(file);
    this.edit(change);
    return use().finally(() => writeFileSync(file, before));
  }

  async setSecret(key: string, value: string) {
    await lab.pulumi(['config', 'set', '--secret', key, '--stack', this.name], { input: value });
  }

  start(args: string[], options = {}) {
    return lab.pulumi([...args, '--stack', this.name, '--non-interactive'], {
      all: true,
      reject: false,
      stdin: 'ignore',
      ...options,
    });
  }

  async run(...args: string[]) {
    const started = Date.now();
    const { failed, all } = await this.start(args);
    this.transcript += all;
    writeFileSync(`${lab.paths.stateDir}/${this.name}.transcript`, this.transcript);
    if (args[0] === 'up') note(`up took ${Math.round((Date.now() - started) / 1000)} s`);
    return { failed, output: all };
  }

  async must(...args: string[]) {
    const { failed, output } = await this.run(...args);
    if (failed) throw new Error(`pulumi ${args.join(' ')} failed:\n${output.slice(-5000)}`);
    return output;
  }

  async mustFail(...args: string[]) {
    const { failed, output } = await this.run(...args);
    if (!failed) throw new Error(`pulumi ${args.join(' ')} should have failed:\n${output.slice(-5000)}`);
    return output;
  }

  /** Applies the stack, and checks that nothing is left to do. */
  async up(...args: string[]) {
    const output = await this.must('up', '--yes', '--skip-preview', ...args);
    await this.must('preview', '--expect-no-changes', '--diff');
    return output;
  }

  failedUp(...args: string[]) {
    return this.mustFail('up', '--yes', '--skip-preview', ...args);
  }

  refusal(change: (config: any) => void) {
    return this.trying(change, () => this.mustFail('preview'));
  }

  /** What a preview would do, as `operation type name`. */
  async plan(...args: string[]): Promise<string[]> {
    const { stdout, failed, all } = await this.start(['preview', '--json', ...args]);
    if (failed) throw new Error(`the preview failed:\n${all.slice(-5000)}`);
    return stepsOf(stdout);
  }

  destroy() {
    return this.must('destroy', '--yes', '--skip-preview');
  }

  async outputs() {
    return JSON.parse((await this.start(['stack', 'output', '--json', '--show-secrets'])).stdout);
  }

  async export(...args: string[]) {
    return (await this.start(['stack', 'export', ...args])).stdout;
  }
}

export function stepsOf(previewJson: string): string[] {
  const steps = JSON.parse(previewJson).steps.filter(({ op }) => !['same', 'refresh', 'read'].includes(op));
  return steps.map(({ op, urn }) => `${op} ${urn.split('::').at(-2).split(':').at(-1)} ${urn.split('::').at(-1)}`);
}
