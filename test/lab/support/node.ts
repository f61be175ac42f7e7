import * as lab from '../../../lab';
import { waitFor } from '../../../lib/retry';
import { proxmoxRequest, Stack, vms } from './stack';

/** One node of a stack, as its admin reaches it: through Proxmox, and with the command line. */
export class Node {
  constructor(
    private readonly stack: Stack,
    readonly vmId: number,
  ) {}

  private cli(verb: string, ...args: string[]) {
    return lab.exec(['proxmox-eksd', verb, '--stack', this.stack.name, ...args], { reject: false, input: '' });
  }

  private async proxmox(method: string, path: string, body?: object) {
    return proxmoxRequest(method, `/nodes/${(await vms()).get(this.vmId).node}/qemu/${this.vmId}${path}`, body);
  }

  /** Runs a script as root, over SSH. */
  async run(script: string) {
    const command = ['sudo', 'bash', '-euo', 'pipefail', '-c', script];
    const { failed, stdout, stderr } = await this.cli('ssh', `${this.vmId}`, '--', ...command);
    if (failed) throw new Error(`${script} failed on VM ${this.vmId}:\n${stdout}\n${stderr}`);
    return stdout;
  }

  /** What `status` finds wrong with the stack, as `subject: message`. */
  async problems(): Promise<string[]> {
    const { stdout, exitCode } = await this.cli('status', '--json');
    const { problems } = JSON.parse(stdout);
    expect(exitCode).toBe(problems.length > 0 ? 1 : 0);
    return problems.map(({ subject, message }) => `${subject}: ${message}`);
  }

  power(action: 'stop' | 'shutdown') {
    return this.proxmox('POST', `/status/${action}`);
  }

  /** Starts the VM, and waits until systemd has started every unit or given it up. */
  async boot(seconds: number) {
    await this.proxmox('POST', '/status/start');
    const hasBooted = async () =>
      expect(await this.run('systemctl is-system-running --wait || true')).toMatch(/^(running|degraded)$/);
    await waitFor(`VM ${this.vmId} to boot`, seconds, hasBooted, 15_000);
  }

  /** Returns the function that attaches the disk again. */
  async detach(slot: string) {
    const line = (await vms()).get(this.vmId).config[slot];
    await this.proxmox('PUT', '/config', { delete: slot });
    return () => this.proxmox('PUT', '/config', { [slot]: line });
  }
}
