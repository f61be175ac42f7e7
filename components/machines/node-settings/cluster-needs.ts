// What a cluster needs of a node's system, and what would get in its way.
import type { Role } from '../../../lib/schema/kubernetes';

/** The distributions and the firewall install these if they are missing, so they are never removed. */
export const neededPackages = (role: Role): string[] => [
  ...['curl', 'iptables', 'openssl', 'snapd'],
  ...(role === 'control-plane' ? ['keepalived'] : []),
];

/** Nothing marks these as in use while the cluster depends on them, so they are never unloaded. */
export const NEEDED_MODULES = ['br_netfilter', 'overlay'];

const RUNTIMES = ['containerd', 'containerd.io', 'cri-o', 'docker-ce', 'docker.io', 'moby-containerd', 'moby-engine'];
const KUBERNETES = ['etcd-server', 'kubeadm', 'kubelet', 'kubernetes-cni'];

const each = <T>(names: readonly string[], value: T): [string, T][] => names.map((name) => [name, value]);

/** The packages that no node may get, each with the reason. */
export const RIVAL_PACKAGES: ReadonlyMap<string, string> = new Map([
  ...each(RUNTIMES, "would compete with the cluster's own container runtime; remove it"),
  ...each(KUBERNETES, 'would compete with the one that the cluster installs; remove it'),
  ...each(['firewalld', 'ufw'], "would drop the cluster's traffic; use the stack's firewall instead"),
]);

export interface NeededSysctl {
  readonly value: string;
  readonly neededBy: string;
}

const FORWARDING = [
  ...['net.ipv4.ip_forward', 'net.ipv4.conf.all.forwarding', 'net.ipv4.conf.default.forwarding'],
  'net.bridge.bridge-nf-call-iptables',
];
const IPV6_FORWARDING = [
  ...['net.ipv6.conf.all.forwarding', 'net.ipv6.conf.default.forwarding'],
  'net.bridge.bridge-nf-call-ip6tables',
];
const IPV6_OFF = ['net.ipv6.conf.all.disable_ipv6', 'net.ipv6.conf.default.disable_ipv6'];
// The kubelet writes these whenever it starts or, with `protectKernelDefaults`, refuses to start without them.
const OF_KUBELET = {
  'vm.overcommit_memory': '1',
  'vm.panic_on_oom': '0',
  'kernel.panic': '10',
  'kernel.panic_on_oops': '1',
  'kernel.keys.root_maxkeys': '1000000',
  'kernel.keys.root_maxbytes': '25000000',
};

/** The sysctls that may have only one value. An entry with that value is accepted, and its removal keeps the value. */
export const neededSysctls = (isDualStack: boolean): ReadonlyMap<string, NeededSysctl> =>
  new Map([
    ...Object.entries(OF_KUBELET).map(([key, value]) => [key, { value, neededBy: 'the kubelet' }] as const),
    ...each(FORWARDING, { value: '1', neededBy: 'the pod network' }),
    ...each(['kernel.modules_disabled'], { value: '0', neededBy: 'the pod network' }),
    ...each(isDualStack ? IPV6_FORWARDING : [], { value: '1', neededBy: 'a dual-stack pod network' }),
    ...each(isDualStack ? IPV6_OFF : [], { value: '0', neededBy: 'a dual-stack pod network' }),
  ]);
