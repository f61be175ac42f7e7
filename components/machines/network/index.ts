import { addressToNumber } from '../../../lib/net';
import type { Network, PoolNetwork } from './settings';

/** Tells whether a pool's `network` names another subnet than the site's. */
export const hasOwnSubnet = (site: Network, own?: PoolNetwork): boolean =>
  own?.subnet !== undefined && own.subnet.toString() !== site.subnet.toString();

/**
 * Returns the network of a pool's first interfaces. A host's own bridge is not in it. The properties are getters, so a
 * validation rule still runs when a key that it doesn't read is invalid.
 */
export function networkOf(site: Network, { network: own }: { readonly network?: PoolNetwork }): Network {
  if (!own) return site;
  const network = {} as Network;
  for (const key of ['subnet', 'gateway', 'bridge', 'dns', 'searchDomain', 'vlan', 'mtu', 'ipv6'] as const) {
    const get = (): unknown => (key === 'vlan' && own.vlan === 'none' ? undefined : (own[key] ?? site[key]));
    Object.defineProperty(network, key, { get, enumerable: true });
  }
  return network;
}

/** Returns a machine's IPv6 address on its network, or undefined if that network has no IPv6. */
export function ipv6AddressOf(
  { ipv6 }: Network,
  machine: { readonly address: string; readonly ipv6Address?: string },
): string | undefined {
  return ipv6 && (machine.ipv6Address ?? ipv6.subnet.addressAt(addressToNumber(machine.address)));
}
