// What a run does to the VMs' disks, and to the local volumes on them.
import { type DataDisk, isKeptVolume } from '../../lib/contracts/data-disks';
import type { PlacedVolume } from '../../lib/contracts/preview';
import type { Cluster } from './clusters';
import type { Machine } from './machines';
import { byName, nameList, sharedLines } from './words';

const diskText = ({ slot, sizeGiB, mount }: DataDisk): string => `data disk ${mount ?? slot} (${sizeGiB} GiB)`;

function lostDisks({ vm, before, diskPlan }: Machine): string[] {
  const isDeleted = vm.operation === 'delete' || vm.operation === 'replace';
  const [root, ...data] = isDeleted ? (before?.disks ?? []) : [];
  const lost = diskPlan?.lost.filter(({ isParked }) => isDeleted || isParked) ?? data;
  return [...(root ? [`root disk (${root.sizeGiB} GiB)`] : []), ...lost.map(diskText)];
}

export const diskLosses = (machines: readonly Machine[]): string[] =>
  sharedLines(
    machines
      .map((machine): [string, string] => [machine.formerName, lostDisks(machine).join(', ')])
      .filter(([, text]) => text),
  );

/** Tells whether a node-local volume is on a data disk that outlives its node's VM. */
export const staysOnDisk = (volume: PlacedVolume, machines: readonly Machine[]): boolean =>
  isKeptVolume(volume, machines.find(({ formerName }) => formerName === volume.node)?.diskPlan?.mounts);

/** Names the data disks that rebuilt nodes keep, and the volumes on them. */
export function keptDisks(machines: readonly Machine[], clusters: readonly Cluster[]): string[] {
  const volumes = clusters.flatMap(({ placement }) => placement?.volumes ?? []);
  const lines = machines.flatMap(({ name, diskPlan }): [string, string][] => {
    if (!diskPlan?.kept.length) return [];
    const claims = volumes
      .filter((one) => one.node === name && isKeptVolume(one, diskPlan.mounts))
      .map((one) => one.claim);
    const contents = `, with the node-local volume${claims.length > 1 ? 's' : ''} ${nameList(claims.sort(byName))}`;
    return [[name, diskPlan.kept.map(diskText).join(', ') + (claims.length > 0 ? contents : '')]];
  });
  return sharedLines(lines);
}
