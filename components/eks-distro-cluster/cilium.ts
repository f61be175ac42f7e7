import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import merge from 'deepmerge';
import type { Transform } from '../core/transform';
import { chartRepository } from '../mirrors/charts';
import { API_PORT } from '../rollout/kubernetes';
import type { Settings } from './args';

const REPOSITORY = 'https://helm.cilium.io';

type ChartSettings = Pick<Settings, 'vip' | 'cilium' | 'mirrors' | 'release'> & { readonly nodes: readonly unknown[] };

export function ciliumValues({ vip, cilium, nodes }: ChartSettings): Record<string, unknown> {
  const ours = {
    // The default would hand out pod addresses from 10.0.0.0/8, whatever podSubnet says.
    ipam: { mode: 'kubernetes' },
    kubeProxyReplacement: true,
    k8sServiceHost: vip,
    k8sServicePort: API_PORT,
    operator: { replicas: Math.min(nodes.length, 2), rollOutPods: true },
    rollOutCiliumPods: true,
    l2announcements: { enabled: cilium.loadBalancer.length > 0 },
  };
  return merge(ours, cilium.values);
}

export function ciliumRelease(settings: ChartSettings): k8s.helm.v3.ReleaseArgs {
  const { cilium, mirrors, release } = settings;
  return {
    name: 'cilium',
    namespace: 'kube-system',
    chart: 'cilium',
    version: cilium.version ?? (release.minor < 33 ? '1.19.6' : '1.20.0'),
    repositoryOpts: chartRepository(REPOSITORY, mirrors),
    values: ciliumValues(settings),
    timeout: 900,
  };
}

/** The pod network, and its addresses for LoadBalancer Services. */
export function declareCilium(
  name: string,
  settings: Settings,
  options: pulumi.CustomResourceOptions,
  transform?: Transform<k8s.helm.v3.ReleaseArgs>,
): pulumi.Resource[] {
  const { cilium } = settings;
  const args = ciliumRelease(settings);
  const releaseOptions = { ...options };
  transform?.(args, releaseOptions, name);
  const chart = new k8s.helm.v3.Release(name, args, releaseOptions);
  if (cilium.loadBalancer.length === 0) return [chart];

  // Cilium's operator makes these kinds as it starts; the provider retries until they exist.
  const custom = (apiVersion: string, kind: string, spec: object): pulumi.Resource =>
    new k8s.apiextensions.CustomResource(
      name,
      { apiVersion, kind, metadata: { name: 'proxmox-eksd' }, spec },
      pulumi.mergeOptions(options, { dependsOn: chart }),
    );
  return [
    custom('cilium.io/v2', 'CiliumLoadBalancerIPPool', { blocks: cilium.loadBalancer }),
    custom('cilium.io/v2alpha1', 'CiliumL2AnnouncementPolicy', { loadBalancerIPs: true }),
  ];
}
