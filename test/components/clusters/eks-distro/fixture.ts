import { parseAllDocuments } from 'yaml';
import { nodeFiles } from '../../../../components/clusters/eks-distro/node-files';
import { clusterSettings, plainNode } from '../../../support/stack';

const image = (name: string, version: string) => ({
  repository: `public.ecr.aws/eks-distro/${name}`,
  tag: `${version}-eks-1-36-7`,
});
export const manifest: any = {
  kubernetes: image('kubernetes', 'v1.36.2'),
  etcd: image('etcd-io', 'v3.6.12'),
  coredns: image('coredns', 'v1.14.3'),
  pauseImage: 'public.ecr.aws/eks-distro/kubernetes/pause:v1.36.2-eks-1-36-7',
};

export const NO_PASSWORDS = { registries: {}, proxy: '' };

export const dualStackNodes = () => [
  plainNode('cp', 101, 'control-plane', { ipv6Address: '2001:db8:30::101', ipv6Subnet: '2001:db8:30::/64' }),
  plainNode('worker', 111, 'worker', { ipv6Address: '2001:db8:30::111', ipv6Subnet: '2001:db8:30::/64' }),
];

/** The files of the first control plane, and the documents of its kubeadm configuration. */
export function controlPlaneFiles(more = {}) {
  const settings = clusterSettings(more);
  const files = nodeFiles(settings, manifest, { ...settings.nodes[0], controlPlane: true }, NO_PASSWORDS);
  const [init, cluster] = parseAllDocuments(files['/etc/proxmox-eksd/kubeadm.yaml']).map((document) => document.toJS());
  return { settings, files, init, cluster };
}
