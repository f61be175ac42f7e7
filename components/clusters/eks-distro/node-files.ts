import { CRI, hostsFiles, logins, type Passwords, proxyEnvironment, toml } from '../shared/containerd';
import { API_PORT } from '../shared/control-plane-client';
import type { Files } from '../shared/documents';
import { lines } from '../shared/documents';
import { commandLineOf, refusesAnonymous } from '../shared/extra-args';
import { keepalivedFiles } from '../shared/keepalived';
import type { Settings } from './args';
import { initConfig, type Registration } from './kubeadm';
import { KUBELET_DROP_INS, kubeletDropIn } from './kubelet-config';
import type { Manifest } from './manifest';
import { routedFiles } from './routed';
import { staticPodFiles } from './static-pods';

const MIRRORS_FOLDER = '/etc/containerd/mirrors.d';

export function containerdFiles(settings: Settings, pauseImage: string, passwords: Passwords): Files {
  const hosts = Object.entries(hostsFiles(settings.mirrors, passwords)).map(
    ([name, text]) => [`${MIRRORS_FOLDER}/${name}/hosts.toml`, text] as const,
  );
  const proxy = proxyEnvironment(settings, passwords).map((line) => `${line}\n`);
  return {
    '/etc/containerd/config.toml': config(settings, pauseImage, passwords),
    '/etc/containerd/proxy.env': proxy.join(''),
    ...Object.fromEntries(hosts),
  };
}

/** Returns config.toml in format version 2, which both containerd 1.7 and 2.x read. */
function config({ containerd, mirrors }: Settings, pauseImage: string, passwords: Passwords): string {
  return [
    'version = 2',
    `[${CRI}]`,
    ...Object.entries({ ...containerd.cri, sandbox_image: pauseImage }).map(
      ([key, value]) => `${key} = ${toml(value)}`,
    ),
    `[${CRI}.cni]`,
    'bin_dir = "/opt/cni/bin"',
    `[${CRI}.containerd.runtimes.runc]`,
    'runtime_type = "io.containerd.runc.v2"',
    `[${CRI}.containerd.runtimes.runc.options]`,
    'SystemdCgroup = true',
    `[${CRI}.registry]`,
    `config_path = ${toml(MIRRORS_FOLDER)}`,
    ...logins(mirrors, passwords),
    '',
  ].join('\n');
}

// Any certificate of the cluster may read /readyz, and the timer renews this one.
const HEALTH_CHECK_LOGIN = '/etc/kubernetes/pki/apiserver-kubelet-client';

/** Quotes one argument for a systemd command line. */
const systemdArgument = (text: string): string => JSON.stringify(text).replace(/[%$]/g, '$&$&');

/** Returns a node's configuration files by path. None depends on the other nodes, so adding a node changes no file. */
export function nodeFiles(settings: Settings, manifest: Manifest, node: Registration, passwords: Passwords): Files {
  return {
    ...containerdFiles(settings, manifest.pauseImage, passwords),
    '/etc/modules-load.d/kubernetes.conf': lines('overlay', 'br_netfilter'),
    '/etc/sysctl.d/90-kubernetes.conf': lines(
      'net.ipv4.ip_forward = 1',
      'net.bridge.bridge-nf-call-iptables = 1',
      ...(node.ipv6Address ? ['net.ipv6.conf.all.forwarding = 1', 'net.bridge.bridge-nf-call-ip6tables = 1'] : []),
    ),
    // Without this, networkd deletes the pod network's routes when it restarts, for example in a package upgrade.
    '/etc/systemd/networkd.conf.d/90-kubernetes.conf': lines(
      '[Network]',
      'ManageForeignRoutes=no',
      'ManageForeignRoutingPolicyRules=no',
    ),
    '/etc/systemd/system/containerd.service': CONTAINERD_UNIT,
    '/etc/systemd/system/kubelet.service': kubeletUnit(settings, node),
    [`${KUBELET_DROP_INS}/10-stack.conf`]: kubeletDropIn(settings.kubelet.config),
    ...(settings.cni === 'routed' && routedFiles(settings, node.address)),
    ...(node.controlPlane && {
      '/etc/proxmox-eksd/kubeadm.yaml': initConfig(settings, manifest, node),
      ...keepalivedFiles(settings, node.address, API_PORT, refusesAnonymous(settings) ? HEALTH_CHECK_LOGIN : undefined),
      ...staticPodFiles(settings, node),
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

function kubeletUnit({ kubelet }: Settings, { address, ipv6Address }: Registration): string {
  const flags = {
    'bootstrap-kubeconfig': '/etc/kubernetes/bootstrap-kubelet.conf',
    kubeconfig: '/etc/kubernetes/kubelet.conf',
    config: '/var/lib/kubelet/config.yaml',
    'config-dir': KUBELET_DROP_INS,
    // Without this, the node that holds the VIP might report the VIP as its own address.
    'node-ip': ipv6Address ? `${address},${ipv6Address}` : address,
    ...kubelet.extraArgs,
  };
  const words = commandLineOf(flags).map(systemdArgument);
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
