import { existsSync, readFileSync } from 'node:fs';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import execa from 'execa';
import { paths } from '../paths';
import { run } from '../processes';
import type { Boot, DataDisk } from '../proxmox/hypervisor';
import { waitUntil } from '../wait';
import { containerConfig, guestCapabilities, LAB_CGROUP } from './container';
import { plugLinks, unplugLinks } from './links';

// The kernel ends a PID namespace that reboots with SIGHUP, and systemd powers off on SIGRTMIN+4.
const REBOOT_EXIT_CODE = 129;
const POWER_BUTTON = 38;
const THAW_MS = 2000;

/** Runs one VM as a runc container, from power-on to power-off. It survives the guest's own reboots. */
export class Guest {
  private readonly folder: string;
  private readonly disks = new Map<string, DataDisk>();
  private pid?: number;
  private state: 'off' | 'booting' | 'on' | 'stopping' = 'off';

  constructor(
    private readonly image: string,
    private readonly boot: Boot,
  ) {
    this.folder = paths.guest(boot.vmId);
    for (const disk of boot.dataDisks) this.disks.set(disk.slot, disk);
  }

  get isRunning(): boolean {
    return this.state !== 'off';
  }

  async powerOn(): Promise<void> {
    await this.writeFiles();
    await this.launch();
  }

  async cutPower(): Promise<void> {
    await this.turnOff(async () => {
      // The network is unplugged first, or peers would see the kernel close the guest's connections.
      await unplugLinks(this.boot);
      this.signal('SIGKILL');
    });
  }

  async shutDown(): Promise<void> {
    await this.turnOff(() => this.signal(POWER_BUTTON));
  }

  async plugDisk(disk: DataDisk): Promise<void> {
    this.disks.set(disk.slot, disk);
    const ids = [`drive-${disk.slot}`, ...(disk.serial ? [disk.serial] : [])];
    const names = ids.map((id) => `scsi-0QEMU_QEMU_HARDDISK_${id}`);
    const file = join(this.folder, `${disk.slot}.raw`);
    await run(['bash', join(__dirname, 'plug-disk.sh'), String(this.pid), file, String(disk.sizeBytes), ...names]);
  }

  private async writeFiles(): Promise<void> {
    const { cloudInit } = this.boot;
    const seed = join(this.folder, 'var/lib/cloud/seed/nocloud');
    await rm(seed, { recursive: true, force: true });
    await mkdir(seed, { recursive: true });
    if (cloudInit) {
      await writeFile(join(seed, 'user-data'), cloudInit.userData);
      await writeFile(join(seed, 'meta-data'), cloudInit.metaData);
      await writeFile(join(seed, 'network-config'), cloudInit.networkConfig);
    }
    const capabilities = guestCapabilities(readFileSync('/proc/self/status', 'utf8'));
    await writeFile(join(this.folder, 'config.json'), JSON.stringify(containerConfig(this.boot, capabilities)));
  }

  private async launch(): Promise<void> {
    this.state = 'booting';
    const pidFile = join(this.folder, 'pid');
    await rm(pidFile, { force: true });
    const script = [join(__dirname, 'power-on.sh'), this.image, paths.runc, String(this.boot.vmId)];
    const container = execa('unshare', ['--mount', 'bash', ...script], {
      cwd: this.folder,
      stdio: ['pipe', 'inherit', 'inherit'],
      reject: false,
    });
    const thawing = setInterval(() => void this.thawIfEnding().catch(console.error), THAW_MS);
    container
      .finally(() => clearInterval(thawing))
      .then(({ exitCode }) => this.afterExit(exitCode))
      .catch(console.error);

    try {
      await waitUntil(`VM ${this.boot.vmId} has a process`, 60, () => {
        if (container.exitCode !== null) throw new Error(`VM ${this.boot.vmId} did not start; see ${paths.log}`);
        return existsSync(pidFile);
      });
      this.pid = Number(readFileSync(pidFile, 'utf8'));
      await plugLinks(this.boot, this.pid);
      for (const disk of this.disks.values()) await this.plugDisk(disk);
      container.stdin?.write('boot\n');
      this.state = 'on';
    } finally {
      // The guest exits if its input ends before the line `boot`.
      container.stdin?.end();
    }
  }

  /** An init that has exited has no command line, but stays until the kernel has killed the guest's other processes. */
  private async thawIfEnding(): Promise<void> {
    if (this.pid === undefined || (await readFile(`/proc/${this.pid}/cmdline`, 'utf8').catch(() => ''))) return;
    await run(['bash', join(__dirname, 'thaw.sh'), `${LAB_CGROUP}/${this.boot.vmId}`]);
  }

  private async afterExit(exitCode: number): Promise<void> {
    const reboots = exitCode === REBOOT_EXIT_CODE && this.state === 'on';
    this.state = reboots ? 'booting' : 'stopping';
    this.pid = undefined;
    await unplugLinks(this.boot);
    if (reboots) await this.launch();
    else this.state = 'off';
  }

  private async turnOff(action: () => void | Promise<void>): Promise<void> {
    await waitUntil(`VM ${this.boot.vmId} has booted`, 60, () => this.state !== 'booting');
    if (this.state !== 'off') {
      this.state = 'stopping';
      await action();
    }
    await waitUntil(`VM ${this.boot.vmId} is off`, 180, () => this.state === 'off');
  }

  private signal(signal: NodeJS.Signals | number): void {
    if (this.pid !== undefined) process.kill(this.pid, signal);
  }
}
