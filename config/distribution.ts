import { z } from 'zod';
import { clusterProblems, CONTROL_PLANE_COUNTS } from '../components/clusters/eks-distro/rules';
import { clusterSchema } from '../components/clusters/eks-distro/settings';
import { MICROK8S_CONTROL_PLANES, microK8sProblems } from '../components/clusters/microk8s/rules';
import { MICROK8S_API_PORT, microK8sSchema } from '../components/clusters/microk8s/settings';
import { API_PORT } from '../components/clusters/shared/control-plane-client';
import { type ClusterRuleContext, controlPlaneCount } from '../components/clusters/shared/rules';
import { type DistributionName, DISTRIBUTIONS } from '../components/clusters/shared/settings';
import type { Problem } from '../lib/schema/problems';
import { isGiven, sameKey, typedValue } from './typed';

const distribution = z.enum(DISTRIBUTIONS).default('eks-distro');

/** The `cluster` section, by its `distribution`. */
export const CLUSTER_SECTIONS = {
  'eks-distro': z.object({
    /** EKS Distro, or [MicroK8s](microk8s.md). @edit never */
    distribution,
    ...clusterSchema.shape,
  }),
  microk8s: z.object({
    /** EKS Distro, or [MicroK8s](microk8s.md). @edit never */
    distribution,
    ...microK8sSchema.shape,
  }),
};

export type ClusterSection = z.output<(typeof CLUSTER_SECTIONS)[DistributionName]>;

/** The section as it was typed, less `distribution`, which is how its component takes it. */
export type ClusterChoice =
  | { readonly distribution: 'eks-distro'; readonly cluster: z.input<typeof clusterSchema> }
  | { readonly distribution: 'microk8s'; readonly cluster: z.input<typeof microK8sSchema> };

export const API_PORTS: Record<DistributionName, number> = { 'eks-distro': API_PORT, microk8s: MICROK8S_API_PORT };

/** For a misspelt name, the one whose keys the section has, so that they are not all named as problems too. */
export function typedDistribution(section: unknown): DistributionName {
  const typed = typedValue(section, 'distribution');
  if (!isGiven(typed)) return 'eks-distro';
  const named = DISTRIBUTIONS.find((name) => typeof typed === 'string' && sameKey(typed, name));
  return named ?? (typedValue(section, 'channel') ? 'microk8s' : 'eks-distro');
}

/** Splits off the keys that only the other distribution has. */
export function withoutForeignKeys(section: unknown, own: DistributionName): { section: unknown; problems: Problem[] } {
  if (typeof section !== 'object' || !section || Array.isArray(section)) return { section, problems: [] };
  const other = own === 'microk8s' ? 'eks-distro' : 'microk8s';
  const has = (name: DistributionName, typed: string): boolean =>
    Object.keys(CLUSTER_SECTIONS[name].shape).some((key) => sameKey(typed, key));
  const foreign = Object.keys(section).filter((key) => has(other, key) && !has(own, key));
  const message = `is only for distribution ${other}, and this cluster's is ${own}; remove it`;
  return {
    section: Object.fromEntries(Object.entries(section).filter(([key]) => !foreign.includes(key))),
    problems: foreign.map((key) => ({ path: `cluster.${key}`, message })),
  };
}

export const countProblems = (cluster: ClusterSection, controlPlanes: number): Iterable<Problem> =>
  controlPlaneCount('pools', controlPlanes, 'channel' in cluster ? MICROK8S_CONTROL_PLANES : CONTROL_PLANE_COUNTS);

export function sectionProblems(
  cluster: ClusterSection,
  around: ClusterRuleContext,
  hasS3Secret: () => boolean,
): Problem[] {
  return 'channel' in cluster
    ? microK8sProblems(cluster, around)
    : clusterProblems(cluster, { ...around, hasS3Secret });
}
