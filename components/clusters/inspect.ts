// What the command line needs in order to look at a stack's clusters from outside the Pulumi program.
export { nodeArtifacts, releaseArtifacts } from './eks-distro/artifacts';
export { clusterSchema } from './eks-distro/settings';
export { snapshotTakers } from './eks-distro/snapshot-now';
export * from './eks-distro/status';
export { microK8sArtifacts } from './microk8s/artifacts';
export type { ClusterContext } from './shared/context';
export * from './shared/status';
