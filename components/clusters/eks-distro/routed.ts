import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Subnet } from '../../../lib/net';
import type { Files } from '../shared/documents';
import type { Settings } from './args';

/** The pod addresses of the node at `address`. Every address of the node subnet has a block, used or not. */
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
