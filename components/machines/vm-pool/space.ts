import { diskSizeGiB } from '../../../lib/proxmox/hardware';
import type { Problem } from '../../../lib/schema/problems';
import type { ProxmoxInventory } from '../connection/inventory';
import type { VmPlacement } from './preflight';
import { disksOf, type VmSpec } from './vm-args';

const GIB = 2 ** 30;

/**
 * Refuses a disk that its datastore can't hold, since a disk that has grown can't shrink again. New disks may still
 * overcommit a thin datastore, as long as none is larger than all of it.
 */
export async function spaceProblems(
  plans: readonly VmSpec[],
  situations: readonly VmPlacement[],
  inventory: ProxmoxInventory,
): Promise<Problem[]> {
  const problems = new Map<string, Problem>();
  for (const [i, plan] of plans.entries()) {
    const { member } = plan;
    const { needs, host: newHost } = situations[i] as VmPlacement;
    const vm = needs === 'clone' ? undefined : await inventory.inspect(member.vmId);
    const host = needs === 'nothing' ? vm?.node : newHost;
    for (const [index, { slot, datastore, sizeGiB }] of disksOf(plan).entries()) {
      const { type, active, avail = 0, total } = (host ? inventory.datastore(host, datastore) : undefined) ?? {};
      const line = vm?.config[slot];
      const heldGiB = line?.startsWith(`${datastore}:`) ? diskSizeGiB(line) : 0;
      const roomGiB = Math.floor((heldGiB > 0 || type === 'lvm' ? avail : (total ?? 0)) / GIB);
      if (!active || !total || sizeGiB - heldGiB <= roomGiB) continue;
      const path = index === 0 ? member.pathOf('disk') : `dataDisks[${index - 1}].size`;
      const message = `is ${sizeGiB}GiB, but "${datastore}" on ${host} has room for ${roomGiB}GiB more; lower it, or make room`;
      problems.set(`${path} ${host}`, { path, message });
    }
  }
  return [...problems.values()];
}
