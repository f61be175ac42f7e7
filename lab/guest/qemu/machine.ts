import { type ChildProcess, spawn } from 'node:child_process';
import { paths } from '../../paths';
import type { Boot, DataDisk } from '../../proxmox/hypervisor';
import { waitUntil } from '../../wait';
import { plugTaps, unplugLinks } from '../links';
import { type Builds, commandLine, diskDevices, driveName } from './command-line';
import { disksOf, provideDisk, provideDisks, writeCloudInitCd } from './disks';
import { Qmp } from './qmp';

/** Runs one VM as a QEMU process, from power-on to power-off. */
export class Machine {
  private readonly slots: Set<string>;
  private qemu?: { readonly process: ChildProcess; readonly qmp: Qmp };
  private state: 'off' | 'starting' | 'on' = 'off';

  constructor(
    private readonly builds: Builds,
    private readonly boot: Boot,
  ) {
    this.slots = new Set(disksOf(boot).map(({ slot }) => slot));
  }

  get isRunning(): boolean {
    return this.state !== 'off';
  }

  async powerOn(): Promise<void> {
    this.state = 'starting';
    try {
      await provideDisks(this.boot, this.builds.image);
      await writeCloudInitCd(this.boot, this.builds.qemu);
      await plugTaps(this.boot);
    } catch (error) {
      await this.afterExit();
      throw error;
    }
    const [program, ...args] = commandLine(this.builds, this.boot);
    const child = spawn(program, args, { cwd: paths.guest(this.boot.vmId), stdio: ['pipe', 'pipe', 'inherit'] });
    child.on('error', console.error).once('close', () => void this.afterExit());
    this.qemu = { process: child, qmp: new Qmp(child.stdin, child.stdout) };
    this.state = 'on';
    await this.qemu.qmp.execute('qmp_capabilities');
  }

  async cutPower(): Promise<void> {
    await this.turnOff(() => this.qemu?.process.kill('SIGKILL'));
  }

  async shutDown(): Promise<void> {
    await this.turnOff(() => this.qemu?.qmp.execute('system_powerdown'));
  }

  /** Hot-plugs a disk, or grows one that the VM has. */
  async plugDisk(disk: DataDisk): Promise<void> {
    await this.started();
    const qmp = this.qemu?.qmp;
    if (!qmp) throw new Error(`VM ${this.boot.vmId} not running`);
    if (this.slots.has(disk.slot)) {
      await qmp.execute('block_resize', { 'node-name': driveName(disk.slot), size: disk.sizeBytes });
      return;
    }
    const { drive, devices } = diskDevices(this.boot.vmId, disk);
    await provideDisk(this.boot.vmId, disk);
    await qmp.execute('blockdev-add', drive);
    for (const device of devices) await qmp.execute('device_add', device);
    this.slots.add(disk.slot);
  }

  private started(): Promise<void> {
    return waitUntil(`VM ${this.boot.vmId} has started`, 300, () => this.state !== 'starting');
  }

  private async turnOff(action: () => unknown): Promise<void> {
    await this.started();
    await action();
    await waitUntil(`VM ${this.boot.vmId} is off`, 600, () => this.state === 'off');
  }

  private async afterExit(): Promise<void> {
    this.qemu = undefined;
    await unplugLinks(this.boot);
    this.state = 'off';
  }
}
