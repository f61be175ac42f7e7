import table from 'text-table';
import { diagnosisText } from '../inspect/text';
import type { InitResult } from '.';
import { type Sections, valueAt } from './options';

function summary(settings: Sections): string {
  const at = (key: string): string => [valueAt(settings, key)].flat().join(', ');
  const pool = (name: string): string => {
    const own = (key: string): string => at(`pools.${name}.${key}`);
    const size = `${own('cores')} cores, ${own('memory')} memory and ${own('disk')} disk`;
    return `${own('count')} with ${size}, from ${own('firstAddress')} and VMID ${own('firstVmId')}`;
  };
  const uneven = Object.entries(valueAt(settings, 'proxmox.hostSettings') ?? {}) as [string, object][];
  const vlan = at('network.vlan') && `, VLAN ${at('network.vlan')}`;
  const rows = [
    ['Cluster', `${at('cluster.name')}, with its API at ${at('cluster.vip')}`],
    ['Control planes', pool('cp')],
    ['Workers', pool('worker')],
    ['Network', `${at('network.subnet')} on ${at('network.bridge')}${vlan}, with the gateway ${at('network.gateway')}`],
    ['Storage', `${at('proxmox.datastore')} for disks, and ${at('proxmox.imageDatastore')} for cloud images`],
    ['Hosts', at('proxmox.hosts')],
    ...uneven.map(([host, own]) => [
      `On ${host}`,
      Object.entries(own)
        .map((entry) => entry.join(' '))
        .join(', '),
    ]),
  ];
  return table(rows.map((row) => ['', ...row]));
}

export function initText(dir: string, result: InitResult, wasSurveyed: boolean): string {
  const { files, settings, notes, diagnosis, nextCommands } = result;
  const file = files.at(-1) as string;
  const first = !wasSurveyed
    ? `Put your own hosts and addresses in ${file}, and set proxmox.caFile if Proxmox signs its own certificate.\nThen run`
    : diagnosis?.healthy === false
      ? `Mend those problems, in Proxmox or in ${file}. Then run`
      : 'Next, run';
  const blocks = [
    `Wrote ${files.join(', ')} in ${dir}.`,
    wasSurveyed && summary(settings),
    notes.join('\n'),
    diagnosis && diagnosisText(diagnosis),
    `${first}, in that directory:`,
    nextCommands,
  ];
  return blocks.filter(Boolean).join('\n\n');
}
