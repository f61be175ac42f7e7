import { oidcProxyProblems } from '../../components/clusters/section';
// The rules of a stack that creates a cluster: those of its machines, and those between `cluster` and other sections.
import { type ClusterRuleContext, controlPlaneCount } from '../../components/clusters/shared/rules';
import type { Network } from '../../components/machines/network/settings';
import { networkOf } from '../../components/machines/section';
import { issuerRules } from '../../components/workloads/aws/settings';
import { MAX_NODES } from '../../lib/contracts/node';
import { passwordsRule } from '../../lib/mirrors/settings';
import { type Problem, under } from '../../lib/schema/problems';
import { applyRules, type Rule, sectionRules } from '../../lib/schema/read';
import type { Distribution } from '../distribution';
import { loadBalancerAdmitted } from '../firewall';
import type { Stack } from '../schema';
import { addonClusterProblems } from './addons';
import { poolKubeletProblems, reservationProblems } from './kubelet';
import { controlPlanePools, fromEachPool, poolMembers, SITE_RULES, VM_RULES, vmAllocations } from './machines';
import { brokerSpread, keptDataOnLocalVolumes } from './workloads';

export function clusterStackRules(distribution: Distribution): Rule<Stack>[] {
  return [
    ...SITE_RULES,
    ...sectionRules((stack: Stack) => stack.awsIssuer, 'awsIssuer', issuerRules),
    loadBalancerAdmitted,
    secondIssuer,
    ({ cluster, mirrors }) => ('oidc' in cluster ? under('cluster', oidcProxyProblems(cluster.oidc, mirrors)) : []),
    secondCluster,
    (stack) => unsupportedPreload(stack, distribution),
    (stack) => passwordsRule(stack.mirrors, stack),
    withinNodeLimit([
      ...VM_RULES,
      (stack) => controlPlaneCountProblems(stack, distribution),
      brokerSpread,
      (stack) => clusterSectionProblems(stack, distribution),
      reservationProblems,
      (stack) => addonClusterProblems(stack, distribution, ruleContext(stack)),
    ]),
    keptDataOnLocalVolumes,
  ];
}

/** These rules list every node, so a stack with too many is refused before they run. */
function withinNodeLimit(rules: readonly Rule<Stack>[]): Rule<Stack> {
  return (stack) => {
    const counts = fromEachPool(stack, (pool) => [pool.count - pool.retired.length]);
    const total = counts.reduce((sum, count) => sum + count, 0);
    if (total > MAX_NODES) return [{ path: 'pools', message: `hold ${total} nodes; the limit is ${MAX_NODES}` }];
    return applyRules(rules, stack);
  };
}

function controlPlaneCountProblems(stack: Stack, { controlPlaneCounts }: Distribution): Iterable<Problem> {
  const controlPlanes = controlPlanePools(stack).flatMap(([name, pool]) => poolMembers(stack, pool, name));
  return controlPlaneCount('pools', controlPlanes.length, controlPlaneCounts);
}

function clusterSectionProblems(stack: Stack, distribution: Distribution): Problem[] {
  const context = { ...ruleContext(stack), hasS3Secret: (): boolean => stack.s3SecretAccessKey ?? false };
  return [
    ...under('cluster', distribution.rules(stack.cluster, context)),
    ...poolKubeletProblems(stack, (own) => distribution.kubeletRules(stack.cluster, own, context)),
  ];
}

function ruleContext(stack: Stack): ClusterRuleContext {
  const networks = (): Network[] =>
    fromEachPool(stack, (pool) => (pool.count > 0 ? [networkOf(stack.network, pool)] : []));
  return {
    nodeSubnet: () => stack.network.subnet,
    furtherSubnets: () =>
      networks()
        .map(({ subnet }) => subnet)
        .filter((subnet) => !subnet.overlaps(stack.network.subnet)),
    ipv6Subnets: () => stack.network.ipv6 && [stack.network, ...networks()].flatMap(({ ipv6 }) => ipv6?.subnet ?? []),
    nodeCount: () => fromEachPool(stack, (pool, name) => poolMembers(stack, pool, name)).length,
    addresses: () => [
      ...networks().map(({ gateway }) => gateway),
      ...vmAllocations(stack, 'address').map(({ value }) => `${value}`),
    ],
  };
}

function* secondIssuer({ awsIssuer, cluster }: Stack): Iterable<Problem> {
  if (awsIssuer && cluster.serviceAccountIssuer) {
    yield { path: 'cluster.serviceAccountIssuer', message: 'is set by awsIssuer; remove one of them' };
  }
}

function* secondCluster(stack: Stack): Iterable<Problem> {
  for (const path of ['clusterStack', 'kubeconfig'] as const) {
    if (stack[path]) yield { path, message: 'names another cluster than the one that this stack creates; remove it' };
  }
}

function* unsupportedPreload({ template }: Stack, { canPreload }: Distribution): Iterable<Problem> {
  if (!canPreload && template.customize?.preload) {
    yield { path: 'template.customize.preload', message: 'is only for distribution eks-distro; remove it' };
  }
}
