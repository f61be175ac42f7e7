import { entryFor, type Loss } from '../../../lib/data-loss/consent';
import { type DataGuard, dataGuard } from '../../../lib/data-loss/guard';
import { ownershipTagOf } from '../../../lib/proxmox/ownership';
import { savedStack } from '../../../lib/pulumi/outputs';
import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import type { ProxmoxInventory } from '../connection/inventory';
import type { Member } from './members';
import type { DiskSpec } from './reservation';

/** The outputs of a VmDisks step: the disks that one clone really got. */
export interface VmWithDisks {
  readonly vmId: number;
  readonly incarnation: string;
  readonly disks: readonly DiskSpec[];
}

// A node that joins fills these again, from etcd's other members and from the registries.
const REFILLED_MOUNTS = ['/var/lib/etcd', '/var/lib/containerd'];

export function diskLosses({ vmId, incarnation, disks }: VmWithDisks, node = `VM ${vmId}`): Loss[] {
  return disks
    .slice(1)
    .filter(({ mount = '' }) => !REFILLED_MOUNTS.includes(mount))
    .map(({ slot, mount, sizeGiB }) => ({
      entry: entryFor(`disk/vm-${vmId}/${slot}`, incarnation),
      what: `The data disk ${slot} (${sizeGiB} GiB${mount ? `, on ${mount}` : ''}) would go with ${node}`,
    }));
}

/** The data disks of the member with this resource name, unless no step ever reached its guest. */
function memberLosses(saved: SavedStack, guard: DataGuard, id: string): Loss[] {
  const vm = saved.outputsOf<VmWithDisks>('VmDisks', id);
  const losses = vm ? diskLosses(vm, saved.outputsOf<{ name: string }>('VmLegacy', id)?.name) : [];
  if (saved.outputsOf('Command', `${id}-contact`)) return losses;
  guard.waive(losses);
  return [];
}

/** Guards the member's data disks against a rebuild. Returns whether this run replaces the VM that it had. */
export function guardMember(
  id: string,
  member: Member,
  inventory: Promise<ProxmoxInventory | undefined>,
): Promise<boolean> {
  const guard = dataGuard();
  guard.keep(`member ${id}`);
  guard.keep(`vm ${member.vmId}`);
  const fate = Promise.all([savedStack(), inventory]).then(([saved, live]) => {
    const mark = ownershipTagOf({
      description: saved.outputsOf<{ description?: string }>('VmLegacy', id)?.description,
    });
    if (live && !live.vms.has(member.vmId)) return 'gone';
    return mark && mark.generation !== member.generation ? 'rebuilt' : 'kept';
  });
  guard.check(async (saved) => ((await fate) === 'rebuilt' ? memberLosses(saved, guard, id) : []));
  return fate.then((known) => known !== 'kept');
}

/** Of one pool's members, or of all. */
export function removedDiskLosses(saved: SavedStack, guard: DataGuard, poolName?: string): Loss[] {
  return [...saved.byName<object, VmWithDisks>('VmDisks')]
    .filter(([id]) => poolName === undefined || id.replace(/-\d+$/, '') === poolName)
    .filter(([id, { outputs }]) => !guard.keeps(`member ${id}`) && !guard.keeps(`vm ${outputs.vmId}`))
    .flatMap(([id]) => memberLosses(saved, guard, id));
}
