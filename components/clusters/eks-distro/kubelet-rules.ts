// The rules for a node's own kubelet settings. Each problem's path starts with `kubelet`.
import type { Problem } from '../../../lib/schema/problems';
import { applyRule } from '../../../lib/schema/read';
import { valuesOf } from '../shared/flags';
import { kubeletOptions, overriddenFields } from '../shared/flags/kubelet';
import { mergedKubeletProblems, mergeKubelet, type NodeKubelet } from '../shared/node-kubelet';
import type { ClusterRuleContext } from '../shared/rules';
import { clusterProblems } from './rules';
import type { ClusterSettings } from './settings';

// A node's range loses its first and last address, and one for the pods' gateway.
const UNUSABLE_ADDRESSES = 3;

export function nodeKubeletProblems(
  cluster: ClusterSettings,
  own: NodeKubelet,
  context: ClusterRuleContext,
): Problem[] {
  const build = { minor: cluster.release.minor, distribution: 'eks-distro' } as const;
  const rules = (settings: ClusterSettings): Problem[] =>
    clusterProblems(settings, { ...context, hasS3Secret: () => true });

  function* podLimit(): Iterable<Problem> {
    if (!kubeletOptions(own, build).isGiven('maxPods')) return;
    const options = kubeletOptions(mergeKubelet(cluster.kubelet, own), build);
    const addresses = podAddresses(cluster, context) - UNUSABLE_ADDRESSES;
    if (options.amount('maxPods') > addresses) {
      yield options.problem('maxPods', `is more than the ${addresses} pod addresses that each node has; lower it`);
    }
  }
  return [
    ...mergedKubeletProblems(cluster, own, rules),
    ...overriddenFields(cluster.kubelet, own, build),
    ...applyRule(podLimit, undefined),
  ];
}

/** The size of each node's IPv4 range for pods. It is infinite if the user's own pod network decides it. */
function podAddresses(cluster: ClusterSettings, context: ClusterRuleContext): number {
  if (cluster.cni === 'routed') return cluster.podSubnet.size / (context.nodeSubnet()?.size ?? 1);
  if (cluster.cni === 'none' || cluster.cilium.values.ipam) return Infinity;
  const { extraArgs } = cluster.controllerManager;
  const [prefixLength = 24] = valuesOf(extraArgs['node-cidr-mask-size-ipv4'] ?? extraArgs['node-cidr-mask-size']);
  return 2 ** (32 - Number(prefixLength));
}
