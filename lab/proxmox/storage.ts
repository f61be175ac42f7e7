import { setTimeout as sleep } from 'node:timers/promises';
import { refuse } from './errors';

export interface Volume {
  readonly volid: string;
  readonly content: string;
  readonly format: string;
  /** The size in bytes. */
  size: number;
  /** The VM that owns a disk. */
  readonly vmid?: number;
  /** For a downloaded or uploaded file, this has the size of the disk inside it, and its checksums by algorithm. */
  readonly image?: { readonly virtualSize: number; readonly checksums: Record<string, string> };
}

export const STORAGE_TYPES = ['dir', 'lvmthin', 'zfspool', 'nfs', 'rbd'] as const;
export type StorageType = (typeof STORAGE_TYPES)[number];
export const isSharedType = (type: StorageType): boolean => type === 'nfs' || type === 'rbd';

// Proxmox waits 10 s for a lock. Both times are scaled down, and a copy outlasts the wait, as on slow disks.
const LOCK_WAIT_MS = 50;
const COPY_MS = 500;

/** One host's storage, or one that all hosts share. Volumes have a size but no content. */
export class Storage {
  readonly volumes = new Map<string, Volume>();
  /** An inactive storage says so in its status, and fails a search of all storages. */
  active = true;
  /** Shared storage can be limited to some hosts. */
  onlyOn?: readonly string[];
  private locked = false;

  constructor(
    readonly id: string,
    readonly type: StorageType,
    readonly content: string[],
    /** Shared storage has no host. */
    readonly node?: string,
  ) {}

  get shared(): boolean {
    return this.node === undefined;
  }

  isOn(node: string): boolean {
    return this.shared ? (this.onlyOn?.includes(node) ?? true) : this.node === node;
  }

  /** Only a storage that is a file system holds files, and disks in a format other than raw. */
  get isFileBased(): boolean {
    return this.type === 'dir' || this.type === 'nfs';
  }

  volume(volid: string): Volume {
    return this.volumes.get(volid) ?? refuse(`volume '${volid}' does not exist`);
  }

  demandImages(): void {
    if (!this.content.includes('images')) refuse(`storage '${this.id}' does not support vm images`);
  }

  /** Makes a disk under the VM's first free number, or its cloud-init drive. */
  allocate(vmid: number, size: number, kind: 'disk' | 'cloudinit' = 'disk', format = 'raw'): Volume {
    this.demandImages();
    if (!this.isFileBased && format !== 'raw') refuse(`unsupported format '${format}'`);
    const isTaken = (number: number): boolean =>
      [...this.volumes.keys()].some((volid) => new RegExp(`-${vmid}-disk-${number}\\b`).test(volid));
    let number = 0;
    while (isTaken(number)) number++;
    const name = kind === 'disk' ? `vm-${vmid}-disk-${number}` : `vm-${vmid}-cloudinit`;
    const path = this.isFileBased ? `${vmid}/${name}.${format}` : name;
    return this.add({ volid: `${this.id}:${path}`, content: 'images', format, size, vmid });
  }

  add(volume: Volume): Volume {
    this.volumes.set(volume.volid, volume);
    return volume;
  }

  /** Takes as long as a clone's copying does, and keeps other clones out meanwhile. */
  async holdLockForCopy(): Promise<void> {
    if (this.locked) await sleep(LOCK_WAIT_MS);
    if (this.locked) {
      refuse(
        this.shared
          ? `cfs-lock 'storage-${this.id}' error: got lock request timeout`
          : `can't lock file '/var/lock/pve-manager/pve-storage-${this.id}' - got timeout`,
      );
    }
    this.locked = true;
    await sleep(COPY_MS);
    this.locked = false;
  }
}

/**
 * Returns the storages that the installer sets up on each host, the documented storage for images, and one NFS share.
 */
export function stockStorages(hosts: readonly string[]): Storage[] {
  const ofHost = (host: string): Storage[] => [
    new Storage('local', 'dir', ['backup', 'iso', 'vztmpl'], host),
    new Storage('eksd-images', 'dir', ['import'], host),
    new Storage('local-lvm', 'lvmthin', ['images', 'rootdir'], host),
  ];
  return [...hosts.flatMap(ofHost), new Storage('shared', 'nfs', ['images', 'import'])];
}

export const storageIdOf = (volid: string): string => volid.split(':')[0] ?? '';
