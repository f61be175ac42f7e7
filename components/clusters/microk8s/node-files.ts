import { isAddress } from '../../../lib/net';
import { quote } from '../../../lib/ssh/script';
import { type CheckedNode, isControlPlane } from '../shared/args';
import { readClusterFiles } from '../shared/cluster-files';
import { logins, type Passwords, proxyEnvironment } from '../shared/containerd';
import { type Files, lines, toYaml } from '../shared/documents';
import { commandLineOf, extraArgsOf } from '../shared/extra-args';
import { FILES_FOLDER } from '../shared/flags';
import { keepalivedFiles } from '../shared/keepalived';
import { certificateNames } from '../shared/settings';
import type { Settings } from './args';
import { MICROK8S_API_PORT } from './settings';

const DATA = '/var/snap/microk8s/current';
export const ENCRYPTION_FILE = `${DATA}/args/encryption.yaml`;
const DEFAULT_ISSUER = 'https://kubernetes.default.svc';
// MicroK8s numbers its own subject alternative names from 1, so ours start well above them.
const FIRST_SAN = 100;
const RENEW_BEFORE_SECONDS = 120 * 24 * 3600;

export const dnsAddress = ({ serviceSubnet }: Settings): string => serviceSubnet.addressAt(10);

/**
 * Returns the launch configuration, with the settings that must apply from the snap's first start. The snap's default
 * one would enable `dns` before the cluster has its CA.
 */
export const launchFile = ({ podSubnet, serviceSubnet }: Settings): string =>
  toYaml({
    version: '0.2.0',
    extraCNIEnv: { IPv4_CLUSTER_CIDR: podSubnet.toString(), IPv4_SERVICE_CIDR: serviceSubnet.toString() },
    extraKubeAPIServerArgs: { '--authorization-mode': 'RBAC,Node' },
  });

/**
 * Returns the lines that the stack adds to MicroK8s's own files, by path under its data folder. None depends on the
 * other nodes, so adding a node changes no file.
 */
export function nodeBlocks(settings: Settings, node: CheckedNode, passwords: Passwords): Files {
  const dns = { 'cluster-dns': dnsAddress(settings), 'cluster-domain': 'cluster.local' };
  const blocks = {
    // Without node-ip, the node that holds the VIP might report the VIP as its own address.
    'args/kubelet': commandLineOf({ 'node-ip': node.address }, dns, settings.kubelet.extraArgs),
    'args/containerd-template.toml': logins(settings.mirrors, passwords),
    'args/containerd-env': proxyEnvironment(settings, passwords).map((line) => `export ${quote(line)}`),
    ...(isControlPlane(node) && controlPlaneBlocks(settings, node)),
  };
  return Object.fromEntries(Object.entries(blocks).map(([path, block]) => [path, block.join('\n')]));
}

function controlPlaneBlocks(settings: Settings, { address }: CheckedNode): Record<string, string[]> {
  const { serviceAccountIssuer: issuer, vip, serviceSubnet } = settings;
  // The first issuer signs new tokens, and the second keeps existing tokens valid.
  const issuers = issuer ? [issuer, DEFAULT_ISSUER].map((name) => ({ 'service-account-issuer': name })) : [];
  // Without advertise-address, MicroK8s treats the VIP's arrival as a change of address, and restarts every container.
  const managed = { 'advertise-address': address, 'encryption-provider-config': ENCRYPTION_FILE };
  const sans = [...(vip ? [vip] : []), serviceSubnet.addressAt(1), 'localhost', ...certificateNames(settings)];
  return {
    'args/kube-apiserver': commandLineOf(managed, ...issuers, extraArgsOf(settings, 'apiServer')),
    'args/kube-controller-manager': commandLineOf(extraArgsOf(settings, 'controllerManager')),
    'args/kube-scheduler': commandLineOf(extraArgsOf(settings, 'scheduler')),
    'certs/csr.conf.template': [
      '[ alt_names ]',
      ...sans.map((san, i) => `${isAddress(san) ? 'IP' : 'DNS'}.${FIRST_SAN + i} = ${san}`),
    ],
  };
}

/**
 * Returns `cluster.files`, keepalived's config, and a timer that renews two certificates. Those certificates last a
 * year, and MicroK8s stops renewing them once the node is part of a cluster.
 */
export const controlPlaneFiles = (settings: Settings, { address }: CheckedNode): Files => ({
  ...Object.fromEntries(
    Object.entries(readClusterFiles(settings)).map(([name, text]) => [`${FILES_FOLDER}/${name}`, text]),
  ),
  ...keepalivedFiles(settings, address, MICROK8S_API_PORT),
  '/etc/systemd/system/proxmox-eksd-renew-certificates.service': lines(
    '[Service]',
    'Type=oneshot',
    'User=root',
    `ExecCondition=/bin/sh -c '! openssl x509 -checkend ${RENEW_BEFORE_SECONDS} -in ${DATA}/certs/front-proxy-client.crt'`,
    ...['server.crt', 'front-proxy-client.crt'].map(
      (name) => `ExecStart=/usr/bin/flock /var/lib/proxmox-eksd/lock /snap/bin/microk8s refresh-certs --cert ${name}`,
    ),
  ),
  '/etc/systemd/system/proxmox-eksd-renew-certificates.timer': lines(
    '[Timer]',
    'OnCalendar=daily',
    'RandomizedDelaySec=23h',
    'Persistent=true',
    '[Install]',
    'WantedBy=timers.target',
  ),
});
