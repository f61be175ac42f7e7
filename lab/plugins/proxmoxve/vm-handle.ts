import type { Params, ProxmoxClient } from '../../proxmox/client';
import { GIB, parseSize, type Properties } from '../../proxmox/property-string';
import { storageIdOf } from '../../proxmox/storage';
import { isCloudInitDrive, isDriveSlot, parseDrive } from '../../proxmox/vm';
import { waitUntil } from '../../wait';
import { DEFAULT_ATTEMPTS, retrying } from './api';

export interface AttachedDisk {
  readonly file: string;
  readonly datastoreId: string;
  /** The size in whole GiB. */
  readonly size: number;
  readonly options: Properties;
}

/** The disks in a VM's settings, by slot. */
export function disksIn(config: Properties): Map<string, AttachedDisk> {
  const drives = Object.entries(config)
    .filter(([slot]) => isDriveSlot(slot) && !/^(unused|efidisk)/.test(slot))
    .map(([slot, text]) => parseDrive(slot, text))
    .filter(({ options }) => options.media !== 'cdrom');
  return new Map(
    drives.map(({ slot, file, options }) => {
      const size = Math.floor(parseSize(options.size ?? '0') / GIB);
      return [slot, { file, options, size, datastoreId: storageIdOf(file) }];
    }),
  );
}

export const cloudInitSlotIn = (config: Properties): string | undefined =>
  Object.keys(config).find((slot) => isDriveSlot(slot) && isCloudInitDrive(parseDrive(slot, config[slot] ?? '')));

/** The API calls for one VM, on the host where it is believed to be. */
export class VmHandle {
  readonly path: string;

  constructor(
    readonly client: ProxmoxClient,
    readonly nodeName: string,
    readonly vmId: number,
  ) {
    this.path = `/nodes/${nodeName}/qemu/${vmId}`;
  }

  async config(): Promise<Properties> {
    const config = await this.client.request<Record<string, string | number>>('GET', `${this.path}/config`);
    return Object.fromEntries(Object.entries(config).map(([key, value]) => [key, String(value)]));
  }

  configure(settings: Params): Promise<void> {
    return this.client.request('PUT', `${this.path}/config`, settings);
  }

  async isRunning(): Promise<boolean> {
    const { status } = await this.client.request<{ status: string }>('GET', `${this.path}/status/current`);
    return status === 'running';
  }

  async start(): Promise<void> {
    if (await this.isRunning()) return;
    await this.task('POST', '/status/start', { timeout: 1800 });
    await waitUntil(`VM ${this.vmId} runs`, 60, () => this.isRunning());
  }

  /** With `stopOnDestroy`, or without a guest agent, the real plugin powers the VM off without a shutdown. */
  async stop(): Promise<void> {
    if (!(await this.isRunning())) return;
    await this.task('POST', '/status/stop');
    await waitUntil(`VM ${this.vmId} is stopped`, 60, async () => !(await this.isRunning()));
  }

  resize(disk: string, gib: number): Promise<void> {
    return this.task('PUT', '/resize', { disk, size: gib * GIB });
  }

  destroy(unreferencedDisks: boolean): Promise<void> {
    return retrying(DEFAULT_ATTEMPTS, () =>
      this.task('DELETE', '/', { 'destroy-unreferenced-disks': unreferencedDisks, purge: true }),
    );
  }

  task(method: string, subpath: string, params?: Params): Promise<void> {
    return this.client.runTask(method, this.path + subpath, params);
  }
}
