// The pod network of `cni: routed`: a bridge on each node, and static routes between the nodes.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Ipv6Subnet, Subnet } from '../../../lib/net';
import type { Files } from '../shared/documents';
import { ipv6RangesOf } from '../shared/networks';
import type { Settings } from './args';

const readScript = (name: string): string => readFileSync(join(__dirname, 'scripts', name), 'utf8');

/** Returns the pod CIDR of the node at `address`. Each address of the node subnet has a fixed one, used or not. */
export const podBlock = (podSubnet: Subnet, nodeSubnet: Subnet, address: string): Subnet =>
  podSubnet.block(nodeSubnet.offsetOf(address), nodeSubnet.size);

export function routedFiles(settings: Settings, address: string): Files {
  const { podSubnet } = settings;
  const nodeSubnet = settings.nodeSubnet as Subnet;
  const ipv6Pods = ipv6RangesOf(settings)?.podSubnet;
  const blocks = [
    podBlock(podSubnet, nodeSubnet, address),
    ipv6Pods?.block(nodeSubnet.offsetOf(address), 64) ?? [],
  ].flat();
  const ranges = blocks.map((block) => [{ subnet: block.toString() }]);
  const ipam = { type: 'host-local', ranges, dataDir: '/run/cni-ipam' };
  const start = (script: string, pods: Subnet | Ipv6Subnet): string =>
    `ExecStart=/bin/bash /etc/proxmox-eksd/${script} ${[pods, nodeSubnet, address].join(' ')}`;
  const plugins = [
    { type: 'bridge', bridge: 'cni0', isDefaultGateway: true, hairpinMode: true, mtu: '@MTU@', ipam },
    { type: 'portmap', capabilities: { portMappings: true } },
  ];
  const network = JSON.stringify({ cniVersion: '1.0.0', name: 'routed', plugins }, undefined, 2);
  return {
    '/etc/cni/net.d/10-routed.conflist': `${network.replace('"@MTU@"', '@MTU@')}\n`,
    '/etc/proxmox-eksd/pod-routes.sh': readScript('pod-routes.sh'),
    ...(ipv6Pods && { '/etc/proxmox-eksd/pod-routes-ipv6.sh': readScript('pod-routes-ipv6.sh') }),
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
      start('pod-routes.sh', podSubnet),
      ...(ipv6Pods ? [start('pod-routes-ipv6.sh', ipv6Pods)] : []),
      'Restart=on-failure',
      'RestartSec=1',
      '[Install]',
      'WantedBy=multi-user.target',
      '',
    ].join('\n'),
  };
}
