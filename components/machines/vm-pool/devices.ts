import type { VmLegacyArgs } from '@muhlba91/pulumi-proxmoxve';
import { addressToNumber, numberToAddress } from '../../../lib/net';
import type { Allocation, Problem } from '../../../lib/schema/problems';
import type { Network } from '../network/settings';
import type { Member } from './members';
import type { Interface, Pool } from './settings';

const MAX_PCI_DEVICES = 16;
// Proxmox allows 32 interfaces, and the first is the node's primary one.
const MAX_INTERFACES = 31;

export function hostPcis({ machine }: Pool, { pciDevices }: Member): VmLegacyArgs['hostpcis'] {
  if (pciDevices.length === 0) return undefined;
  // A VM with PCI Express starts only with the machine type q35. The provider's default for `rombar` would hide the
  // device's ROM.
  return pciDevices.map((device, i) => ({ ...device, device: `hostpci${i}`, pcie: machine === 'q35', rombar: true }));
}

const addressOn = ({ firstAddress }: Interface, { number }: Member): string | undefined =>
  firstAddress && numberToAddress(addressToNumber(firstAddress) + number - 1);

/** An additional network interface of one member. */
export interface Link {
  readonly bridge: string;
  readonly vlan?: number;
  readonly mtu?: number;
  /** The address with its prefix length, such as `10.0.0.5/24`. */
  readonly address?: string;
}

export function linksOf({ interfaces }: Pool, member: Member): Link[] {
  return interfaces.map((entry) => {
    const { bridge, vlan, mtu, subnet } = entry;
    return { bridge, vlan, mtu, address: subnet && `${addressOn(entry, member)}/${subnet.prefixLength}` };
  });
}

/** This text is saved in the state and compared between runs, so its format must not change. */
export const linkText = ({ bridge, vlan, mtu, address }: Link): string =>
  [bridge, vlan && `VLAN ${vlan}`, mtu && `MTU ${mtu}`, address].filter(Boolean).join(', ');

export function interfaceAllocations({ interfaces }: Pool, members: readonly Member[], pathPrefix = ''): Allocation[] {
  return interfaces.flatMap((entry, i) =>
    (entry.firstAddress ? members : []).map((member) => ({
      value: `${addressOn(entry, member)} on ${linkText({ bridge: entry.bridge, vlan: entry.vlan })}`,
      holder: `member ${member.number}`,
      path: `${pathPrefix}interfaces[${i}].firstAddress`,
    })),
  );
}

/** The same addresses without their networks, to compare with those that the settings name elsewhere. */
export const interfaceAddresses = (pool: Pool, members: readonly Member[], pathPrefix = ''): Allocation[] =>
  interfaceAllocations(pool, members, pathPrefix).map((one) => ({ ...one, value: `${one.value}`.replace(/ .*/, '') }));

export function* deviceLimits(pool: Pool): Iterable<Problem> {
  const tooMany = `lists over ${MAX_PCI_DEVICES} devices; use fewer`;
  if (pool.pciDevices.length > MAX_PCI_DEVICES) yield { path: 'pciDevices', message: tooMany };
  for (const [key, { pciDevices = [] }] of Object.entries(pool.members)) {
    if (pciDevices.length > MAX_PCI_DEVICES) yield { path: `members.${key}.pciDevices`, message: tooMany };
  }
  if (pool.interfaces.length > MAX_INTERFACES)
    yield { path: 'interfaces', message: `lists over ${MAX_INTERFACES} interfaces; use fewer` };
}

export function* interfaceProblems(
  { interfaces }: Pool,
  members: readonly Member[],
  network: Network,
): Iterable<Problem> {
  const taken = [{ subnet: network.subnet, path: 'network.subnet' }];
  for (const [i, entry] of interfaces.slice(0, MAX_INTERFACES).entries()) {
    const { subnet, firstAddress } = entry;
    const path = `interfaces[${i}]`;
    if (!subnet || !firstAddress) {
      if (subnet || firstAddress) yield { path, message: 'needs both subnet and firstAddress, or neither' };
      continue;
    }
    const other = taken.find((earlier) => earlier.subnet.overlaps(subnet));
    if (other) {
      yield {
        path: `${path}.subnet`,
        message: `overlaps ${other.path}, so routes would be ambiguous; use another range`,
      };
    }
    taken.push({ subnet, path: `${path}.subnet` });
    const outside = members.find((member) => !subnet.hasHost(addressOn(entry, member) ?? ''));
    if (outside) {
      const message = `member ${outside.number} would get ${addressOn(entry, outside)}, which is not a host address of ${subnet.toString()}; correct one of them`;
      yield { path: `${path}.firstAddress`, message };
    }
  }
}
