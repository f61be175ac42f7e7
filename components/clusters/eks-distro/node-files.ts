import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Subnet } from '../../../lib/net';
import { CRI, hostsFile, logins, type Passwords, proxyEnvironment, toml } from '../shared/containerd';
import { API_PORT } from '../shared/control-plane-client';
import type { Files } from '../shared/documents';
import { lines } from '../shared/documents';
import { keepalivedConfig } from '../shared/keepalived';
import type { Settings } from './args';
import { initConfig, kubeletConfig, type Registration } from './kubeadm';
import type { Manifest } from './manifest';

const MIRRORS_FOLDER = '/etc/containerd/mirrors.d';

export function containerdFiles(settings: Settings, pauseImage: string, passwords: Passwords): Files {
  const hosts = Object.entries(settings.mirrors.registries).flatMap(([name, { url }]): [string, string][] =>
    url ? [[`${MIRRORS_FOLDER}/${name}/hosts.toml`, hostsFile(url)]] : [],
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

/** Returns the pod CIDR of the node at `address`. Each address of the node subnet has a fixed one, used or not. */
export const podBlock = (podSubnet: Subnet, nodeSubnet: Subnet, address: string): Subnet =>
  podSubnet.block(nodeSubnet.offsetOf(address), nodeSubnet.size);

export function routedFiles(settings: Settings, address: string): Files {
  const { podSubnet } = settings;
  const nodeSubnet = settings.nodeSubnet as Subnet;
  const block = podBlock(podSubnet, nodeSubnet, address).toString();
  const ipam = { type: 'host-local', ranges: [[{ subnet: block }]], dataDir: '/run/cni-ipam' };
  const plugins = [
    { type: 'bridge', bridge: 'cni0', isDefaultGateway: true, hairpinMode: true, mtu: '@MTU@', ipam },
    { type: 'portmap', capabilities: { portMappings: true } },
  ];
  const network = JSON.stringify({ cniVersion: '1.0.0', name: 'routed', plugins }, undefined, 2);
  return {
    '/etc/cni/net.d/10-routed.conflist': `${network.replace('"@MTU@"', '@MTU@')}\n`,
    '/etc/proxmox-eksd/pod-routes.sh': readFileSync(join(__dirname, 'scripts/pod-routes.sh'), 'utf8'),
    '/etc/systemd/system/pod-routes.service': [
      '[Unit]',
      'Description=Routes to the pods of the other nodes',
      'Wants=network-online.target',
      'After=network-online.target systemd-networkd.service',
      'PartOf=systemd-networkd.service',
      'Before=kubelet.service',
      '[Service]',
      'Type=oneshot',
      'RemainAfterExit=yes',
      `ExecStart=/bin/bash /etc/proxmox-eksd/pod-routes.sh ${podSubnet.toString()} ${nodeSubnet.toString()} ${address}`,
      'Restart=on-failure',
      'RestartSec=1',
      '[Install]',
      'WantedBy=multi-user.target',
      '',
    ].join('\n'),
  };
}

const KUBELET_DROP_INS = '/etc/proxmox-eksd/kubelet.d';

/** Quotes one argument for a systemd command line. */
const systemdArgument = (text: string): string => JSON.stringify(text).replace(/[%$]/g, '$&$&');

/** Returns a node's configuration files by path. None depends on the other nodes, so adding a node changes no file. */
export function nodeFiles(settings: Settings, manifest: Manifest, node: Registration, passwords: Passwords): Files {
  return {
    ...containerdFiles(settings, manifest.pauseImage, passwords),
    '/etc/modules-load.d/kubernetes.conf': lines('overlay', 'br_netfilter'),
    '/etc/sysctl.d/90-kubernetes.conf': lines('net.ipv4.ip_forward = 1', 'net.bridge.bridge-nf-call-iptables = 1'),
    // Without this, networkd deletes the pod network's routes when it restarts, for example in a package upgrade.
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
    // Without this, the node that holds the VIP might report the VIP as its own address.
    'node-ip': address,
    ...kubelet.extraArgs,
  };
  const words = Object.entries(flags).map(([name, value]) => systemdArgument(`--${name}=${value}`));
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
