import { addressToNumber } from '../../../lib/net';
import type { Problem } from '../../../lib/schema/problems';
import { applyRule, type Rule } from '../../../lib/schema/read';
import { addressRules, type ClusterRuleContext, managedFlagProblems, widerSubnet } from '../shared/rules';
import { unusableRelease } from './release-name';
import type { ClusterSettings } from './settings';
import { containerdRule } from './versions';

export const CONTROL_PLANE_COUNTS = [1, 3, 5];

const SMALLEST_ROUTED_BLOCK = 128;
const NODE_BLOCK = 256;

const MANAGED_FLAGS = {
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

interface RuleContext extends ClusterRuleContext {
  hasS3Secret(this: void): boolean;
}

export function clusterProblems(settings: ClusterSettings, context: RuleContext): Problem[] {
  const rules: Rule<ClusterSettings>[] = [
    release,
    (cluster) => containerdRule(cluster.release.minor, cluster.containerd.version),
    serviceRange,
    (cluster) => managedFlagProblems(cluster, MANAGED_FLAGS),
    restore,
    ...addressRules(context),
    (cluster) => podBlocks(cluster, context),
    (cluster) => loadBalancer(cluster, context),
    ({ backup }) =>
      backup.s3 && !context.hasS3Secret()
        ? [{ path: 'backup.s3', message: 'has no secret key; set the secret s3SecretAccessKey' }]
        : [],
  ];
  return rules.flatMap((rule) => applyRule(rule, settings));
}

function* release(settings: ClusterSettings): Iterable<Problem> {
  const message = unusableRelease(settings.release);
  if (message) yield { path: 'release', message };
}

function* serviceRange({ serviceSubnet }: ClusterSettings): Iterable<Problem> {
  if (serviceSubnet.prefixLength < 12 || serviceSubnet.prefixLength > 28) {
    yield { path: 'serviceSubnet', message: `kubeadm refuses a /${serviceSubnet.prefixLength}; use /12 to /28` };
  }
}

function* restore({ restore: source, backup }: ClusterSettings): Iterable<Problem> {
  if (source && Object.keys(source).length !== 1)
    yield { path: 'restore', message: 'must name one snapshot; set exactly one of file, s3 and node' };
  if (source?.s3 && !backup.s3) yield { path: 'restore.s3', message: 'needs the bucket; set backup.s3' };
}

function* podBlocks({ cni, podSubnet }: ClusterSettings, context: ClusterRuleContext): Iterable<Problem> {
  if (podSubnet.prefixLength < 8)
    yield { path: 'podSubnet', message: 'is wider than kubeadm allows; use a /8 at most' };
  if (cni !== 'routed') {
    const needed = context.nodeCount() * NODE_BLOCK;
    const message = `${podSubnet.toString()} has no /24 for each of ${context.nodeCount()} nodes; ${widerSubnet(needed)}`;
    if (podSubnet.size < needed) yield { path: 'podSubnet', message };
    return;
  }
  const subnet = context.nodeSubnet();
  if (!subnet) yield { path: 'cni', message: "routed needs the nodes' subnet; set nodeSubnet" };
  else if (podSubnet.size / subnet.size < SMALLEST_ROUTED_BLOCK) {
    const cause = `routed needs ${SMALLEST_ROUTED_BLOCK} pod addresses for each address of ${subnet.toString()}`;
    yield { path: 'podSubnet', message: `${cause}; ${widerSubnet(subnet.size * SMALLEST_ROUTED_BLOCK)}` };
  }
}

function* loadBalancer(settings: ClusterSettings, context: ClusterRuleContext): Iterable<Problem> {
  for (const [index, { start, stop }] of settings.cilium.loadBalancer.entries()) {
    const path = `cilium.loadBalancer[${index}]`;
    if (settings.cni !== 'cilium') yield { path, message: `needs Cilium, but cni is ${settings.cni}; remove it` };
    const subnet = context.nodeSubnet();
    if (subnet && !(subnet.hasHost(start) && subnet.hasHost(stop))) {
      yield {
        path,
        message: `is not within the host addresses of ${subnet.toString()}, where ARP announces it; move it`,
      };
    }
    const within = (address: string): boolean =>
      addressToNumber(address) >= addressToNumber(start) && addressToNumber(address) <= addressToNumber(stop);
    const held = [settings.vip, ...context.addresses()].find(within);
    if (held) yield { path, message: `includes ${held}, which is in use; choose a free range` };
  }
}
