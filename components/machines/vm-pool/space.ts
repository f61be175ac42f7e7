import { diskSizeGiB } from '../../../lib/proxmox/hardware';
import type { Problem } from '../../../lib/schema/problems';
import type { Survey } from '../connection/inventory';
import type { Situation } from './preflight';
import { disksOf, type VmPlan } from './vm-args';

const GIB = 2 ** 30;

/**
 * Refuses a disk that its datastore can't hold, since a disk that has grown can't shrink again. New disks may still
 * overcommit a thin datastore, as long as none is larger than all of it.
 */
export async function spaceProblems(
  plans: readonly VmPlan[],
  situations: readonly Situation[],
  survey: Survey,
): Promise<Problem[]> {
  const problems = new Map<string, Problem>();
  for (const [i, plan] of plans.entries()) {
    const { member } = plan;
    const { needs, host: newHost } = situations[i] as Situation;
    const vm = needs === 'clone' ? undefined : await survey.inspect(member.vmId);
    const host = needs === 'nothing' ? vm?.node : newHost;
    for (const [index, { slot, datastore, sizeGiB }] of disksOf(plan).entries()) {
      const { type, active, avail = 0, total } = (host ? survey.datastore(host, datastore) : undefined) ?? {};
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
