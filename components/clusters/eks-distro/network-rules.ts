// The rules for the ranges of pods, Services and LoadBalancers, and for the pod network that carries them.
import { isDeepStrictEqual } from 'node:util';
import { rangeProblems } from '../../../lib/schema/address-range';
import type { Problem } from '../../../lib/schema/problems';
import type { Rule } from '../../../lib/schema/read';
import { type ClusterRuleContext, overlap, widerSubnet } from '../shared/rules';
import { clusterSchema, type ClusterSettings } from './settings';

const SMALLEST_ROUTED_BLOCK = 128;
const NODE_BLOCK = 256;

export const networkRules = (context: ClusterRuleContext): Rule<ClusterSettings>[] => [
  serviceRange,
  (cluster) => podBlocks(cluster, context),
  (cluster) => acrossSubnets(cluster, context),
  (cluster) => ipv6Ranges(cluster, context),
  (cluster) => loadBalancer(cluster, context),
];

function* serviceRange({ serviceSubnet }: ClusterSettings): Iterable<Problem> {
  if (serviceSubnet.prefixLength < 12 || serviceSubnet.prefixLength > 28) {
    yield { path: 'serviceSubnet', message: `kubeadm refuses a /${serviceSubnet.prefixLength}; use /12 to /28` };
  }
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
  for (const [index, range] of settings.cilium.loadBalancer.entries()) {
    const path = `cilium.loadBalancer[${index}]`;
    if (settings.cni !== 'cilium')
      yield { path, message: `needs Cilium, but cni is ${settings.cni}; move it to addons.loadBalancer` };
    // One set of nodes announces all the ranges, so the first range chooses the subnet.
    const first = settings.cilium.loadBalancer[0]?.start ?? range.start;
    const subnet = context.furtherSubnets().find((other) => other.contains(first)) ?? context.nodeSubnet();
    const inUse = (): string[] => [settings.vip ?? settings.endpoint?.host ?? '', ...context.addresses()];
    yield* rangeProblems(path, range, subnet, inUse);
  }
}

function* acrossSubnets(cluster: ClusterSettings, context: ClusterRuleContext): Iterable<Problem> {
  const [other] = context.furtherSubnets();
  if (!other) return;
  const cause = `reach only nodes on the same subnet, and some are on ${other.toString()}`;
  if (cluster.cni === 'routed') {
    yield {
      path: 'cni',
      message: `is routed, whose static routes ${cause}; use cilium, which tunnels between subnets`,
    };
  }
  const { autoDirectNodeRoutes, directRoutingSkipUnreachable } = cluster.cilium.values;
  if (cluster.cni === 'cilium' && autoDirectNodeRoutes === true && !directRoutingSkipUnreachable) {
    const remedy = 'keep the default tunnel, or route the pods yourself and set directRoutingSkipUnreachable';
    yield { path: 'cilium.values.autoDirectNodeRoutes', message: `adds routes that ${cause}; ${remedy}` };
  }
}

function* ipv6Ranges(cluster: ClusterSettings, context: ClusterRuleContext): Iterable<Problem> {
  const nodeSubnets = context.ipv6Subnets();
  const { podSubnet, serviceSubnet } = cluster.ipv6;
  if (!nodeSubnets) {
    if (isDeepStrictEqual(cluster.ipv6, clusterSchema.shape.ipv6.parse(undefined))) return;
    yield { path: 'ipv6', message: 'needs nodes with IPv6 addresses; set network.ipv6, or remove it' };
    return;
  }
  yield* overlap('ipv6.serviceSubnet', serviceSubnet, 'podSubnet', podSubnet);
  for (const subnet of new Map(nodeSubnets.map((one) => [one.toString(), one])).values()) {
    yield* overlap('ipv6.podSubnet', podSubnet, "the nodes' subnet", subnet);
    yield* overlap('ipv6.serviceSubnet', serviceSubnet, "the nodes' subnet", subnet);
  }
  if (serviceSubnet.prefixLength < 108 || serviceSubnet.prefixLength > 124) {
    yield { path: 'ipv6.serviceSubnet', message: `kubeadm refuses a /${serviceSubnet.prefixLength}; use /108 to /124` };
  }
  const [blocks, each] =
    cluster.cni === 'routed'
      ? [context.nodeSubnet()?.size ?? 1, "address of the nodes' subnet"]
      : [context.nodeCount(), 'node'];
  const longest = 64 - Math.ceil(Math.log2(blocks));
  if (podSubnet.prefixLength < 48 || podSubnet.prefixLength > longest) {
    const message = `is a /${podSubnet.prefixLength}; use /48, the widest that kubeadm allows, to /${longest}, which has a /64 for each ${each}`;
    yield { path: 'ipv6.podSubnet', message };
  }
}
