import { taintsOf } from '../../../lib/schema/kubernetes';
import { timeoutFactorOf } from '../shared/context';
import { API_PORT } from '../shared/control-plane-client';
import { base64, toYaml } from '../shared/documents';
import type { Manifest } from './manifest';
import type { ClusterSettings } from './settings';

const apiVersion = 'kubeadm.k8s.io/v1beta4';
const DEFAULT_ISSUER = 'https://kubernetes.default.svc.cluster.local';
export const DISCOVERY_FILE = '/etc/proxmox-eksd/discovery.conf';

export interface Registration {
  readonly name: string;
  readonly address: string;
  readonly controlPlane: boolean;
  readonly taints?: readonly string[];
}

const flags = (...sets: Record<string, string>[]): { name: string; value: string }[] =>
  sets.flatMap((set) => Object.entries(set).map(([name, value]) => ({ name, value })));

function nodeRegistration(settings: ClusterSettings, { name, taints }: Registration): object {
  const { ignorePreflightErrors } = settings;
  return { name, criSocket: 'unix:///run/containerd/containerd.sock', taints: taintsOf(taints), ignorePreflightErrors };
}

// These are kubeadm's defaults.
const TIMEOUT_MINUTES = {
  controlPlaneComponentHealthCheck: 4,
  kubeletHealthCheck: 4,
  kubernetesAPICall: 1,
  etcdAPICall: 2,
  tlsBootstrap: 5,
  discovery: 5,
};

function timeouts({ rollout }: ClusterSettings): object | undefined {
  const factor = timeoutFactorOf(rollout.healthTimeout);
  if (factor === 1) return undefined;
  return Object.fromEntries(Object.entries(TIMEOUT_MINUTES).map(([name, minutes]) => [name, `${minutes * factor}m`]));
}

const localAPIEndpoint = ({ address }: Registration): object => ({ advertiseAddress: address, bindPort: API_PORT });

function clusterConfiguration(settings: ClusterSettings, { kubernetes, etcd, coredns }: Manifest): object {
  const { serviceAccountIssuer: issuer, cni } = settings;
  // The first issuer signs new tokens, and the second keeps existing tokens valid. Some versions of kubeadm sort the
  // flags. So the second flag is spelt with underscores, which sort later and which the API server reads as dashes.
  const issuers: Record<string, string> = issuer
    ? { 'service-account-issuer': issuer, service_account_issuer: DEFAULT_ISSUER }
    : {};
  const encryption = { 'encryption-provider-config': '/etc/kubernetes/pki/encryption.yaml' };
  const fixedPodCidrs: Record<string, string> = cni === 'routed' ? { 'allocate-node-cidrs': 'false' } : {};
  return {
    apiVersion,
    kind: 'ClusterConfiguration',
    clusterName: settings.name,
    kubernetesVersion: kubernetes.tag,
    imageRepository: kubernetes.repository,
    controlPlaneEndpoint: `${settings.vip}:${API_PORT}`,
    encryptionAlgorithm: 'ECDSA-P256',
    networking: { podSubnet: settings.podSubnet.toString(), serviceSubnet: settings.serviceSubnet.toString() },
    dns: { imageRepository: coredns.repository, imageTag: coredns.tag },
    proxy: { disabled: cni === 'cilium' },
    etcd: {
      local: { imageRepository: etcd.repository, imageTag: etcd.tag, extraArgs: flags(settings.etcd.extraArgs) },
    },
    apiServer: {
      certSANs: ['127.0.0.1', 'localhost', ...settings.extraSans],
      extraArgs: flags(encryption, issuers, settings.apiServer.extraArgs),
    },
    controllerManager: { extraArgs: flags(fixedPodCidrs, settings.controllerManager.extraArgs) },
    scheduler: { extraArgs: flags(settings.scheduler.extraArgs) },
  };
}

/** The last release of each minor version whose kubeadm sorts a repeated flag by its values. */
const LAST_SORTING_RELEASE: Partial<Record<number, number>> = { 32: 34, 33: 24, 34: 15, 35: 6 };

/** True if kubeadm would sort the default issuer first, and so make it sign, were both flags spelt with dashes. */
export function sortsIssuerLast({ release, serviceAccountIssuer = '' }: ClusterSettings): boolean {
  return serviceAccountIssuer > DEFAULT_ISSUER && release.number <= (LAST_SORTING_RELEASE[release.minor] ?? 0);
}

/** Returns the config for `kubeadm init` and its phases. Every control plane has one. */
export function initConfig(settings: ClusterSettings, manifest: Manifest, node: Registration): string {
  const init = {
    apiVersion,
    kind: 'InitConfiguration',
    // kubeadm always creates a token, and by default it would be valid for a day.
    bootstrapTokens: [{ ttl: '1m' }],
    localAPIEndpoint: localAPIEndpoint(node),
    nodeRegistration: nodeRegistration(settings, node),
    timeouts: timeouts(settings),
  };
  const proxy = {
    ...settings.kubeProxy.config,
    apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
    kind: 'KubeProxyConfiguration',
  };
  return toYaml(init, clusterConfiguration(settings, manifest), proxy);
}

export function joinConfig(settings: ClusterSettings, node: Registration, token: string): string {
  return toYaml({
    apiVersion,
    kind: 'JoinConfiguration',
    // Discovery by token would have to wait until a controller has signed cluster-info with that token.
    discovery: { file: { kubeConfigPath: DISCOVERY_FILE }, tlsBootstrapToken: token },
    nodeRegistration: nodeRegistration(settings, node),
    timeouts: timeouts(settings),
    controlPlane: node.controlPlane ? { localAPIEndpoint: localAPIEndpoint(node) } : undefined,
  });
}

/** Returns a drop-in file. Unlike kubeadm's cluster-wide config, it changes on each node only in that node's turn. */
export function kubeletConfig({ kubelet }: ClusterSettings): string {
  return toYaml({ ...kubelet.config, apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration' });
}

export function discoveryConfig(settings: ClusterSettings, ca: string): string {
  const cluster = { server: `https://${settings.vip}:${API_PORT}`, 'certificate-authority-data': base64(ca) };
  return toYaml({ apiVersion: 'v1', kind: 'Config', clusters: [{ name: '', cluster }] });
}
