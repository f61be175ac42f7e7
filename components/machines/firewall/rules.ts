import { addressToNumber, numberToAddress, type Range } from '../../../lib/net';
import type { Role } from '../../../lib/schema/kubernetes';
import type { Problem } from '../../../lib/schema/problems';
import type { FirewallSettings, Port } from './settings';

const CHAIN = 'PROXMOX-EKSD';
const ETCD_PORT = 2379;

const tcp = (port: number): Port => ({ protocol: 'tcp', first: port, last: port });
const NODE_PORTS = ['tcp', 'udp'].map((protocol) => ({ protocol, first: 30000, last: 32767 }));

export interface Policy extends FirewallSettings {
  /** The cluster's addresses other than the nodes': the pod subnet and the VIP. */
  readonly clusterRanges: readonly Range[];
  readonly apiPort: number;
}

function allow(from: readonly Range[], ports: readonly Port[]): string[] {
  return blocksOf(from).flatMap((block) =>
    ports.map(
      ({ protocol, first, last }) =>
        `-s ${block} -p ${protocol} --dport ${first === last ? first : `${first}:${last}`}`,
    ),
  );
}

// The mangle table sees a packet before kube-proxy redirects it to a pod, so these rules cover NodePorts too.
function table(allowed: readonly string[]): string {
  const always = ['-i lo', '-m conntrack --ctstate ESTABLISHED,RELATED'];
  const rules = [...always, ...allowed].map((match) => `-A ${CHAIN} ${match} -j RETURN`);
  return ['*mangle', `:${CHAIN} - [0:0]`, ...rules, `-A ${CHAIN} -j DROP`, 'COMMIT', ''].join('\n');
}

/**
 * Renders a node's rules for iptables-restore. They list ranges and not nodes, so adding a node changes no other node's
 * rules. `podSubnet` is set if the CNI plugin rewrites a Service's packets before these rules see them, as Cilium does:
 * such packets arrive addressed to a pod.
 */
export function ipv4Rules(policy: Policy, role: Role, sshPort: number, podSubnet?: string): string {
  const { ssh, api, apiPort } = policy;
  return table([
    ...blocksOf([...policy.nodeRanges, ...policy.clusterRanges]).map((block) => `-s ${block}`),
    ...(podSubnet ? [`-d ${podSubnet}`] : []),
    '-p icmp',
    '-p udp --sport 67 --dport 68',
    ...allow(ssh, [tcp(sshPort)]),
    ...(role === 'control-plane' ? [...allow([...ssh, ...api], [tcp(apiPort)]), ...allow(ssh, [tcp(ETCD_PORT)])] : []),
    ...allow(policy.nodePorts, NODE_PORTS),
    ...policy.open.flatMap(({ from, ports }) => allow(from, ports)),
  ]);
}

/** The cluster doesn't use IPv6, but sshd and the kubelet listen on it, so everything but ICMP is dropped. */
export const IPV6_RULES = table(['-p ipv6-icmp']);

const covers = (ranges: readonly Range[], address: string): boolean =>
  ranges.some(([first, last]) => first <= addressToNumber(address) && addressToNumber(address) <= last);

/**
 * Converts address ranges to the fewest CIDR blocks that cover them exactly, since not every kernel can match a range.
 */
export function blocksOf(ranges: readonly Range[]): string[] {
  const merged: [number, number][] = [];
  for (const [first, last] of ranges.toSorted(([one], [other]) => one - other)) {
    const previous = merged.at(-1);
    if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
    else merged.push([first, last]);
  }
  const blocks: string[] = [];
  for (const [first, last] of merged) {
    for (let start = first, bits = 32; start <= last; start += 2 ** bits, bits = 32) {
      while (start % 2 ** bits !== 0 || start + 2 ** bits - 1 > last) bits--;
      blocks.push(`${numberToAddress(start)}/${32 - bits}`);
    }
  }
  return blocks;
}

/** Reports the nodes whose address is outside `nodeRanges`. */
export function uncoveredNodeProblems(
  ranges: readonly Range[],
  nodes: readonly { name: string; address: string }[],
): Problem[] {
  const outside = nodes.filter(({ address }) => !covers(ranges, address));
  const named = outside.slice(0, 5).map(({ name, address }) => `${name} (${address})`);
  const message = `does not cover ${named.join(', ')}${outside.length > 5 ? ' and more' : ''}, whose traffic the other nodes would drop; widen the ranges`;
  return outside.length > 0 ? [{ path: 'nodeRanges', message }] : [];
}
