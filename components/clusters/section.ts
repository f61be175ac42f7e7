// What config/ needs of the clusters beside their settings and rules. Nothing here loads a Pulumi provider's SDK.
import type { RequiredArtifacts } from '../../lib/contracts/artifacts';
import type { Source } from '../../lib/mirrors/download';
import type { SavedStack } from '../../lib/pulumi/saved-stack';
import type * as EksDistroArtifacts from './eks-distro/artifacts';
import type { ClusterSettings } from './eks-distro/settings';

export { nodeKubeletProblems } from './eks-distro/kubelet-rules';
export { oidcProxyProblems } from './eks-distro/oidc';
export { microK8sArtifacts } from './microk8s/artifacts';
export { microK8sKubeletProblems } from './microk8s/kubelet-rules';
export { API_PORT } from './shared/control-plane-client';
export { kubeletOptions } from './shared/flags/kubelet';
export { capacityProblems } from './shared/flags/kubelet-capacity';
export { mergeKubelet, type NodeKubelet } from './shared/node-kubelet';
export { nodeLabels, nodeTaints } from './shared/node-metadata';

export interface ArtifactContext {
  readonly nodes: readonly unknown[];
  readonly source: Source;
  readonly saved: SavedStack;
}

export async function eksDistroArtifacts(
  settings: ClusterSettings,
  { nodes, source, saved }: ArtifactContext,
): Promise<RequiredArtifacts[]> {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- Cilium's code loads the Kubernetes provider's SDK.
  const { nodeArtifacts, releaseArtifacts } = require('./eks-distro/artifacts') as typeof EksDistroArtifacts;
  return [await releaseArtifacts(settings, source, saved), nodeArtifacts(settings, nodes, saved)];
}
