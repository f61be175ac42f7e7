import type { Problem } from '../../../lib/schema/problems';
import { mergedKubeletProblems, type NodeKubelet } from '../shared/node-kubelet';
import type { ClusterRuleContext } from '../shared/rules';
import { microK8sProblems } from './rules';
import type { MicroK8sSettings } from './settings';

/** Checks a node's own kubelet settings. Each problem's path starts with `kubelet`. */
export function microK8sKubeletProblems(
  cluster: MicroK8sSettings,
  own: NodeKubelet,
  context: ClusterRuleContext,
): Problem[] {
  const message = "is only for distribution eks-distro, and this cluster's is microk8s; use flags in kubelet.extraArgs";
  return [
    ...(Object.keys(own.config).length > 0 ? [{ path: 'kubelet.config', message }] : []),
    ...mergedKubeletProblems(cluster, own, (settings) => microK8sProblems(settings, context)),
  ];
}
