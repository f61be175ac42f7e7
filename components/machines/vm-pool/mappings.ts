import type { VmConfig } from '../../../lib/proxmox/api';
import type { Problem } from '../../../lib/schema/problems';
import type { ProxmoxInventory } from '../connection/inventory';
import type { Pool } from './settings';

export interface PlacedMember {
  readonly vmId: number;
  readonly host: string;
  /** The configuration of the existing VM. It is undefined if this run clones or rebuilds the VM. */
  readonly config?: VmConfig;
}

const usesOf = (mapping: string, config: VmConfig = {}): number =>
  Object.entries(config).filter(
    ([key, line]) => /^hostpci\d+$/.test(key) && `${line}`.split(',').includes(`mapping=${mapping}`),
  ).length;

/** Checks that each host has the PCI devices that its members are about to get. A VM can't start without them. */
export async function mappingProblems(
  { pciDevices }: Pool,
  members: readonly PlacedMember[],
  inventory: ProxmoxInventory,
): Promise<Problem[]> {
  const problems = pciDevices.map(async ({ mapping, mdev }, i): Promise<Problem[]> => {
    const same = pciDevices.filter((device) => device.mapping === mapping);
    const gaining = members.filter(
      ({ host, config }) => !inventory.isDown(host) && usesOf(mapping, config) < same.length,
    );
    if (same[0] !== pciDevices[i] || gaining.length === 0) return [];
    const path = `pciDevices[${i}].mapping`;
    const offered = await inventory.hostsOfMapping(mapping);
    if (!offered) {
      const remedy = `add it under Datacenter > Resource Mappings, and give the token Mapping.Use on /mapping/pci/${mapping}`;
      return [{ path, message: `Proxmox shows no PCI mapping "${mapping}"; ${remedy}` }];
    }
    const messages = [...new Set(gaining.map(({ host }) => host))].map(async (host) => {
      const devices = offered.filter((other) => other === host).length;
      if (devices === 0) {
        return `${host} has no device in "${mapping}"; map one there, or limit the pool's hosts to ${[...new Set(offered)].join(', ')}`;
      }
      const own = members.filter((member) => member.host === host);
      const wanted = own.length * same.length;
      const holders = mdev ? [] : await otherHolders(mapping, host, own, inventory);
      if (mdev || wanted + holders.length <= devices) return undefined;
      const held = holders.length > 0 ? `, and VM ${[...new Set(holders)].join(', ')} runs with ${holders.length}` : '';
      return `the pool needs ${wanted} of "${mapping}" on ${host}, which has ${devices}${held}; free or map more, or use fewer members there`;
    });
    return (await Promise.all(messages)).flatMap((message) => (message ? { path, message } : []));
  });
  return (await Promise.all(problems)).flat();
}

/** Returns the VMIDs of the other running VMs that use the mapping, once for each device that they use. */
async function otherHolders(
  mapping: string,
  host: string,
  own: readonly PlacedMember[],
  inventory: ProxmoxInventory,
): Promise<number[]> {
  const others = [...inventory.vms.values()].filter(
    ({ vmid, node, status }) => node === host && status === 'running' && !own.some(({ vmId }) => vmId === vmid),
  );
  const holders = others.map(async ({ vmid }) =>
    Array<number>(usesOf(mapping, (await inventory.inspect(vmid))?.config)).fill(vmid),
  );
  return (await Promise.all(holders)).flat();
}
