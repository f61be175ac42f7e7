import type { Range } from '../../../lib/net';
import type { Role } from '../../../lib/schema/kubernetes';
import { blocksOf } from './ranges';
import type { FirewallSettings, Port } from './settings';

const CHAIN = 'PROXMOX-EKSD';
const ETCD_PORT = 2379;

const tcp = (port: number): Port => ({ protocol: 'tcp', first: port, last: port });
const NODE_PORTS = ['tcp', 'udp'].map((protocol) => ({ protocol, first: 30000, last: 32767 }));

export interface Policy extends FirewallSettings {
  /** Beside the nodes: the pods and the VIP. */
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

// The mangle table sees a packet before kube-proxy sends it to a pod, so its NodePorts are covered too.
function table(allowed: readonly string[]): string {
  const always = ['-i lo', '-m conntrack --ctstate ESTABLISHED,RELATED'];
  const rules = [...always, ...allowed].map((match) => `-A ${CHAIN} ${match} -j RETURN`);
  return ['*mangle', `:${CHAIN} - [0:0]`, ...rules, `-A ${CHAIN} -j DROP`, 'COMMIT', ''].join('\n');
}

/**
 * For iptables-restore. It names no node, so that adding one changes no other's. `podSubnet` is set if the pod network
 * rewrites a Service's packets before these rules see them, as Cilium does. They then arrive addressed to a pod.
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

/** The cluster has no IPv6, but sshd and the kubelet listen on it. */
export const IPV6_RULES = table(['-p ipv6-icmp']);
