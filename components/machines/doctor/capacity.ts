import { diskSizeGiB } from '../../../lib/proxmox/hardware';
import type { Problem } from '../../../lib/schema/problems';
import type { ProxmoxInventory } from '../connection/inventory';
import type { PlacedVm } from '../vm-pool/host-settings';
import { disksOf } from '../vm-pool/vm-args';
import { type Site, templatesOf, thickTemplatesOf } from './site';

const GIB = 2 ** 30;

export interface Capacity {
  /** This is absent for a shared datastore. */
  readonly host?: string;
  /** This is absent if the entry is about memory. */
  readonly datastore?: string;
  /** How much the stack needs beyond what its VMs have already. */
  readonly neededGiB: number;
  /** This is absent if Proxmox doesn't show it to the token. */
  readonly freeGiB?: number;
}

interface Demand {
  readonly host: string;
  readonly datastore?: string;
  readonly gib: number;
}

/** Sums up what the next `up` needs on each host. Removed nodes don't count as free, since new ones are created first. */
export async function capacityOf(
  site: Site,
  vms: readonly PlacedVm[],
  inventory: ProxmoxInventory,
): Promise<Capacity[]> {
  const { template, templateDatastores } = site;
  const templates = [...templatesOf(site, inventory), ...thickTemplatesOf(site, inventory)].filter(
    ({ vmId }) => !inventory.vms.has(vmId),
  );
  const demands: Demand[] = [
    ...(await Promise.all(vms.map((vm) => demandsOf(vm, inventory)))).flat(),
    ...templates.map(({ host }) => ({ host, datastore: templateDatastores.on(host, inventory), gib: template.disk })),
  ];

  const totals = new Map<string, Capacity>();
  for (const { host, datastore, gib } of demands) {
    if (inventory.isDown(host) || (datastore && !inventory.datastore(host, datastore)?.active)) continue;
    const { maxmem, mem = 0 } = inventory.host(host) ?? {};
    const free = datastore ? inventory.datastore(host, datastore)?.avail : maxmem && maxmem - mem;
    const place = { host: datastore && inventory.isShared(host, datastore) ? undefined : host, datastore };
    const key = JSON.stringify(place);
    const neededGiB = (totals.get(key)?.neededGiB ?? 0) + gib;
    totals.set(key, { ...place, neededGiB, freeGiB: free && Math.floor((free / GIB) * 10) / 10 });
  }
  return [...totals.values()].sort((a, b) => (a.host ?? '').localeCompare(b.host ?? ''));
}

async function demandsOf(vm: PlacedVm, inventory: ProxmoxInventory): Promise<Demand[]> {
  const { member, host } = vm;
  const found = await inventory.inspect(member.vmId);
  const own = found?.ownership !== 'foreign' && found?.node === host ? found : undefined;
  const usedMiB = own?.status === 'running' ? Number(/\d+/.exec(`${own.config.memory}`)?.[0] ?? 0) : 0;
  const disks = disksOf(vm).map(({ slot, datastore, sizeGiB }) => {
    const line = own?.config[slot];
    const heldGiB = line?.startsWith(`${datastore}:`) ? diskSizeGiB(line) : 0;
    return { host, datastore, gib: Math.max(0, sizeGiB - heldGiB) };
  });
  return [{ host, gib: Math.max(0, member.memoryMiB - usedMiB) / 1024 }, ...disks];
}

export function inactiveDatastores(vms: readonly PlacedVm[], inventory: ProxmoxInventory): Problem[] {
  const places = vms.flatMap((vm) =>
    disksOf(vm).flatMap(({ datastore }) =>
      inventory.datastore(vm.host, datastore)?.active === 0 && (vm.isKept || !inventory.lacks(vm.host, datastore))
        ? `"${datastore}" is not active on ${vm.host}`
        : [],
    ),
  );
  return [...new Set(places)].map((place) => ({
    path: 'pools',
    message: `${place}; enable it, or see why with "pvesm status" there`,
  }));
}

export function* shortages(capacity: readonly Capacity[]): Iterable<Problem> {
  for (const { host, datastore, neededGiB, freeGiB = Infinity } of capacity) {
    if (neededGiB <= freeGiB) continue;
    const what = datastore
      ? `"${datastore}"${host ? ` on ${host}` : ''} has ${freeGiB}GiB`
      : `${host} has ${freeGiB}GiB of memory`;
    yield {
      path: 'pools',
      message: `${what} free, and the stack needs ${neededGiB}GiB more; make room, or ask for less`,
    };
  }
}
