// The rules between the add-ons and the other sections.
import type { ClusterRuleContext } from '../../components/clusters/shared/rules';
import { addonRules, NO_ADDRESS_REMEDY } from '../../components/workloads/addons/rules';
import {
  ADDON_KEYS,
  addonOfChart,
  addonsInManifest,
  PRESETS,
  statedServiceType,
} from '../../components/workloads/addons/section';
import { addressesPath, type AddonKey } from '../../components/workloads/addons/settings';
import { rangeProblems } from '../../lib/schema/address-range';
import { isMapping } from '../../lib/schema/normalize';
import type { Problem } from '../../lib/schema/problems';
import { applyRule, applyRules, type Rule, sectionRules } from '../../lib/schema/read';
import { addonsOf, type AnyStack, ciliumRanges, cniOf, hasCilium } from '../addons';
import { installsAddons, untaintedNodes, usesMetalLb } from '../addons';
import type { Distribution } from '../distribution';
import type { Stack } from '../schema';

/** The rules that apply in a workload stack too. */
export const ADDON_RULES: readonly Rule<AnyStack>[] = [
  (stack) => {
    const rules = addonRules(() => ciliumRanges(stack));
    return applyRules(
      sectionRules(({ addons }: AnyStack) => addons, 'addons', rules),
      stack,
    );
  },
  (stack) => Object.keys(stack.operators).flatMap((name) => applyRule(() => repeatingOperator(stack, name), stack)),
  (stack) => Object.keys(stack.charts).flatMap((name) => applyRule(() => repeatingChart(stack, name), stack)),
];

export function addonClusterProblems(stack: Stack, distribution: Distribution, context: ClusterRuleContext): Problem[] {
  const rules: Rule<Stack>[] = [
    () => loadBalancerRanges(stack, context),
    metalLbKeysWithCilium,
    strictArp,
    selfSignedKubelets,
    () => ingressWithoutAddress(stack, distribution),
    ...ADDON_KEYS.map((key) => () => onMicroK8s(stack, key)),
  ];
  return applyRules(rules, stack);
}

function* repeatingOperator(stack: AnyStack, name: string): Iterable<Problem> {
  const settings = stack.operators[name];
  if (!stack.addons || !settings) return;
  const addons = addonsOf(stack);
  const path = `operators.${name}.manifest`;
  for (const found of addonsInManifest(settings)) {
    if (found === 'gatewayApi') {
      const remedy = 'take them out of the manifest, or set addons.ingress.gatewayApi to false';
      const message = `has the Gateway API's CRDs, which addons.ingress installs too; ${remedy}`;
      if (addons.ingress?.gatewayApi) yield { path, message };
    } else if (addons[found]) {
      yield { path, message: installsToo(found) };
    }
  }
}

function* repeatingChart(stack: AnyStack, name: string): Iterable<Problem> {
  const settings = stack.charts[name];
  const found = stack.addons && settings && addonOfChart(name, settings);
  if (found && addonsOf(stack)[found]) yield { path: `charts.${name}`, message: installsToo(found) };
}

const installsToo = (key: AddonKey): string =>
  `installs ${PRESETS[key].chart}, and addons.${key} does the same job; remove one of them`;

function* loadBalancerRanges(stack: Stack, context: ClusterRuleContext): Iterable<Problem> {
  const { addresses = [] } = addonsOf(stack).loadBalancer ?? {};
  // One set of nodes announces all the ranges, so the first range chooses the subnet.
  const [first] = [...ciliumRanges(stack), ...addresses];
  if (!stack.addons || !first) return;
  const subnet = context.furtherSubnets().find((other) => other.contains(first.start)) ?? context.nodeSubnet();
  const inUse = [stack.cluster.vip ?? stack.cluster.endpoint?.host ?? '', ...context.addresses()];
  for (const [index, range] of addresses.entries()) {
    yield* rangeProblems(`addons.${addressesPath(stack.addons)}[${index}]`, range, subnet, () => inUse);
  }
}

function* metalLbKeysWithCilium(stack: Stack): Iterable<Problem> {
  const { version, values = {}, nodes = [] } = addonsOf(stack).loadBalancer ?? {};
  const isSet = { version, values: Object.keys(values).length, nodes: nodes.length };
  for (const [key] of Object.entries(isSet).filter(([, given]) => given && hasCilium(stack))) {
    const message = 'is for MetalLB, but Cilium announces the addresses of this cluster; remove it';
    yield { path: `addons.loadBalancer.${key}`, message };
  }
}

/** In IPVS mode every node holds every Service's address, and would answer ARP requests for it. */
function* strictArp(stack: Stack): Iterable<Problem> {
  if (!usesMetalLb(stack) || !('kubeProxy' in stack.cluster)) return;
  const { mode, ipvs } = stack.cluster.kubeProxy.config;
  if (mode === 'ipvs' && !(isMapping(ipvs) && ipvs.strictARP === true)) {
    const message = "must be true with addons.loadBalancer, or every node answers for MetalLB's addresses; set it";
    yield { path: 'cluster.kubeProxy.config.ipvs.strictARP', message };
  }
}

function* selfSignedKubelets(stack: Stack): Iterable<Problem> {
  const { cluster } = stack;
  if (addonsOf(stack).metrics && 'kubeletServingCertificates' in cluster && !cluster.kubeletServingCertificates) {
    const message = "is false, but addons.metrics verifies the kubelets' certificates; remove one of them";
    yield { path: 'cluster.kubeletServingCertificates', message };
  }
}

function* ingressWithoutAddress(stack: Stack, distribution: Distribution): Iterable<Problem> {
  const addons = addonsOf(stack);
  if (!addons.ingress || statedServiceType(addons.ingress) !== undefined) return;
  if (addons.loadBalancer || distribution.hasLoadBalancer(stack.cluster)) return;
  yield { path: 'addons.ingress', message: `needs an address, and this stack gives out none; ${NO_ADDRESS_REMEDY}` };
}

const MICROK8S_ADDONS: Record<AddonKey, string> = {
  metrics: 'metrics-server',
  loadBalancer: 'metallb',
  ingress: 'ingress',
  certManager: 'cert-manager',
};

function* onMicroK8s(stack: Stack, key: AddonKey): Iterable<Problem> {
  if (!addonsOf(stack)[key] || !('addons' in stack.cluster)) return;
  const [path, own] = [`addons.${key}`, MICROK8S_ADDONS[key]];
  if (key === 'metrics') {
    const cause = "needs kubelet certificates from the cluster's CA, which this stack sets up only for eks-distro";
    yield { path, message: `${cause}; remove it, and list ${own} in cluster.addons` };
  } else if (stack.cluster.addons.some(({ name }) => name === own)) {
    yield { path, message: `does the same job as ${own} in cluster.addons; remove one of them` };
  }
}

export const addonWarnings = (stack: Stack): Problem[] => applyRules([closedPorts, latePodNetwork, noRoom], stack);

function* noRoom(stack: Stack): Iterable<Problem> {
  const addons = addonsOf(stack);
  const intolerant = ADDON_KEYS.filter(
    (key) => addons[key] && !JSON.stringify(addons[key].values).includes('tolerations'),
  );
  if (intolerant.length === 0 || untaintedNodes(stack).length > 0) return;
  const message =
    'has no node to run on, since all are tainted. Add a worker without taints, or tolerations to its values';
  yield* intolerant.map((key) => ({ path: `addons.${key}`, message }));
}

function* latePodNetwork(stack: Stack): Iterable<Problem> {
  const charts = Object.values(stack.charts);
  if (cniOf(stack) !== 'none' || !installsAddons(stack)) return;
  if (charts.length === 0 || charts.some(({ first }) => first)) return;
  const message =
    'wait for the add-ons, which wait for a pod network. If one of the charts is that, give it first: true';
  yield { path: 'charts', message };
}

/** The node firewall sees the traffic to MetalLB's addresses, and drops it unless its port is open. */
function* closedPorts(stack: Stack): Iterable<Problem> {
  if (!stack.firewall || !usesMetalLb(stack)) return;
  const { ingress } = addonsOf(stack);
  const open = stack.firewall.open.flatMap(({ ports }) => ports);
  const isOpen = (port: number): boolean =>
    open.some(({ protocol, first, last }) => protocol === 'tcp' && first <= port && port <= last);
  if (ingress ? [80, 443].some(isOpen) : open.length > 0) return;
  const services = ingress ? 'the ingress' : 'a LoadBalancer Service';
  yield {
    path: 'firewall.open',
    message: `lets no client reach ${services}. List its ports, as in { ports: [80, 443], from: 0.0.0.0/0 }`,
  };
}
