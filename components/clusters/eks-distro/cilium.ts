import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import type { KubernetesCluster } from '../../../lib/contracts/cluster';
import type { ClusterNode } from '../../../lib/contracts/node';
import type { TypeMeta } from '../../../lib/kubernetes/objects';
import { reserveNames } from '../../../lib/kubernetes/reserve';
import { servedKinds } from '../../../lib/kubernetes/served-kinds';
import { chartRepository } from '../../../lib/mirrors/download';
import { Subnet } from '../../../lib/net';
import { mergeValues } from '../../../lib/pulumi/merge-values';
import { Step } from '../../../lib/pulumi/step';
import type { Transform } from '../../../lib/pulumi/transform';
import { taintsOf } from '../../../lib/schema/kubernetes';
import { internalEndpoint } from '../shared/api-address';
import { API_PORT } from '../shared/control-plane-client';
import { furtherSubnets, ipv6RangesOf } from '../shared/networks';
import type { Settings } from './args';

const REPOSITORY = 'https://helm.cilium.io';
const INSTALL_SECONDS = 900;
const ADDRESS_POOL = { apiVersion: 'cilium.io/v2', kind: 'CiliumLoadBalancerIPPool' };
const ANNOUNCEMENT_POLICY = { apiVersion: 'cilium.io/v2alpha1', kind: 'CiliumL2AnnouncementPolicy' };

// The chart's default tolerations for the operator. A list in our values replaces them, so it must repeat them.
const TOLERATED = [
  'node-role.kubernetes.io/control-plane',
  'node-role.kubernetes.io/master',
  'node.kubernetes.io/not-ready',
  'node.cloudprovider.kubernetes.io/uninitialized',
];

type ChartNode = Pick<ClusterNode, 'taints' | 'ipv6Address'>;

type ChartSettings = Pick<Settings, 'vip' | 'endpoint' | 'ipv6' | 'cilium' | 'mirrors'> & {
  readonly nodes: readonly ChartNode[];
};

/**
 * Each operator replica needs its own node. A replica that stayed Pending would block the operator's later rollouts.
 */
function operatorPlacement(nodes: readonly ChartNode[]): object {
  const usable = nodes.filter(({ taints }) =>
    taintsOf(taints).every(({ key, effect }) => effect === 'PreferNoSchedule' || TOLERATED.includes(key)),
  );
  if (usable.length > 0) return { replicas: Math.min(usable.length, 2) };
  // Every node is tainted. The pod network needs an operator, so let one run on the first control plane.
  const keys = [...TOLERATED, ...taintsOf(nodes[0]?.taints).map(({ key }) => key)];
  return { replicas: 1, tolerations: keys.map((key) => ({ key, operator: 'Exists' })) };
}

export function ciliumValues(settings: ChartSettings): Record<string, unknown> {
  const { cilium, nodes } = settings;
  const api = internalEndpoint(settings, API_PORT);
  const ours = {
    // The chart's default would assign pod addresses from 10.0.0.0/8, and ignore podSubnet.
    ipam: { mode: 'kubernetes' },
    kubeProxyReplacement: true,
    k8sServiceHost: api.host,
    k8sServicePort: api.port,
    ...(ipv6RangesOf(settings) && { ipv6: { enabled: true }, k8s: { requireIPv6PodCIDR: true } }),
    operator: { ...operatorPlacement(nodes), rollOutPods: true },
    rollOutCiliumPods: true,
    l2announcements: { enabled: cilium.loadBalancer.length > 0 },
    // Envoy and Hubble read their settings only when they start.
    ...('envoy' in cilium.values && { envoy: { rollOutPods: true } }),
    ...('hubble' in cilium.values && { hubble: { relay: { rollOutPods: true }, ui: { rollOutPods: true } } }),
  };
  return mergeValues(ours, cilium.values);
}

export function ciliumRelease(settings: ChartSettings, version: pulumi.Input<string>): k8s.helm.v3.ReleaseArgs {
  return {
    name: 'cilium',
    namespace: 'kube-system',
    chart: 'cilium',
    version,
    repositoryOpts: chartRepository(REPOSITORY, settings.mirrors),
    values: ciliumValues(settings),
    timeout: INSTALL_SECONDS,
  };
}

/** ARP reaches only one subnet, so a node on another must never be the one that announces an address. */
export function announcers(settings: Settings): object | undefined {
  const further = furtherSubnets(settings).flatMap((text) => Subnet.parse(text) ?? []);
  if (further.length === 0) return undefined;
  const subnetOf = (address: string): Subnet | undefined => further.find((subnet) => subnet.contains(address));
  const wanted = subnetOf(settings.cilium.loadBalancer[0]?.start as string);
  const values = settings.nodes.filter(({ address }) => subnetOf(address) === wanted).map(({ name }) => name);
  return { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values }] };
}

/** Installs Cilium, and its address pool for LoadBalancer Services. */
export function declareCilium(
  name: string,
  settings: Settings,
  version: pulumi.Input<string>,
  cluster: KubernetesCluster,
  clusterOptions: pulumi.CustomResourceOptions,
  transform?: Transform<k8s.helm.v3.ReleaseArgs>,
): pulumi.Resource[] {
  const { cilium, rollout } = settings;
  for (const pods of [settings.podSubnet, ipv6RangesOf(settings)?.podSubnet ?? []].flat()) {
    for (const node of settings.nodes) node.admitPodTraffic?.(pods.toString());
  }
  const options = reserveNames(name, cluster, clusterOptions);
  const args = ciliumRelease(settings, version);
  const releaseOptions = { ...options };
  transform?.(args, releaseOptions, name);
  const chart = new k8s.helm.v3.Release(name, args, releaseOptions);
  if (cilium.loadBalancer.length === 0) return [chart];

  // Cilium's operator creates the CRDs as it starts, and in a small cluster Helm waits for none of the chart's pods.
  const awaited = {
    kubeconfig: cluster.kubeconfig,
    seconds: Math.max(INSTALL_SECONDS, rollout.healthTimeout),
    kinds: [ADDRESS_POOL, ANNOUNCEMENT_POLICY],
    creator: 'Deployment kube-system/cilium-operator',
  };
  const crds = new Step(servedKinds, name, awaited, { parent: options.parent, dependsOn: chart });
  const custom = ({ apiVersion, kind }: TypeMeta, spec: object): pulumi.Resource =>
    new k8s.apiextensions.CustomResource(
      name,
      { apiVersion, kind, metadata: { name: 'proxmox-eksd' }, spec },
      pulumi.mergeOptions(options, { dependsOn: [chart, crds] }),
    );
  return [
    custom(ADDRESS_POOL, { blocks: cilium.loadBalancer }),
    custom(ANNOUNCEMENT_POLICY, { loadBalancerIPs: true, nodeSelector: announcers(settings) }),
  ];
}
