import type { Resource } from '@pulumi/pulumi';
import { type DataDisk, type DiskPlan, lossesOf } from '../../../lib/contracts/data-disks';
import { scriptName } from '../../../lib/contracts/names';
import { entryFor, type Loss } from '../../../lib/data-loss/consent';
import { type DataGuard, dataGuard } from '../../../lib/data-loss/guard';
import { ownershipTagOf } from '../../../lib/proxmox/ownership';
import { savedStack } from '../../../lib/pulumi/outputs';
import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import type { ProxmoxInventory } from '../connection/inventory';
import type { Member } from './members';
import type { DiskSpec } from '../../../lib/contracts/steps';

/** The outputs of a VmDisks step, which record the disks that one VM really has. */
export interface VmWithDisks {
  readonly vmId: number;
  readonly incarnation: string;
  readonly disks: readonly DiskSpec[];
}

// Losing these disks loses no data: a node that joins refills them from the cluster and from the registries.
const REFILLED_MOUNTS = ['/var/lib/etcd', '/var/lib/containerd', '/var/lib/kubelet'];

export const isRefilled = ({ mount = '' }: DataDisk): boolean => REFILLED_MOUNTS.includes(mount);

export const describeLoss = ({ slot, mount, sizeGiB }: DataDisk, node: string): string =>
  `The data disk ${slot} (${sizeGiB} GiB${mount ? `, on ${mount}` : ''}) would be deleted with ${node}`;

/** Lists the data disks that are lost if this VM is removed. */
export function diskLosses({ vmId, incarnation, disks }: VmWithDisks, node = `VM ${vmId}`): Loss[] {
  return disks
    .slice(1)
    .filter((disk) => !isRefilled(disk))
    .map((disk) => ({ entry: entryFor(`disk/vm-${vmId}/${disk.slot}`, incarnation), what: describeLoss(disk, node) }));
}

/** If Pulumi never logged in to the VM of the member with this resource name, its disks are empty, and are waived. */
function unlessEmpty(losses: readonly Loss[], saved: SavedStack, guard: DataGuard, id: string): readonly Loss[] {
  if (saved.outputsOf('Command', scriptName(id, 'contact'))) return losses;
  guard.waive(losses);
  return [];
}

/**
 * Refuses a rebuild that would delete the member's data disks without consent. Returns whether this run replaces the
 * member's VM.
 */
export function guardMember(
  id: string,
  member: Member,
  inventory: Promise<ProxmoxInventory | undefined>,
  diskPlan: Promise<DiskPlan | undefined>,
): Promise<boolean> {
  const guard = dataGuard();
  guard.keep(`member ${id}`);
  guard.keep(`vm ${member.vmId}`);
  const outcome = Promise.all([savedStack(), inventory]).then(([saved, live]) => {
    const tag = ownershipTagOf({
      description: saved.outputsOf<{ description?: string }>('VmLegacy', id)?.description,
    });
    if (live && !live.vms.has(member.vmId)) return 'gone';
    return tag && tag.generation !== member.generation ? 'rebuilt' : 'kept';
  });
  guard.check(async (saved) => {
    const { lost = [] } = (await diskPlan) ?? {};
    const isRebuilt = (await outcome) === 'rebuilt';
    return unlessEmpty(lossesOf(lost.filter(({ isParked }) => isRebuilt || isParked)), saved, guard, id);
  });
  return outcome.then((known) => known !== 'kept');
}

/** Pass this as `dependsOn`. The run that finishes a rebuild may delete parked disks, although it replaces no VM. */
export const consentToParkedLosses = async (diskPlan: Promise<DiskPlan | undefined>): Promise<Resource[]> =>
  (await diskPlan)?.isParked ? dataGuard().passed() : [];

/** Lists the data disks of the members that this run removes, from one pool or from all pools. */
export function removedDiskLosses(saved: SavedStack, guard: DataGuard, poolName?: string): Loss[] {
  return [...saved.byName<object, VmWithDisks>('VmDisks')]
    .filter(([id]) => poolName === undefined || id.replace(/-\d+$/, '') === poolName)
    .filter(([id, { outputs }]) => !guard.keeps(`member ${id}`) && !guard.keeps(`vm ${outputs.vmId}`))
    .flatMap(([id, { outputs }]) => {
      const losses = diskLosses(outputs, saved.outputsOf<{ name: string }>('VmLegacy', id)?.name);
      return unlessEmpty(losses, saved, guard, id);
    });
}
