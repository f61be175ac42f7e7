// Chooses the network that the nodes join.
import { IPv4 } from 'ipaddr.js';
import { addressToNumber, isAddress, Subnet } from '../../lib/net';
import { address, subnet as subnetField } from '../../lib/schema/fields';
import type { Options } from './options';
import type { Questions } from './questions';
import type { Link, SurveyedHost } from './survey';

export type NetworkOptions = Pick<Options, 'bridge' | 'vlan' | 'subnet' | 'gateway' | 'dns'>;

function subnetOf({ cidr = '' }: Link): Subnet | undefined {
  if (!IPv4.isValidCIDR(cidr)) return undefined;
  return Subnet.parse(`${IPv4.networkAddressFromCIDR(cidr).toString()}/${IPv4.parseCIDR(cidr)[1]}`);
}

const sameSubnet = (link: Link, subnet?: Subnet): boolean =>
  subnet !== undefined && subnetOf(link)?.toString() === subnet.toString();

const nameOf = (link: Link): string =>
  [link.bridge, link.vlan && `VLAN ${link.vlan}`, subnetOf(link)?.toString()].filter(Boolean).join(', ');

/** Hosts may reach one subnet through bridges with different names. The name that most of them use comes first. */
function distinctNetworks(links: readonly Link[]): Link[] {
  const uses = ({ bridge }: Link): number => links.filter((link) => link.bridge === bridge).length;
  const keyOf = (link: Link): string => `${subnetOf(link)?.toString() ?? link.bridge} ${link.vlan}`;
  const sorted = [...links].sort((a, b) => uses(b) - uses(a) || Number(!a.gateway) - Number(!b.gateway));
  const isKnownElsewhere = (link: Link): boolean =>
    !link.cidr && links.some((other) => other.cidr && other.bridge === link.bridge && !other.vlan);
  return sorted.filter(
    (link) => !isKnownElsewhere(link) && sorted.find((other) => keyOf(other) === keyOf(link)) === link,
  );
}

async function chooseLink(
  hosts: readonly SurveyedHost[],
  given: NetworkOptions,
  ask: Questions,
): Promise<Link | undefined> {
  const all = hosts.flatMap(({ links }) => links);
  const named = all.filter(({ bridge }) => bridge === (given.bridge ?? bridge));
  if (named.length === 0) {
    const seen = [...new Set(all.map(({ bridge }) => bridge))].join(', ') || 'none';
    const cause = given.bridge ? `no host shows "${given.bridge}"` : 'no host shows a bridge';
    return ask.refuse('bridge', `${cause}; use one that the token sees (${seen}), or give the token SDN.Use on it`);
  }
  const fits = (link: Link): boolean =>
    (!given.vlan || link.vlan === given.vlan) &&
    (!given.subnet || sameSubnet(link, given.subnet)) &&
    (!given.gateway || subnetOf(link)?.contains(given.gateway) === true);
  // The hosts need no address in the nodes' network. Only the bridge is known then.
  const bare = named.map(({ bridge }) => ({ bridge, vlan: given.vlan }));
  const networks = distinctNetworks(named.some(fits) ? named.filter(fits) : bare);
  const routed = networks.filter(({ gateway }) => gateway);
  const choices = networks.map((link) => ({ name: nameOf(link), value: link }));
  return ask.choose('bridge', "the nodes' network", choices, routed.length === 1 ? routed[0] : undefined);
}

/** A value stays undefined if `ask` has it as a problem. */
export async function chooseNetwork(
  hosts: readonly SurveyedHost[],
  given: NetworkOptions,
  ask: Questions,
): Promise<NetworkOptions> {
  const link = await chooseLink(hosts, given, ask);
  // Until the bridge is chosen, the rest is missing only if no choice would tell it.
  const mayBeTold = !given.vlan && !given.subnet && hosts.some(({ links }) => links.some(({ gateway }) => gateway));
  if (!link && mayBeTold) return {};
  const subnet =
    given.subnet ??
    (link && subnetOf(link)) ??
    (await ask.enter('subnet', "the nodes' subnet, such as 192.168.30.0/24", subnetField));
  const inSubnet = address.refine((text) => subnet?.hasHost(text) ?? true, `is not in ${subnet?.toString()}`);
  const gateway =
    given.gateway ?? link?.gateway ?? (await ask.enter('gateway', "the address of the nodes' gateway", inSubnet));
  // A resolver on the host itself, or Tailscale's, is out of a VM's reach.
  const resolvers = hosts[0]?.dns.filter((server) => isAddress(server) && !/^(127\.|100\.100\.100\.100$)/.test(server));
  const dns = given.dns ?? (resolvers?.length ? resolvers : gateway === undefined ? undefined : [gateway]);
  return { bridge: link?.bridge, vlan: link?.vlan, subnet, gateway, dns };
}

/** The bridge through which this host's VMs reach the network, if it has one. */
export function bridgeOn({ links }: SurveyedHost, { bridge, vlan, subnet }: NetworkOptions): string | undefined {
  const joined = links.filter((link) => link.vlan === vlan && sameSubnet(link, subnet));
  const found =
    joined.find((link) => link.bridge === bridge) ?? joined[0] ?? links.find((link) => link.bridge === bridge);
  const [only] = links.length === 1 && (vlan || !links[0]?.cidr) ? links : [];
  return (found ?? only)?.bridge;
}

/** The addresses from which init picks by itself: the subnet's, or in a large one the 256 around the gateway. */
export function defaultRange(subnet: Subnet, gateway: string): [number, number] {
  const size = Math.min(subnet.size, 256);
  const first = addressToNumber(gateway) - (subnet.offsetOf(gateway) % size);
  return [first + 1, first + size - 2];
}

export const isPrivate = (subnet: Subnet): boolean =>
  ['private', 'carrierGradeNat'].includes(IPv4.parse(subnet.addressAt(0)).range());

const CLUSTER_RANGES = {
  podSubnet: ['10.244.0.0/16', '172.28.0.0/16', '100.80.0.0/16'],
  serviceSubnet: ['10.96.0.0/12', '172.29.0.0/16', '100.81.0.0/16'],
};

/** Other ranges for the pods and Services, where the default would hide a part of the site from them. */
export function clusterRanges(site: readonly string[], subnet: Subnet): Record<string, string> {
  const isClear = (text: string): boolean => {
    const range = Subnet.parse(text) as Subnet;
    return !range.overlaps(subnet) && !site.some((own) => isAddress(own) && range.contains(own));
  };
  const chosen = Object.entries(CLUSTER_RANGES).map(
    ([key, ranges]) => [key, ranges, ranges.findIndex(isClear)] as const,
  );
  return Object.fromEntries(chosen.flatMap(([key, ranges, i]) => (i > 0 ? [[key, ranges[i] as string]] : [])));
}
