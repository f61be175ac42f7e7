import { z } from 'zod';
import { isAddress, parseIpv6Address } from '../../../lib/net';
import { bridge } from '../../../lib/proxmox/settings';
import { edit } from '../../../lib/schema/edit-cost';
import { address, dnsName, integer, ipv6Address, ipv6Subnet, parsed, subnet } from '../../../lib/schema/fields';

export const vlan = integer(1, 4094).optional();

export const mtu = integer(576, 65520).optional();

const nameServer = parsed(
  (text) => (isAddress(text) ? text : parseIpv6Address(text.replace(/^\[(.*)\]$/, '$1'))),
  'an IPv4 or IPv6 address with no port, prefix length or leading zeros, such as 192.168.30.1',
);

const TAG_OR_NONE = 'a whole number from 1 to 4094, or none';
const vlanText = parsed((text): number | 'none' | undefined => {
  if (/^(none|untagged)$/i.test(text.trim())) return 'none';
  return /^\s*\d+\s*$/.test(text) ? vlan.safeParse(Number(text)).data : undefined;
}, TAG_OR_NONE);
const notATag = ({ input }: { input?: unknown }): string => `is ${JSON.stringify(input)}; use ${TAG_OR_NONE}`;
const vlanOrNone = z.union([z.int().min(1, { error: notATag }).max(4094, { error: notATag }), vlanText], {
  error: notATag,
});

const ipv6Schema = z.object({
  /**
   * The IPv6 subnet of the nodes, with a prefix length of at most 96. A node's address in it ends in the 32 bits of its
   * IPv4 address, unless the member has an `ipv6Address`.
   */
  subnet: ipv6Subnet,
  /** The default IPv6 gateway of the nodes. It must be inside `subnet`, or link-local such as `fe80::1`. */
  gateway: ipv6Address,
});

export const networkSchema = z.object({
  /**
   * The subnet of the control planes, the VIP and every pool that has no subnet of its own. With `cni: routed`, it can
   * never change.
   */
  subnet: edit('rebuild', subnet),
  /** The default gateway of the nodes. It must be inside `subnet`. */
  gateway: edit('rebuild', address),
  /** The Proxmox bridge or VNet that the VMs connect to, unless their pool or their host names another. */
  bridge: edit('rebuild', bridge.default('vmbr0')),
  /** The IPv4 or IPv6 addresses of the DNS servers that the nodes use. @default the gateway */
  dns: edit('restart', z.array(nameServer).default([])),
  /** The DNS search domain of the nodes. @default the Proxmox host's domain */
  searchDomain: edit('restart', dnsName.optional()),
  /** The VLAN tag of each VM's first interface. */
  vlan: edit('rebuild', vlan),
  /** The MTU of each VM's first interface. @default chosen by Proxmox */
  mtu: edit('rebuild', mtu),
  /** Gives each node a static IPv6 address too, which makes a new cluster [dual stack](sites.md#dual-stack). */
  ipv6: edit('rebuild', ipv6Schema.optional()),
});

export const poolNetworkSchema = z.object({
  /** The subnet of this pool's nodes, which needs a `gateway` too. Control planes must stay on `network.subnet`. */
  subnet: edit('rebuild', subnet.optional()),
  /** The default gateway of this pool's nodes. @default `network.gateway` */
  gateway: edit('rebuild', address.optional()),
  /** The Proxmox bridge or VNet of this pool's VMs on every host. @default the host's `bridge`, or `network.bridge` */
  bridge: edit('rebuild', bridge.optional()),
  /** The DNS servers of this pool's nodes. @default `network.dns`, or the pool's gateway */
  dns: edit('restart', z.array(nameServer).optional()),
  /** The DNS search domain of this pool's nodes. @default `network.searchDomain` */
  searchDomain: edit('restart', dnsName.optional()),
  /**
   * The VLAN tag of this pool's VMs, or `none` for no tag. If `network.vlan` is set, a pool with its own subnet must set
   * this too.
   * @default `network.vlan`
   */
  vlan: edit('rebuild', vlanOrNone.optional()),
  /** The MTU of the first interface of this pool's VMs. @default `network.mtu` */
  mtu: edit('rebuild', mtu),
  /** The IPv6 subnet and gateway of this pool. In a dual-stack cluster, a pool with its own subnet needs them. */
  ipv6: edit('rebuild', ipv6Schema.optional()),
});

export type Network = z.output<typeof networkSchema>;
export type PoolNetwork = z.output<typeof poolNetworkSchema>;
