import type { ClusterNode } from '../../../lib/contracts/node';
import type { Role } from '../../../lib/schema/kubernetes';
import type { Problem } from '../../../lib/schema/problems';
import { type AddressRange, blocksOf, contains, covers, type Family, parseAddressRange } from './ranges';
import type { FirewallSettings, Port } from './settings';

const CHAIN = 'PROXMOX-EKSD';
const ETCD_PORT = 2379;

const tcp = (port: number): Port => ({ protocol: 'tcp', first: port, last: port });
const NODE_PORTS = ['tcp', 'udp'].map((protocol) => ({ protocol, first: 30000, last: 32767 }));

/** ICMP and DHCP's replies. IPv6 can't work without ICMPv6, which carries neighbour discovery and the path's MTU. */
const NETWORK_CONTROL = {
  4: ['-p icmp', '-p udp --sport 67 --dport 68'],
  6: ['-p ipv6-icmp', '-s fe80::/10 -p udp --sport 547 --dport 546'],
};

export interface Policy extends FirewallSettings {
  /** The cluster's addresses other than the nodes': the pod subnets and the VIP. */
  readonly clusterRanges: readonly AddressRange[];
  readonly apiPort: number;
}

/** What differs between the rules of two nodes. */
export interface NodeTraits {
  readonly role: Role;
  readonly sshPort: number;
  /**
   * These are set if the CNI plugin rewrites a Service's packets before the rules see them, as Cilium does: such packets
   * arrive addressed to a pod.
   */
  readonly podSubnets: readonly AddressRange[];
}

// The mangle table sees a packet before kube-proxy redirects it to a pod, so these rules cover NodePorts too.
function table(allowed: readonly string[]): string {
  const always = ['-i lo', '-m conntrack --ctstate ESTABLISHED,RELATED'];
  const rules = [...always, ...allowed].map((match) => `-A ${CHAIN} ${match} -j RETURN`);
  return ['*mangle', `:${CHAIN} - [0:0]`, ...rules, `-A ${CHAIN} -j DROP`, 'COMMIT', ''].join('\n');
}

/**
 * Renders a node's rules for iptables-restore or ip6tables-restore. They list ranges and not nodes, so adding a node
 * changes no other node's rules.
 */
export function rulesFor(family: Family, policy: Policy, { role, sshPort, podSubnets }: NodeTraits): string {
  const { ssh, api, apiPort } = policy;
  const allow = (from: readonly AddressRange[], ports: readonly Port[]): string[] =>
    blocksOf(from, family).flatMap((block) =>
      ports.map(
        ({ protocol, first, last }) =>
          `-s ${block} -p ${protocol} --dport ${first === last ? first : `${first}:${last}`}`,
      ),
    );
  return table([
    ...blocksOf([...policy.nodeRanges, ...policy.clusterRanges], family).map((block) => `-s ${block}`),
    ...blocksOf(podSubnets, family).map((block) => `-d ${block}`),
    ...NETWORK_CONTROL[family],
    ...allow(ssh, [tcp(sshPort)]),
    ...(role === 'control-plane' ? [...allow([...ssh, ...api], [tcp(apiPort)]), ...allow(ssh, [tcp(ETCD_PORT)])] : []),
    ...allow(policy.nodePorts, NODE_PORTS),
    ...policy.open.flatMap(({ from, ports }) => allow(from, ports)),
  ]);
}

/** The IPv6 rules if nothing uses IPv6. sshd and the kubelet listen on it anyway, so everything but ICMP is dropped. */
export const IPV6_CLOSED = table(['-p ipv6-icmp']);

export const usesIpv6 = ({ nodeRanges, clusterRanges, ssh, api, nodePorts, open }: Policy): boolean =>
  [nodeRanges, clusterRanges, ssh, api, nodePorts, ...open.map(({ from }) => from)]
    .flat()
    .some(({ family }) => family === 6);

/**
 * Adds ranges that cover the nodes' IPv6 addresses. A node's default address ends in its IPv4 address, so its IPv4 range
 * is repeated in its IPv6 subnet, which leaves the same room to grow. Any other address is listed by itself.
 */
export function withIpv6Nodes(
  ranges: readonly AddressRange[],
  nodes: readonly Pick<ClusterNode, 'address' | 'ipv6Address' | 'ipv6Subnet'>[],
): AddressRange[] {
  const added = nodes.flatMap((node): AddressRange[] => {
    const [ipv4, ipv6, subnet] = [node.address, node.ipv6Address, node.ipv6Subnet].map((text = '') =>
      parseAddressRange(text),
    );
    if (!ipv4 || !ipv6) return [];
    if (!subnet || subnet.first + ipv4.first !== ipv6.first) return [ipv6];
    return ranges
      .filter((range) => contains(range, ipv4))
      .map(({ first, last }) => ({ family: 6, first: subnet.first + first, last: subnet.first + last }));
  });
  return [...ranges, ...added];
}

/** Reports the nodes whose address is outside `nodeRanges`. */
export function uncoveredNodeProblems(
  ranges: readonly AddressRange[],
  nodes: readonly { name: string; address: string }[],
): Problem[] {
  const outside = nodes.filter(({ address }) => !covers(ranges, address));
  const named = outside.slice(0, 5).map(({ name, address }) => `${name} (${address})`);
  const message = `does not cover ${named.join(', ')}${outside.length > 5 ? ' and more' : ''}, whose traffic the other nodes would drop; widen the ranges`;
  return outside.length > 0 ? [{ path: 'nodeRanges', message }] : [];
}
