import { taintsOf } from '../../../lib/schema/kubernetes';
import { hostAndPort, internalEndpoint, urlOf } from '../shared/api-address';
import { timeoutFactorOf } from '../shared/context';
import { API_PORT } from '../shared/control-plane-client';
import { base64, toYaml } from '../shared/documents';
import { extraArgsOf, listFlags } from '../shared/extra-args';
import type { Flags, Program } from '../shared/flags';
import { ipv6RangesOf } from '../shared/networks';
import { certificateNames } from '../shared/settings';
import type { Settings } from './args';
import { featureFlags } from './control-plane-features';
import type { Manifest } from './manifest';
import { kubeProxyConfig } from './metrics';
import { DEFAULT_ISSUER, oidcEnvironment } from './oidc';
import type { ClusterSettings } from './settings';
import { patchesOf, volumesOf } from './static-pods';

const apiVersion = 'kubeadm.k8s.io/v1beta4';
export const DISCOVERY_FILE = '/etc/proxmox-eksd/discovery.conf';

export interface Registration {
  readonly name: string;
  readonly address: string;
  readonly ipv6Address?: string;
  readonly controlPlane: boolean;
  readonly taints?: readonly string[];
}

function component(settings: ClusterSettings, program: Exclude<Program, 'etcd' | 'kubelet'>, ...ours: Flags[]): object {
  const volumes = volumesOf(settings, program);
  const extraArgs = listFlags(...ours, featureFlags(settings, program), extraArgsOf(settings, program));
  return { extraArgs, extraVolumes: volumes.length > 0 ? volumes : undefined };
}

function networking(settings: Settings): object {
  const ipv6 = ipv6RangesOf(settings);
  // The first range decides the family of a Service that asks for only one.
  const both = (key: 'podSubnet' | 'serviceSubnet'): string => [settings[key], ...(ipv6 ? [ipv6[key]] : [])].join(',');
  return { podSubnet: both('podSubnet'), serviceSubnet: both('serviceSubnet') };
}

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

function clusterConfiguration(settings: Settings, { kubernetes, etcd, coredns }: Manifest): object {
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
    controlPlaneEndpoint: hostAndPort(internalEndpoint(settings, API_PORT)),
    encryptionAlgorithm: 'ECDSA-P256',
    networking: networking(settings),
    dns: { imageRepository: coredns.repository, imageTag: coredns.tag },
    proxy: { disabled: cni === 'cilium' },
    etcd: {
      local: {
        imageRepository: etcd.repository,
        imageTag: etcd.tag,
        extraArgs: listFlags(extraArgsOf(settings, 'etcd')),
      },
    },
    apiServer: {
      certSANs: ['127.0.0.1', 'localhost', ...certificateNames(settings)],
      ...component(settings, 'apiServer', encryption, issuers),
      extraEnvs: settings.oidc && oidcEnvironment(settings.oidc, settings.mirrors),
    },
    controllerManager: component(settings, 'controllerManager', fixedPodCidrs),
    scheduler: component(settings, 'scheduler'),
  };
}

/** The last release of each minor version whose kubeadm sorts a repeated flag by its values. */
const LAST_SORTING_RELEASE: Partial<Record<number, number>> = { 32: 34, 33: 24, 34: 15, 35: 6 };

/** True if kubeadm would sort the default issuer first, and so make it sign, were both flags spelt with dashes. */
export function sortsIssuerLast({ release, serviceAccountIssuer = '' }: ClusterSettings): boolean {
  return serviceAccountIssuer > DEFAULT_ISSUER && release.number <= (LAST_SORTING_RELEASE[release.minor] ?? 0);
}

/** Returns the config for `kubeadm init` and its phases. Every control plane has one. */
export function initConfig(settings: Settings, manifest: Manifest, node: Registration): string {
  const init = {
    apiVersion,
    kind: 'InitConfiguration',
    // kubeadm always creates a token, and by default it would be valid for a day.
    bootstrapTokens: [{ ttl: '1m' }],
    localAPIEndpoint: localAPIEndpoint(node),
    nodeRegistration: nodeRegistration(settings, node),
    timeouts: timeouts(settings),
    patches: patchesOf(settings, node),
  };
  const proxy = {
    ...kubeProxyConfig(settings),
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
    ...(node.controlPlane && {
      controlPlane: { localAPIEndpoint: localAPIEndpoint(node) },
      patches: patchesOf(settings, node),
    }),
  });
}

/** Returns the kubeconfig with which a joining node finds the cluster. It logs in, since anonymous calls may be off. */
export function discoveryConfig(settings: ClusterSettings, ca: string, token: string): string {
  const cluster = { server: urlOf(internalEndpoint(settings, API_PORT)), 'certificate-authority-data': base64(ca) };
  return toYaml({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'kubernetes', cluster }],
    users: [{ name: 'joining', user: { token } }],
    contexts: [{ name: 'joining', context: { cluster: 'kubernetes', user: 'joining' } }],
    'current-context': 'joining',
  });
}
