// What a rebuild does to a machine's data disks. The pool works it out for its steps, the cluster and the plan.
import { posix } from 'node:path';
import type { Loss } from '../data-loss/consent';

export interface DataDisk {
  readonly slot: string;
  readonly sizeGiB: number;
  readonly mount?: string;
}

export interface KeptDisk extends DataDisk {
  /** The disk's slot on the member's present VM, if that VM may have it. */
  readonly from?: string;
  /** Its slot on the next VM. */
  readonly to: string;
  /** True if a guest has mounted it, so that it must never be formatted again. */
  readonly isFormatted: boolean;
}

export interface LostDisk extends DataDisk {
  /** True if the disk is on the holder. It is then lost even in a run that replaces no VM. */
  readonly isParked: boolean;
  /** What the operator must consent to. A disk that the new node refills has none. */
  readonly loss?: Loss;
}

/** The VM that a rebuild begins with. */
export interface Origin {
  readonly name: string;
  readonly incarnation: string;
  readonly disks: readonly DataDisk[];
}

/** Says for the mount point of each data disk whether a rebuild keeps the volumes on that disk. */
export type KeptMounts = Readonly<Record<string, boolean>>;

export interface DiskPlan {
  readonly origin: Origin;
  /** That of the last VM that the state has disks for. In an unfinished rebuild, it may be later than the origin. */
  readonly incarnation: string;
  /** True if an unfinished rebuild has left a holder VM. */
  readonly isParked: boolean;
  readonly kept: readonly KeptDisk[];
  readonly lost: readonly LostDisk[];
  readonly mounts: KeptMounts;
}

export const lossesOf = (disks: readonly LostDisk[]): Loss[] => disks.flatMap(({ loss }) => loss ?? []);

export const isWithin = (path: string, folder: string): boolean => `${posix.normalize(path)}/`.startsWith(`${folder}/`);

/** Returns the mount point of the data disk that holds a volume, or undefined if no data disk does. */
export const mountOf = ({ path = '' }: { readonly path?: string }, mounts: KeptMounts = {}): string | undefined =>
  Object.keys(mounts)
    .filter((mount) => isWithin(path, mount))
    .sort((a, b) => b.length - a.length)[0];

export const isKeptVolume = (volume: { readonly path?: string }, mounts: KeptMounts = {}): boolean =>
  mounts[mountOf(volume, mounts) ?? ''] ?? false;
