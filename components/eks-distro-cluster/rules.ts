import * as semver from 'semver';
import { addressToNumber, type Subnet } from '../core/subnet';
import type { Problem } from '../settings/problems';
import { applyRule, type Rule } from '../settings/read';
import { unusableRelease } from './release-name';
import type { ClusterSettings } from './settings';

/** What a cluster's rules need from outside it. Functions, because any of it may be bad itself. */
export interface ClusterSurroundings {
  nodeSubnet(this: void): Subnet | undefined;
  nodeCount(this: void): number;
  /** Every address that a node or the gateway holds. */
  addresses(this: void): readonly string[];
  hasS3Secret(this: void): boolean;
}

const SMALLEST_ROUTED_BLOCK = 128;
const NODE_BLOCK = 256;

const OUR_FLAGS = {
  apiServer: [
    'advertise-address',
    'secure-port',
    'encryption-provider-config',
    'service-account-issuer',
    'service-cluster-ip-range',
  ],
  controllerManager: ['cluster-cidr', 'allocate-node-cidrs', 'service-cluster-ip-range'],
  etcd: ['data-dir', 'name', 'initial-cluster'],
  kubelet: ['node-ip', 'hostname-override', 'config', 'config-dir', 'kubeconfig'],
} as const;

export function clusterProblems(settings: ClusterSettings, around: ClusterSurroundings): Problem[] {
  const rules: Rule<ClusterSettings>[] = [
    release,
    containerd,
    serviceRange,
    ourFlags,
    restore,
    ({ podSubnet, serviceSubnet }) => overlap('serviceSubnet', serviceSubnet, 'podSubnet', podSubnet),
    ({ podSubnet }) => overlap('podSubnet', podSubnet, "the nodes' subnet", around.nodeSubnet()),
    ({ serviceSubnet }) => overlap('serviceSubnet', serviceSubnet, "the nodes' subnet", around.nodeSubnet()),
    (cluster) => vip(cluster, around),
    (cluster) => podBlocks(cluster, around),
    (cluster) => loadBalancer(cluster, around),
    ({ backup }) =>
      backup.s3 && !around.hasS3Secret()
        ? [{ path: 'backup.s3', message: 'has no secret key; set the secret s3SecretAccessKey' }]
        : [],
  ];
  return rules.flatMap((rule) => applyRule(rule, settings));
}

export function* controlPlaneCount(path: string, count: number): Iterable<Problem> {
  if ([1, 3, 5].includes(count)) return;
  const why = count % 2 === 0 ? ', and an even number survives no more failures than one fewer' : '';
  const fault = count === 0 ? 'there is no control plane' : `there are ${count} control planes${why}`;
  yield { path, message: `${fault}; have 1, 3 or 5 nodes with the role control-plane` };
}

function* release(settings: ClusterSettings): Iterable<Problem> {
  const message = unusableRelease(settings.release);
  if (message) yield { path: 'release', message };
}

// From containerd's table of supported Kubernetes versions.
const SUITABLE_CONTAINERD: Record<number, string> = {
  32: '^1.7.24 || >=2.0.1',
  33: '^1.7.24 || >=2.0.4',
  34: '^1.7.28 || ~2.0.6 || >=2.1.3',
  35: '^1.7.28 || >=2.1.5',
};

function* containerd({ release: { minor }, containerd: { version } }: ClusterSettings): Iterable<Problem> {
  const range = SUITABLE_CONTAINERD[minor] ?? '>=2.2.0';
  if (!semver.satisfies(version, range)) {
    yield { path: 'containerd.version', message: `${version} doesn't suit Kubernetes 1.${minor}; use ${range}` };
  }
}

function* serviceRange({ serviceSubnet }: ClusterSettings): Iterable<Problem> {
  if (serviceSubnet.prefixLength < 12 || serviceSubnet.prefixLength > 28) {
    yield { path: 'serviceSubnet', message: `kubeadm refuses a /${serviceSubnet.prefixLength}; use /12 to /28` };
  }
}

function* ourFlags(settings: ClusterSettings): Iterable<Problem> {
  for (const [component, flags] of Object.entries(OUR_FLAGS)) {
    const given = Object.keys(settings[component as keyof typeof OUR_FLAGS].extraArgs);
    for (const flag of flags.filter((name) => given.includes(name))) {
      yield { path: `${component}.extraArgs.${flag}`, message: "follows from the cluster's other settings; remove it" };
    }
  }
}

function* restore({ restore: source, backup }: ClusterSettings): Iterable<Problem> {
  if (source && Object.keys(source).length !== 1) yield { path: 'restore', message: 'needs one of file, s3 and node' };
  if (source?.s3 && !backup.s3) yield { path: 'restore.s3', message: 'needs the bucket; set backup.s3' };
}

function* overlap(path: string, subnet: Subnet, otherName: string, other?: Subnet): Iterable<Problem> {
  if (other?.overlaps(subnet)) {
    yield {
      path,
      message: `${subnet.toString()} overlaps ${otherName} ${other.toString()}; choose a range of its own`,
    };
  }
}

function* vip({ vip: address }: ClusterSettings, around: ClusterSurroundings): Iterable<Problem> {
  const subnet = around.nodeSubnet();
  if (subnet && !subnet.hasHost(address)) {
    yield { path: 'vip', message: `${address} is not a host address of ${subnet.toString()}; choose a free one in it` };
  }
}

function* podBlocks({ cni, podSubnet }: ClusterSettings, around: ClusterSurroundings): Iterable<Problem> {
  const wider = (addresses: number): string => `use a /${32 - Math.ceil(Math.log2(addresses))} or wider`;
  if (podSubnet.prefixLength < 8)
    yield { path: 'podSubnet', message: 'is wider than kubeadm allows; use a /8 at most' };
  if (cni !== 'routed') {
    const needed = around.nodeCount() * NODE_BLOCK;
    const message = `${podSubnet.toString()} has no /24 for each of ${around.nodeCount()} nodes; ${wider(needed)}`;
    if (podSubnet.size < needed) yield { path: 'podSubnet', message };
    return;
  }
  const subnet = around.nodeSubnet();
  if (!subnet) yield { path: 'cni', message: "routed needs the nodes' subnet; set nodeSubnet" };
  else if (podSubnet.size / subnet.size < SMALLEST_ROUTED_BLOCK) {
    const fault = `routed needs ${SMALLEST_ROUTED_BLOCK} pod addresses for each address of ${subnet.toString()}`;
    yield { path: 'podSubnet', message: `${fault}; ${wider(subnet.size * SMALLEST_ROUTED_BLOCK)}` };
  }
}

function* loadBalancer(settings: ClusterSettings, around: ClusterSurroundings): Iterable<Problem> {
  for (const [index, { start, stop }] of settings.cilium.loadBalancer.entries()) {
    const path = `cilium.loadBalancer[${index}]`;
    if (settings.cni !== 'cilium') yield { path, message: `needs Cilium, but cni is ${settings.cni}; remove it` };
    const subnet = around.nodeSubnet();
    if (subnet && !(subnet.hasHost(start) && subnet.hasHost(stop))) {
      yield {
        path,
        message: `is not within the host addresses of ${subnet.toString()}, where ARP announces it; move it`,
      };
    }
    const within = (address: string): boolean =>
      addressToNumber(address) >= addressToNumber(start) && addressToNumber(address) <= addressToNumber(stop);
    const held = [settings.vip, ...around.addresses()].find(within);
    if (held) yield { path, message: `includes ${held}, which is in use; choose a free range` };
  }
}
