import { DiskSpec, StepInputs } from '../../../lib/contracts/steps';
import { rememberDiskPlan } from '../../../lib/data-loss/disk-plans';
import { ProxmoxApi } from '../../../lib/proxmox/api';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { latestAccess, type VmReservationInputs, vmReservation } from '../connection/vm-reservation';
import { deleteHolder, refuseParkedVmId } from './disk-holder';

/** The settings that only a rebuild may change. The provider would apply them to all nodes at once, without a drain. */
export type BuiltIn = Readonly<Record<string, string | number>> & StepInputs['MemberClaim']['builtIn'];

/** What the VM really has. After a failed run, this may differ from the reservation's saved inputs. */
export interface ActualVm extends Partial<
  Pick<PoolVmReservationInputs, 'generation' | 'builtIn' | 'links' | 'keyRotation'>
> {
  /** The disks' sizes in GiB, by slot. */
  readonly diskSizes?: Readonly<Record<string, number>>;
  /** The mount points that the guest has already set up. */
  readonly mounts?: readonly string[];
  /** The datastore of the root disk, on a site where a migration may have changed it. */
  readonly datastore?: string;
}

type PlannedInputs = StepInputs['MemberClaim'];

export interface PoolVmReservationInputs extends VmReservationInputs, PlannedInputs {
  /** The edit is compared with this, so that a failed run's request doesn't block its own correction. */
  readonly reached?: ActualVm;
  readonly generation: string;
  readonly builtIn: BuiltIn;
  readonly keyRotation: number;
  /** A description of each additional network interface. */
  readonly links?: readonly string[];
}

function withActualValues(
  saved: PoolVmReservationInputs,
  { reached: { diskSizes, mounts, datastore: actualDatastore, ...rest } = {}, disks: wanted }: PoolVmReservationInputs,
): PoolVmReservationInputs {
  // The disks that shared the root disk's datastore have moved with it.
  const hasMoved = ({ slot, datastore }: DiskSpec): boolean =>
    actualDatastore !== undefined &&
    datastore === saved.disks[0]?.datastore &&
    wanted.some((disk) => disk.slot === slot && disk.datastore === actualDatastore);
  const disks = saved.disks.flatMap((disk) => {
    const sizeGiB = diskSizes ? diskSizes[disk.slot] : disk.sizeGiB;
    const mount = !mounts || mounts.includes(disk.mount ?? '') ? disk.mount : undefined;
    const datastore = (hasMoved(disk) && actualDatastore) || disk.datastore;
    // A disk that was grown in Proxmox beyond the stack's size must not look like a request to shrink it.
    return sizeGiB === undefined ? [] : { ...disk, mount, datastore, sizeGiB: Math.min(sizeGiB, disk.sizeGiB) };
  });
  const known = Object.entries(rest).filter(([, value]) => value !== undefined);
  return { ...saved, ...Object.fromEntries(known), disks };
}

export function unsafeChanges(saved: PoolVmReservationInputs, news: PoolVmReservationInputs): string[] {
  const olds = withActualValues(saved, news);
  const reasons: string[] = [];
  if (olds.vmId !== news.vmId) {
    reasons.push(`its VMID can't change from ${olds.vmId} to ${news.vmId}; retire the member and add another`);
  }
  if (![0, 1].includes(news.keyRotation - olds.keyRotation)) {
    reasons.push(
      `ssh.rotate can only be raised from ${olds.keyRotation} to ${olds.keyRotation + 1}, or the VM's current key would be lost; raise it by one in each run`,
    );
  }
  const needRebuild =
    olds.generation === news.generation
      ? [...builtInChanges(olds, news), ...diskChanges(olds, news), ...linkChanges(olds, news)]
      : [];
  const remedy = "set it back, or also raise the pool's or the member's rebuild counter, which gives it a new VM";
  return [...reasons, ...needRebuild.map((change) => `${change}; ${remedy}`)].map(
    (reason) => `${olds.name}: ${reason}`,
  );
}

function builtInChanges(olds: PoolVmReservationInputs, news: PoolVmReservationInputs): string[] {
  return Object.keys({ ...olds.builtIn, ...news.builtIn }).flatMap((key) => {
    const [from, to] = [olds, news].map(({ builtIn }) => builtIn[key] ?? 'default');
    return from === to ? [] : `${key} can't change in place from "${from}" to "${to}"`;
  });
}

function linkChanges({ links = [] }: PoolVmReservationInputs, news: PoolVmReservationInputs): string[] {
  return links.flatMap((link, i) => {
    const next = news.links?.[i];
    if (next === link) return [];
    return `interface net${i + 1} can't ${next ? `change in place from "${link}" to "${next}"` : 'be removed in place'}`;
  });
}

function* diskChanges(olds: PoolVmReservationInputs, news: PoolVmReservationInputs): Iterable<string> {
  for (const { slot, sizeGiB, datastore, mount } of olds.disks) {
    const next = news.disks.find((disk) => disk.slot === slot);
    if (!next) yield `disk ${slot} can't be removed in place`;
    else if (next.sizeGiB < sizeGiB) yield `disk ${slot} can't shrink from ${sizeGiB}GiB to ${next.sizeGiB}GiB`;
    else if (next.datastore !== datastore) yield `disk ${slot} can't move from ${datastore} to ${next.datastore}`;
    else if (mount && next.mount !== mount) yield `disk ${slot} can't change its mount point ${mount}`;
  }
}

/** Reserves a VMID like `vmReservation`, and also refuses in the preview any edit that would harm the VM. */
export const poolVmReservation: Lifecycle<PoolVmReservationInputs> = {
  ...vmReservation,
  kind: 'MemberClaim',
  notStored: [...(vmReservation.notStored ?? []), 'reached', 'diskPlan'],
  ignoreInDiff: ['name', 'generation', 'builtIn', 'disks', 'keyRotation', 'links'],

  async check(news, olds) {
    if (news.diskPlan) rememberDiskPlan({ ...news.diskPlan, access: news.access });
    const unsafe = olds && (await vmExists(olds, news)) ? unsafeChanges(olds, news) : [];
    if (news.diskPlan?.isParked && olds && olds.vmId !== news.vmId) {
      unsafe.push(`${olds.name}: its data disks are parked for a rebuild of VM ${olds.vmId}; set its VMID back`);
    }
    return [...unsafe, ...((await vmReservation.check?.(news, olds)) ?? [])];
  },

  async create(news) {
    await refuseParkedVmId(new ProxmoxApi(news.access), news.vmId);
    return (await vmReservation.create?.(news)) ?? {};
  },

  async delete(olds, reservationId) {
    await vmReservation.delete?.(olds, reservationId);
    await deleteHolder(new ProxmoxApi(latestAccess.orSaved(olds.access)), olds.vmId, reservationId);
  },
};

/** Any setting may change until the VM exists, for example after a first run that failed. */
async function vmExists(olds: PoolVmReservationInputs, news: PoolVmReservationInputs): Promise<boolean> {
  if (news.taken === undefined) return true;
  if (olds.vmId === news.vmId) return news.taken;
  return (await new ProxmoxApi(news.access).listVms()).some(({ vmid }) => vmid === olds.vmId);
}
