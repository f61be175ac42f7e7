/** What the rest of the product may know about each Kubernetes distribution without looking into its component. */
export const DISTRIBUTION_TRAITS = {
  'eks-distro': { component: 'EksDistroCluster', releaseKey: 'release', datastore: 'etcd', hasSnapshots: true },
  microk8s: { component: 'MicroK8sCluster', releaseKey: 'channel', datastore: 'dqlite', hasSnapshots: false },
} as const;

export type DistributionTraits = (typeof DISTRIBUTION_TRAITS)[keyof typeof DISTRIBUTION_TRAITS];

/** An EKS Distro release such as 1-36-7, or a MicroK8s channel such as 1.36/stable. */
export interface Release {
  readonly minor: number;
  readonly number: number | 'stable';
}

/** A release whose number is 0 stands for a whole minor version, and is printed without a number. */
export const releaseText = ({ minor, number }: Release): string =>
  number === 'stable' ? `1.${minor}/stable` : `1-${minor}${number ? `-${number}` : ''}`;
