import type { Problem } from '../../../lib/schema/problems';
import type { ProxmoxInventory } from '../connection/inventory';
import { cloneDatastoreOf, type DatastoreUse } from '../template/datastores';
import type { PlacedVm } from './host-settings';
import type { Member, VmPlacement } from './members';
import type { Pool } from './settings';
import { disksOf } from './vm-args';

/** Checks the datastores that the pool names, on each of its hosts. */
export function datastoreProblems(pool: Pool, hosts: readonly string[], inventory: ProxmoxInventory): Problem[] {
  const named = [
    { path: 'datastore', datastore: pool.datastore },
    ...pool.dataDisks.map(({ datastore }, i) => ({ path: `dataDisks[${i}].datastore`, datastore })),
  ];
  return named.flatMap(({ path, datastore }) =>
    datastore ? inventory.datastoreProblems(path, hosts, datastore, 'images') : [],
  );
}

/** Checks the datastores that `datastoreProblems` doesn't cover: a member's own, and the pool's on any other host. */
export function memberDatastoreProblems(
  members: readonly Member[],
  placements: readonly VmPlacement[],
  hosts: readonly string[],
  inventory: ProxmoxInventory,
): Problem[] {
  return members.flatMap((member, i) => {
    const { host, needs } = placements[i] as VmPlacement;
    const path = member.pathOf('datastore');
    if (!member.datastore || needs === 'nothing' || (path === 'datastore' && hosts.includes(host))) return [];
    const hint = member.pinnedHost ? '' : `. To choose where ${member.name} goes, set its host`;
    return inventory
      .datastoreProblems(path, [host], member.datastore, 'images')
      .map(({ message }) => ({ path, message: message + hint }));
  });
}

/** Checks that the disks of new clones are on datastores that their hosts can use. */
export function disabledDatastores(vms: readonly PlacedVm[], inventory: ProxmoxInventory): Problem[] {
  const problems = vms
    .filter(({ isKept }) => !isKept)
    .flatMap((vm) =>
      disksOf(vm).flatMap(({ datastore }, i) => {
        const path = vm.pool.dataDisks[i - 1]?.datastore
          ? `dataDisks[${i - 1}].datastore`
          : vm.member.pathOf('datastore');
        return inventory.disabledProblems(path, vm.host, datastore);
      }),
    );
  return [...new Map(problems.map((problem) => [`${problem.path} ${problem.message}`, problem])).values()];
}

/** Lists where the pool may create VMs, and on which datastores. */
export const datastoreUses = (pool: Pool, members: readonly Member[], hosts: readonly string[]): DatastoreUse[] => [
  ...(pool.datastore ? [{ hosts, datastore: pool.datastore }] : []),
  ...members.map(({ pinnedHost, datastore }) => ({ hosts: pinnedHost ? [pinnedHost] : hosts, datastore })),
];

/** Refuses a clone from another host if no datastore can take it there. `originOf` finds the template's disk. */
export async function cloneProblems(
  vms: readonly PlacedVm[],
  originOf: (host: string) => Promise<{ host: string; datastore?: string } | undefined>,
  inventory: ProxmoxInventory,
): Promise<Problem[]> {
  const problems = new Map<string, Problem>();
  for (const vm of vms.filter(({ isKept, host, datastore }) => !isKept && !inventory.lacks(host, datastore))) {
    const { host, datastore } = (await originOf(vm.host)) ?? {};
    if (!host || !datastore || cloneDatastoreOf({ host, datastore }, vm, inventory)) continue;
    const cause = `${vm.host} can't get a clone on "${vm.datastore}" from the template on ${host}, which is on "${datastore}"`;
    const remedy = `put the template on storage that both hosts show, or give ${vm.host} a template of the same name`;
    problems.set(cause, { path: vm.member.pathOf('host', 'hosts'), message: `${cause}; ${remedy}` });
  }
  return [...problems.values()];
}
