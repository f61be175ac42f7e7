import { toYaml } from '../shared/documents';
import type { ClusterSettings } from './settings';

/** The kubelet merges these files over kubeadm's configuration, in the order of their names. */
export const KUBELET_DROP_INS = '/etc/proxmox-eksd/kubelet.d';

/** Returns a drop-in file. Unlike kubeadm's cluster-wide config, it changes on each node only in that node's turn. */
export const kubeletDropIn = (config: ClusterSettings['kubelet']['config']): string =>
  toYaml({ ...config, apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration' });
