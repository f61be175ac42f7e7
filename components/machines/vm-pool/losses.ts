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

// Losing these disks loses no data: a node that joins refills them from the other etcd nodes and from the registries.
const REFILLED_MOUNTS = ['/var/lib/etcd', '/var/lib/containerd'];

/** Lists the data disks that are lost if this VM is deleted. */
export function diskLosses({ vmId, incarnation, disks }: VmWithDisks, node = `VM ${vmId}`): Loss[] {
  return disks
    .slice(1)
    .filter(({ mount = '' }) => !REFILLED_MOUNTS.includes(mount))
    .map(({ slot, mount, sizeGiB }) => ({
      entry: entryFor(`disk/vm-${vmId}/${slot}`, incarnation),
      what: `The data disk ${slot} (${sizeGiB} GiB${mount ? `, on ${mount}` : ''}) would be deleted with ${node}`,
    }));
}

/**
 * Lists the data disks of the member with this resource name. If Pulumi never logged in to its VM, they are empty, and
 * are waived.
 */
function memberLosses(saved: SavedStack, guard: DataGuard, id: string): Loss[] {
  const vm = saved.outputsOf<VmWithDisks>('VmDisks', id);
  const losses = vm ? diskLosses(vm, saved.outputsOf<{ name: string }>('VmLegacy', id)?.name) : [];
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
  guard.check(async (saved) => ((await outcome) === 'rebuilt' ? memberLosses(saved, guard, id) : []));
  return outcome.then((known) => known !== 'kept');
}

/** Lists the data disks of the members that this run removes, from one pool or from all pools. */
export function removedDiskLosses(saved: SavedStack, guard: DataGuard, poolName?: string): Loss[] {
  return [...saved.byName<object, VmWithDisks>('VmDisks')]
    .filter(([id]) => poolName === undefined || id.replace(/-\d+$/, '') === poolName)
    .filter(([id, { outputs }]) => !guard.keeps(`member ${id}`) && !guard.keeps(`vm ${outputs.vmId}`))
    .flatMap(([id]) => memberLosses(saved, guard, id));
}
