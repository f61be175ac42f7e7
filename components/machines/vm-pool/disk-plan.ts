// Decides which of a member's data disks a rebuild would keep. This is worked out in every run, also one that rebuilds
// nothing, since `pulumi up --replace` rebuilds a VM without the program's knowledge.
import {
  type DataDisk,
  type DiskPlan,
  isWithin,
  type KeptDisk,
  type LostDisk,
} from '../../../lib/contracts/data-disks';
import type { DiskSpec } from '../../../lib/contracts/steps';
import { entryFor } from '../../../lib/data-loss/consent';
import { datastoreOf, diskSizeGiB } from '../../../lib/proxmox/hardware';
import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import type { InspectedVm, ProxmoxInventory } from '../connection/inventory';
import { wasMounted } from './actual-vm';
import { holderIdOf, originOf } from './disk-holder';
import type { PlacedVm } from './host-settings';
import { isIncarnation } from './incarnation';
import { describeLoss, isRefilled } from './losses';
import { disksOf } from './vm-args';
import type { DisksInputs } from './vm-steps';

/** A node that joins must not find its predecessor's state in these folders. MicroK8s has some of it in `common`. */
const NODE_STATE = [
  ...['/etc/kubernetes', '/var/lib/etcd', '/var/lib/kubelet', '/var/lib/containerd', '/var/lib/snapd'],
  ...['current', 'common/etc', 'common/run', 'common/var'].map((folder) => `/var/snap/microk8s/${folder}`),
];

const holdsNodeState = ({ mount }: Partial<DataDisk>): boolean =>
  mount !== undefined && NODE_STATE.some((folder) => isWithin(folder, mount) || isWithin(mount, folder));

/** The types of storage on which Proxmox can't rename a volume. */
const NO_RENAME = ['zfs', 'iscsi', 'iscsidirect'];

/** Finds a disk in a later list: by its mount point, or by its slot if it has none. */
function successorOf<Disk extends DataDisk>(
  disk: DataDisk,
  olds: readonly DataDisk[],
  news: readonly Disk[],
): Disk | undefined {
  if (disk.mount) return news.find(({ mount }) => mount === disk.mount);
  return news.find(({ slot, mount }) => slot === disk.slot && !(mount && olds.some((old) => old.mount === mount)));
}

/** Where a disk is. `vm` is missing if Proxmox or the disk's host could not be read. */
interface Whereabouts {
  readonly vm?: InspectedVm;
  /** The disk's line in that VM's configuration. */
  readonly line?: string;
}

/** Says why the stack file doesn't let a disk be kept. Like the next function's text, this one continues a sentence. */
function obstacleInSettings(disk: DataDisk, next: DiskSpec, { pool }: PlacedVm, line?: string): string | undefined {
  if (pool.dataDisks[Number(next.slot.slice('scsi'.length)) - 1]?.keepOnRebuild === false) {
    return 'its keepOnRebuild is false';
  }
  if (holdsNodeState(disk) || holdsNodeState(next)) {
    return "the new node must not find the old node's state there; a disk with another mount point is kept";
  }
  const sizeGiB = Math.min(disk.sizeGiB, line ? diskSizeGiB(line) : Infinity);
  return next.sizeGiB < sizeGiB ? `it can't shrink to ${next.sizeGiB} GiB` : undefined;
}

/** Says why Proxmox can't give a disk to the next VM, and how to change that. */
function obstacleInProxmox(
  { vm, line }: Whereabouts,
  next: DiskSpec,
  host: string,
  inventory?: ProxmoxInventory,
): string | undefined {
  if (!vm) return undefined;
  if (!line?.includes(`vm-${vm.vmid}-disk-`)) return 'it is detached; to keep it, attach it again in Proxmox';
  if (vm.node !== host) {
    const remedy = 'move the VM in one run, and rebuild it in the next';
    return `it is on ${vm.node} and the new VM goes to ${host}; to keep it, ${remedy}`;
  }
  const datastore = datastoreOf(line) as string;
  if (datastore !== next.datastore) {
    const remedy = `set its datastore to "${datastore}", or first move it in Proxmox`;
    return `it is on "${datastore}" and the new one goes on "${next.datastore}"; to keep it, ${remedy}`;
  }
  if (NO_RENAME.includes(inventory?.datastore(host, datastore)?.type ?? '')) {
    return `Proxmox can't give a disk on "${datastore}" to another VM; to keep it, move it to another datastore`;
  }
  return vm.config.parent && `VM ${vm.vmid} has snapshots; to keep the disk, delete them`;
}

interface FoundDisk extends Whereabouts {
  readonly disk: DataDisk;
  readonly from?: string;
}

interface FoundDisks extends Pick<DiskPlan, 'origin' | 'isParked'> {
  /** Those of the origin's disks that still exist. */
  readonly found: readonly FoundDisk[];
  /** True if somebody else's VM has the holder's VMID. */
  readonly isHolderIdTaken: boolean;
}

/** Looks for the disks on the member's VM, and on the holder that an unfinished rebuild has left. */
async function findDisks(record: DisksInputs, name: string, inventory?: ProxmoxInventory): Promise<FoundDisks> {
  const { vmId, claim, incarnation } = record;
  const holderId = holderIdOf(vmId);
  const [vm, holder] = await Promise.all([inventory?.inspect(vmId), inventory?.inspect(holderId)]);
  const isUnread = !inventory || (!vm && inventory.vms.has(vmId)) || (!holder && inventory.vms.has(holderId));
  const current = vm?.ownership === 'ours' && isIncarnation(vm.config, record) ? vm : undefined;
  const disks = record.disks.slice(1).map(({ slot, sizeGiB, mount }) => ({ slot, sizeGiB, ...(mount && { mount }) }));
  const parked = holder && originOf(holder.config, claim);
  const origin = parked ?? { name, incarnation, disks };

  const found = origin.disks.flatMap((disk): FoundDisk[] => {
    const from = current || isUnread ? successorOf(disk, origin.disks, disks)?.slot : undefined;
    const held = parked && holder.config[disk.slot];
    if (held) return [{ disk, from, vm: holder, line: held }];
    const line = from && current?.config[from];
    const isThere = line || isUnread || (current && incarnation === origin.incarnation);
    return isThere ? [{ disk, from, vm: current, line }] : [];
  });
  const isHolderIdTaken = holder ? !parked : found.length > 0 && (await inventory?.isHidden(holderId)) === true;
  return { origin, found, isParked: parked !== undefined, isHolderIdTaken };
}

/** Returns undefined for a member that has no data disks yet. `id` is the member's resource name. */
export async function diskPlanOf(
  id: string,
  placed: PlacedVm,
  saved: SavedStack,
  inventory?: ProxmoxInventory,
): Promise<DiskPlan | undefined> {
  const { vmId, name, generation } = placed.member;
  const record = saved.outputsOf<DisksInputs>('VmDisks', id);
  if (!record) return undefined;
  const formerName = saved.outputsOf<{ name?: string }>('VmLegacy', id)?.name ?? name;
  const { origin, found, isParked, isHolderIdTaken } = await findDisks(record, formerName, inventory);
  if (origin.disks.length === 0) return undefined;

  const wanted = disksOf(placed).slice(1);
  const taken = `the VMID ${holderIdOf(vmId)}, which would hold it meanwhile, is taken; to keep it, free that VMID`;
  const kept: KeptDisk[] = [];
  const lost: LostDisk[] = [];
  for (const { disk, from, ...whereabouts } of found) {
    const next = successorOf(disk, origin.disks, wanted);
    const cause = next
      ? (obstacleInSettings(disk, next, placed, whereabouts.line) ??
        obstacleInProxmox(whereabouts, next, placed.host, inventory) ??
        (isHolderIdTaken && taken))
      : `dataDisks no longer has a disk ${disk.mount ? 'with that mount point' : 'in its place'}`;
    if (next && !cause) {
      kept.push({ ...disk, ...(from && { from }), to: next.slot, isFormatted: wasMounted(id, saved, disk.mount) });
      continue;
    }
    // The entry covers only this rebuild and this cause, so one that stays in the stack file deletes nothing later.
    const entry = entryFor(`disk/vm-${vmId}/${disk.slot}`, [origin.incarnation, generation, cause]);
    const loss = { entry, what: `${describeLoss(disk, origin.name)}, as ${cause}` };
    lost.push({ ...disk, isParked: whereabouts.vm?.vmid === holderIdOf(vmId), ...(!isRefilled(disk) && { loss }) });
  }

  // A local volume is tied to its node's name. Under a disk that never got mounted, it is really on the root disk.
  const keepsVolumes = (slot: string): boolean => origin.name === name && kept.some((disk) => disk.slot === slot);
  const mounted = origin.disks.filter(({ mount }) => wasMounted(id, saved, mount));
  const mounts = Object.fromEntries(mounted.map(({ slot, mount = '' }) => [mount, keepsVolumes(slot)]));
  return { origin, incarnation: record.incarnation, isParked, kept, lost, mounts };
}
