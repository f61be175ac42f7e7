import type { Problem } from '../../../lib/schema/problems';
import { toYaml } from '../shared/documents';
import { kubeletOptions } from '../shared/flags/kubelet';
import { Gates } from '../shared/flags/names';
import type { ClusterSettings } from './settings';

/** The kubelet merges these files over kubeadm's configuration, in the order of their names. */
export const KUBELET_DROP_INS = '/etc/proxmox-eksd/kubelet.d';

/** Returns a drop-in file. Unlike kubeadm's cluster-wide config, it changes on each node only in that node's turn. */
export const kubeletDropIn = (config: ClusterSettings['kubelet']['config']): string =>
  toYaml({ ...config, apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration' });

/** Refuses the kubelet's settings with which it would not serve a certificate from the cluster's CA. */
export function* servingCertificateProblems(cluster: ClusterSettings): Iterable<Problem> {
  if (!cluster.kubeletServingCertificates) return;
  const options = kubeletOptions(cluster.kubelet, { minor: cluster.release.minor, distribution: 'eks-distro' });
  const conflicts = [
    ...['serverTLSBootstrap', 'enableServer'].filter((name) => options.isGiven(name) && !options.isOn(name)),
    ...['tlsCertFile', 'tlsPrivateKeyFile'].filter((name) => options.text(name)),
    ...(new Gates(options, 'featureGates').isOff('RotateKubeletServerCertificate') ? ['featureGates'] : []),
  ];
  const cause = "keeps the kubelet from serving a certificate of the cluster's CA";
  for (const name of conflicts) {
    const what = name === 'featureGates' ? 'turns RotateKubeletServerCertificate off, which ' : '';
    yield options.problem(name, `${what}${cause}; remove it, or set kubeletServingCertificates to false`);
  }
}
