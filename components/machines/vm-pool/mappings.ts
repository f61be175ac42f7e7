import type { VmConfig } from '../../../lib/proxmox/api';
import type { Problem } from '../../../lib/schema/problems';
import type { ProxmoxInventory } from '../connection/inventory';
import type { Member } from './members';
import type { PciDevice } from './settings';

export interface PlacedMember {
  readonly member: Member;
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
  placed: readonly PlacedMember[],
  inventory: ProxmoxInventory,
): Promise<Problem[]> {
  const mappings = new Set(placed.flatMap(({ member }) => member.pciDevices.map(({ mapping }) => mapping)));
  return (await Promise.all([...mappings].map((mapping) => problemsOfMapping(mapping, placed, inventory)))).flat();
}

async function problemsOfMapping(
  mapping: string,
  placed: readonly PlacedMember[],
  inventory: ProxmoxInventory,
): Promise<Problem[]> {
  const devicesOf = ({ member }: PlacedMember): PciDevice[] =>
    member.pciDevices.filter((one) => one.mapping === mapping);
  const pathOf = ({ member }: PlacedMember): string =>
    `${member.pathOf('pciDevices')}[${member.pciDevices.findIndex((one) => one.mapping === mapping)}].mapping`;
  const gaining = placed.filter(
    (one) => !inventory.isDown(one.host) && usesOf(mapping, one.config) < devicesOf(one).length,
  );
  if (!gaining[0]) return [];
  const offered = await inventory.hostsOfMapping(mapping);
  if (!offered) {
    const remedy = `add it under Datacenter > Resource Mappings, and give the token Mapping.Use on /mapping/pci/${mapping}`;
    return [{ path: pathOf(gaining[0]), message: `Proxmox shows no PCI mapping "${mapping}"; ${remedy}` }];
  }
  const problems = [...new Map(gaining.map((one) => [one.host, one]))].map(async ([host, one]): Promise<Problem[]> => {
    const path = pathOf(one);
    const devices = offered.filter((other) => other === host).length;
    if (devices === 0) {
      const limit = path.startsWith('members.') ? "set the member's host to one of" : "limit the pool's hosts to";
      return [
        {
          path,
          message: `${host} has no device in "${mapping}"; map one there, or ${limit} ${[...new Set(offered)].join(', ')}`,
        },
      ];
    }
    if (devicesOf(one)[0]?.mdev) return [];
    const own = placed.filter((other) => other.host === host);
    const wanted = own.flatMap(devicesOf).length;
    const holders = await otherHolders(mapping, host, own, inventory);
    if (wanted + holders.length <= devices) return [];
    const held = holders.length > 0 ? `, and VM ${[...new Set(holders)].join(', ')} runs with ${holders.length}` : '';
    const cause = `the pool needs ${wanted} of "${mapping}" on ${host}, which has ${devices}${held}`;
    return [{ path, message: `${cause}; free or map more, or use fewer members there` }];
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
    ({ vmid, node, status }) =>
      node === host && status === 'running' && !own.some(({ member }) => member.vmId === vmid),
  );
  const holders = others.map(async ({ vmid }) =>
    Array<number>(usesOf(mapping, (await inventory.inspect(vmid))?.config)).fill(vmid),
  );
  return (await Promise.all(holders)).flat();
}
