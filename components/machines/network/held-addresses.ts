// The addresses of other machines that the settings name. No VM may take one of them.
import { isAddress, parseIpv6Address } from '../../../lib/net';
import type { Allocation } from '../../../lib/schema/problems';
import { applyRule } from '../../../lib/schema/read';
import type { PoolNetwork } from './settings';

/** Returns nothing for a host name, since only DNS knows its address. */
export function heldAt(host: string | undefined, holder: string, path: string): Allocation[] {
  const value = host && (isAddress(host) ? host : parseIpv6Address(host.replace(/^\[(.*)\]$/, '$1')));
  return value ? [{ value, holder, path }] : [];
}

export const heldAtUrl = (url: string | undefined, holder: string, path: string): Allocation[] =>
  heldAt(URL.parse(url ?? '')?.hostname, holder, path);

export function heldInNetwork(network: PoolNetwork, path: string): Allocation[] {
  const readers: ((settings: PoolNetwork) => Allocation[])[] = [
    ({ gateway }) => heldAt(gateway, 'the gateway', `${path}.gateway`),
    ({ ipv6 }) => heldAt(ipv6?.gateway, 'the gateway', `${path}.ipv6.gateway`),
    ({ dns = [] }) => dns.flatMap((server, i) => heldAt(server, 'a name server', `${path}.dns[${i}]`)),
  ];
  return readers.flatMap((read) => applyRule(read, network));
}

/** Keeps the first holder of each address. One machine is often gateway, name server and proxy at once. */
export function onePerAddress(held: readonly Allocation[]): Allocation[] {
  return [...new Map([...held].reverse().map((one) => [one.value, one])).values()].reverse();
}
