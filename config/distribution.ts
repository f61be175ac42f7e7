// Everything that the config does differently for EKS Distro and MicroK8s is in the table below.
import { z } from 'zod';
import { clusterProblems, CONTROL_PLANE_COUNTS } from '../components/clusters/eks-distro/rules';
import { clusterSchema, type ClusterSettings } from '../components/clusters/eks-distro/settings';
import { MICROK8S_CONTROL_PLANES, microK8sProblems } from '../components/clusters/microk8s/rules';
import { MICROK8S_API_PORT, microK8sSchema, type MicroK8sSettings } from '../components/clusters/microk8s/settings';
import {
  API_PORT,
  type ArtifactContext,
  eksDistroArtifacts,
  microK8sArtifacts,
  microK8sKubeletProblems,
  type NodeKubelet,
  nodeKubeletProblems,
} from '../components/clusters/section';
import type { ClusterRuleContext } from '../components/clusters/shared/rules';
import { type DistributionName, DISTRIBUTIONS as NAMES } from '../components/clusters/shared/settings';
import { oidcAccessSchema } from '../components/workloads/access/settings';
import type { RequiredArtifacts } from '../lib/contracts/artifacts';
import { DISTRIBUTION_TRAITS } from '../lib/contracts/distribution';
import { edit } from '../lib/schema/edit-cost';
import { isMapping, knownKey, normalize } from '../lib/schema/normalize';
import type { Problem } from '../lib/schema/problems';

const DEFAULT_NAME = 'eks-distro';

const choiceSchema = z.object({
  /** The Kubernetes distribution that the nodes run: EKS Distro, or [MicroK8s](microk8s.md). */
  distribution: edit('never', z.enum(NAMES).default(DEFAULT_NAME)),
});

const eksDistroSection = z.object({
  ...choiceSchema.shape,
  ...clusterSchema.shape,
  /** Lets people [log in through an OIDC provider](access.md#log-in-through-oidc), and gives its groups roles. */
  oidc: edit('roll-control-planes', oidcAccessSchema.optional()),
});
const microK8sSection = z.object({ ...choiceSchema.shape, ...microK8sSchema.shape });

/** The `cluster` section in each of its forms. `checkStack` replaces it with the form of the stack's distribution. */
export const clusterSectionSchema = z.union([eksDistroSection, microK8sSection]);

type ClusterSection = z.output<typeof clusterSectionSchema>;

/** The distribution, and the rest of the `cluster` section as that distribution's component takes it. */
export type ClusterChoice =
  | { readonly distribution: 'eks-distro'; readonly cluster: z.input<typeof clusterSchema> }
  | { readonly distribution: 'microk8s'; readonly cluster: z.input<typeof microK8sSchema> };

/** Each method gets a `cluster` section that this distribution's `schema` has parsed. */
export interface Distribution<Settings = ClusterSettings | MicroK8sSettings> {
  readonly name: DistributionName;
  readonly schema: z.ZodObject & z.ZodType<ClusterSection, z.input<typeof clusterSectionSchema>>;
  readonly apiPort: number;
  readonly controlPlaneCounts: readonly number[];
  /** Whether `template.customize.preload` can put its binaries and images into a template. */
  readonly canPreload: boolean;
  /** How to give the cluster addresses for LoadBalancer Services, as the end of a warning. */
  readonly loadBalancerRemedy: string;
  hasLoadBalancer(cluster: Settings): boolean;
  rules(cluster: Settings, context: ClusterRuleContext & { hasS3Secret(this: void): boolean }): Problem[];
  /** Checks a pool's own settings for the kubelet. */
  kubeletRules(cluster: Settings, own: NodeKubelet, context: ClusterRuleContext): Problem[];
  artifacts(cluster: Settings, context: ArtifactContext): Promise<RequiredArtifacts[]>;
}

export const DISTRIBUTIONS: Record<DistributionName, Distribution> = {
  'eks-distro': {
    name: 'eks-distro',
    schema: eksDistroSection,
    apiPort: API_PORT,
    controlPlaneCounts: CONTROL_PLANE_COUNTS,
    canPreload: true,
    loadBalancerRemedy: 'set addons.loadBalancer to a free range',
    hasLoadBalancer: ({ cilium }) => cilium.loadBalancer.length > 0,
    rules: clusterProblems,
    kubeletRules: nodeKubeletProblems,
    artifacts: eksDistroArtifacts,
  } satisfies Distribution<ClusterSettings>,
  microk8s: {
    name: 'microk8s',
    schema: microK8sSection,
    apiPort: MICROK8S_API_PORT,
    controlPlaneCounts: MICROK8S_CONTROL_PLANES,
    canPreload: false,
    loadBalancerRemedy: 'add metallb:FIRST-LAST to cluster.addons',
    hasLoadBalancer: ({ addons }) => addons.some(({ name }) => name === 'metallb'),
    rules: microK8sProblems,
    kubeletRules: microK8sKubeletProblems,
    artifacts: (cluster) => Promise.resolve([microK8sArtifacts(cluster)]),
  } satisfies Distribution<MicroK8sSettings>,
};

/** Finds the distribution of a stack that has not been checked yet, in order to choose the schema for it. */
export function distributionOf(sections: unknown): Distribution {
  const { cluster } = normalize(z.object({ cluster: choiceSchema }), sections);
  const name = cluster?.distribution ?? DEFAULT_NAME;
  if (NAMES.includes(name)) return DISTRIBUTIONS[name];
  // The name is misspelt. The best guess keeps the section's other keys from being reported as well.
  const guess = NAMES.find((other) => knownKey(DISTRIBUTION_TRAITS[other].releaseKey, Object.keys(cluster)));
  return DISTRIBUTIONS[guess ?? DEFAULT_NAME];
}

/** Splits off the keys of a normalized `cluster` section that only another distribution has, as problems. */
export function splitForeignKeys(section: unknown, own: Distribution): { section: unknown; problems: Problem[] } {
  if (!isMapping(section)) return { section, problems: [] };
  const problems: Problem[] = [];
  const kept = Object.entries(section).filter(([key]) => {
    const owner = [own, ...Object.values(DISTRIBUTIONS)].find(({ schema }) => knownKey(key, Object.keys(schema.shape)));
    if (!owner || owner === own) return true;
    const message = `is only for distribution ${owner.name}, and this cluster's is ${own.name}; remove it`;
    problems.push({ path: `cluster.${key}`, message });
    return false;
  });
  return { section: Object.fromEntries(kept), problems };
}
