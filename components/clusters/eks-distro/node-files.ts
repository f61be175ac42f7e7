import type { Passwords } from '../shared/containerd';
import { API_PORT } from '../shared/control-plane-client';
import { type Files, lines } from '../shared/documents';
import { keepalivedConfig } from '../shared/keepalived';
import type { Settings } from './args';
import { containerdFiles } from './containerd';
import { initConfig, kubeletConfig, type Registration } from './kubeadm';
import type { Manifest } from './manifest';
import { routedFiles } from './routed';

const KUBELET_DROP_INS = '/etc/proxmox-eksd/kubelet.d';

/** One word of a systemd command line. */
const unitWord = (text: string): string => JSON.stringify(text).replace(/[%$]/g, '$&$&');

/** Every configuration file of a node, by path. None depends on which other nodes there are. */
export function nodeFiles(settings: Settings, manifest: Manifest, node: Registration, passwords: Passwords): Files {
  return {
    ...containerdFiles(settings, manifest.pauseImage, passwords),
    '/etc/modules-load.d/kubernetes.conf': lines('overlay', 'br_netfilter'),
    '/etc/sysctl.d/90-kubernetes.conf': lines('net.ipv4.ip_forward = 1', 'net.bridge.bridge-nf-call-iptables = 1'),
    // Or a restart of networkd, as on a package upgrade, takes the pod network's routes away.
    '/etc/systemd/networkd.conf.d/90-kubernetes.conf': lines(
      '[Network]',
      'ManageForeignRoutes=no',
      'ManageForeignRoutingPolicyRules=no',
    ),
    '/etc/systemd/system/containerd.service': CONTAINERD_UNIT,
    '/etc/systemd/system/kubelet.service': kubeletUnit(settings, node),
    [`${KUBELET_DROP_INS}/10-stack.conf`]: kubeletConfig(settings),
    ...(settings.cni === 'routed' && routedFiles(settings, node.address)),
    ...(node.controlPlane && {
      '/etc/proxmox-eksd/kubeadm.yaml': initConfig(settings, manifest, node),
      '/etc/keepalived/keepalived.conf': keepalivedConfig(settings, node.address, API_PORT),
    }),
  };
}

const CONTAINERD_UNIT = lines(
  '[Unit]',
  'Description=containerd',
  'After=network.target local-fs.target',
  '[Service]',
  'Type=notify',
  'EnvironmentFile=/etc/containerd/proxy.env',
  'ExecStart=/usr/local/bin/containerd',
  'Delegate=yes',
  'KillMode=process',
  'Restart=always',
  'RestartSec=2',
  'LimitNOFILE=1048576',
  'TasksMax=infinity',
  'OOMScoreAdjust=-999',
  '[Install]',
  'WantedBy=multi-user.target',
);

function kubeletUnit({ kubelet }: Settings, { address }: Registration): string {
  const flags = {
    'bootstrap-kubeconfig': '/etc/kubernetes/bootstrap-kubelet.conf',
    kubeconfig: '/etc/kubernetes/kubelet.conf',
    config: '/var/lib/kubelet/config.yaml',
    'config-dir': KUBELET_DROP_INS,
    // Or the holder of the VIP might report that.
    'node-ip': address,
    ...kubelet.extraArgs,
  };
  const words = Object.entries(flags).map(([name, value]) => unitWord(`--${name}=${value}`));
  return lines(
    '[Unit]',
    'Description=kubelet',
    'Wants=network-online.target containerd.service',
    'After=network-online.target containerd.service',
    'ConditionPathExists=/var/lib/kubelet/config.yaml',
    'StartLimitIntervalSec=0',
    '[Service]',
    'EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env',
    `ExecStart=/usr/local/bin/kubelet $KUBELET_KUBEADM_ARGS ${words.join(' ')}`,
    'Restart=always',
    'RestartSec=2',
    '[Install]',
    'WantedBy=multi-user.target',
  );
}
