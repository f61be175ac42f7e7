import { unsafeReplacement, unsafeToReplace } from '../../../lib/proxmox/unreferenced-disks';
import type { Problem } from '../../../lib/schema/problems';
import type { ProxmoxInventory } from '../connection/inventory';
import type { ProxmoxTemplate } from '../template';
import type { Member } from './members';
import type { VmPlacement } from './preflight';

export interface PoolState {
  readonly poolName: string;
  readonly members: readonly Member[];
  readonly situations: readonly VmPlacement[];
  readonly template: ProxmoxTemplate;
}

/** What would make a rebuild do harm, or fail after its node has left the cluster. */
export async function rebuildProblems(pool: PoolState, inventory: ProxmoxInventory): Promise<Problem[]> {
  const unsafe = await unsafeToReplace(inventory);
  const problems = pool.members.map(async (member, i): Promise<Problem[]> => {
    const { name, vmId } = member;
    const { host, needs } = pool.situations[i] as VmPlacement;
    const path = member.pathOf('rebuild');
    const vm = await inventory.inspect(vmId);
    const saved = unsafe.get(`${pool.poolName}-${member.suffix}`);
    if (saved && (saved.generation !== member.generation || vm?.ownership === 'unconfigured')) {
      return [unsafeReplacement(path, name, saved.vmId)];
    }
    if (needs !== 'rebuild') return [];

    const refusal = (reason: string): Problem[] => [{ path, message: `${name} can't be rebuilt while ${reason}` }];
    const lock = vm?.config.lock;
    if (lock)
      return refusal(`its VM is locked (${lock}); wait for that task or, if none is running, run "qm unlock ${vmId}"`);
    const source = await pool.template.sourceFor(host);
    if (inventory.isDown(host)) return refusal(`${host}, where it would go, is down; bring that host back`);
    if (source && inventory.isDown(source.host))
      return refusal(`${source.host}, which has its template, is down; bring that host back`);
    return [];
  });
  return (await Promise.all(problems)).flat();
}
