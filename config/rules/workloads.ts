// Each workload checks its own section. The rules here run those checks, and compare workloads with other sections.
import { nodeLabels, nodeTaints } from '../../components/clusters/section';
import { WORKLOADS } from '../../components/workloads/list';
import { zoneShortage } from '../../components/workloads/rabbitmq/section';
import { taintsOf } from '../../lib/schema/kubernetes';
import type { Problem } from '../../lib/schema/problems';
import type { Rule } from '../../lib/schema/read';
import { addonsOf } from '../addons';
import type { Distribution } from '../distribution';
import { SECRET_KEYS, type Stack, type WorkloadStack } from '../schema';
import { hostsOf } from './machines';

export function workloadRules({ createsCluster }: { createsCluster: boolean }): Rule<WorkloadStack>[] {
  return WORKLOADS.map((workload) => (stack) => {
    const section = stack[workload.key];
    const hasSecret = (key: string): boolean => SECRET_KEYS.some((secret) => secret === key && stack[secret]);
    return section ? workload.validate(section, { createsCluster, hasSecret, mirrors: () => stack.mirrors }) : [];
  });
}

/** A stack that creates no cluster must name exactly one. */
export function* clusterSourceProblems({ clusterStack, kubeconfig }: WorkloadStack): Iterable<Problem> {
  if (clusterStack && kubeconfig) {
    yield { path: 'kubeconfig', message: 'is set beside clusterStack; remove one of them' };
  }
  if (!clusterStack && !kubeconfig) {
    const remedy = 'add it, or the secret kubeconfig, or the sections proxmox, network, pools and cluster';
    yield { path: 'clusterStack', message: `is missing, so the workloads have no cluster; ${remedy}` };
  }
}

export function* keptDataOnLocalVolumes({ rabbitmq, storage }: Stack): Iterable<Problem> {
  if (rabbitmq?.keepData && storage?.type === 'local') {
    const remedy = 'give RabbitMQ a stack of its own, use storage.type proxmox-csi, or set protect instead';
    yield {
      path: 'rabbitmq.keepData',
      message: `can't keep local volumes, since a destroy deletes their VMs; ${remedy}`,
    };
  }
}

export function* brokerSpread(stack: Stack): Iterable<Problem> {
  if (!stack.rabbitmq) return;
  const placed = Object.entries(stack.pools).flatMap(([name, pool]) =>
    hostsOf(stack, pool, name).map((host) => ({ pool, host })),
  );
  const cluster = { nodes: placed.map(({ pool }) => pool) };
  const nodes = placed.map(({ pool, host }) => ({
    metadata: { labels: nodeLabels(pool, host) },
    spec: { taints: taintsOf(nodeTaints(cluster, pool)) },
  }));
  const { replicas, nodeSelector, tolerations } = stack.rabbitmq;
  // Only the check against the running cluster knows the labels that the kubelet and others set.
  const known = Object.entries(nodeSelector).filter(([key]) => nodes.some(({ metadata }) => key in metadata.labels));
  const message = zoneShortage(
    { replicas, nodeSelector: Object.fromEntries(known), tolerations: taintsOf(tolerations) },
    nodes,
  );
  if (message) yield { path: 'rabbitmq.replicas', message };
}

/**
 * This is only a warning, since people can install a load balancer themselves. Annotations on the Service are taken as
 * a sign that they have.
 */
export function* loadBalancerWarnings(stack: Stack, distribution: Distribution): Iterable<Problem> {
  const { rabbitmq, cluster } = stack;
  if (rabbitmq?.service.type !== 'LoadBalancer' || distribution.hasLoadBalancer(cluster)) return;
  if (addonsOf(stack).loadBalancer || Object.keys(rabbitmq.service.annotations).length > 0) return;
  yield {
    path: 'rabbitmq.service.type',
    message:
      'is LoadBalancer, but this stack installs nothing that gives the Service an address, and `up` waits for one. ' +
      `Unless you run a load balancer yourself, use NodePort, or ${distribution.loadBalancerRemedy}`,
  };
}
