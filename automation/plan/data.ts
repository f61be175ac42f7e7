import { brokerLosses } from './brokers';
import type { Cluster } from './clusters';
import { type Disk, losesDisks, type Machine } from './machines';
import { type NodeInputs, wipes } from './nodes';
import { componentType, latest, type Resource, type Resources, stepType } from './resources';
import { byName, groupBy, nameList, sharedLines } from './words';

const REGION_LABEL = 'topology.kubernetes.io/region';
const PROXMOX_CSI = 'csi.proxmox.sinextra.dev';

const diskText = ({ slot, sizeGiB, mount }: Disk, index: number): string =>
  `${index === 0 ? 'root disk' : `data disk ${mount ?? slot}`} (${sizeGiB} GiB)`;

function diskLosses(machines: readonly Machine[]): string[] {
  return sharedLines(
    machines
      .filter(losesDisks)
      .map(({ formerName, before }) => [formerName, `${before?.disks.map(diskText).join(', ')}`]),
  );
}

function* clusterLosses(cluster: Cluster, machines: readonly Machine[]): Iterable<string> {
  const { resource, changes, tenants, snapshot } = cluster;
  if (resource.operation === 'delete') {
    yield `Cluster ${resource.name}: all of etcd, and every node-local volume`;
    return;
  }
  if (snapshot !== undefined) yield `etcd: all that was written after the snapshot ${snapshot}`.trim();

  const formerNames = new Map(machines.map(({ name, formerName }) => [name, formerName]));
  const wiped = changes.filter(wipes).map(({ name }) => formerNames.get(name) ?? name);
  if (wiped.length > 0 && !tenants) yield `${nameList(wiped)}: any node-local volumes; the cluster couldn't be asked`;
  const volumesOn = groupBy(tenants?.volumes ?? [], ({ node = '' }) => node);
  for (const name of wiped) {
    const claims = volumesOn.get(name)?.map(({ claim }) => claim);
    if (claims) yield `${name}: the node-local volume${claims.length > 1 ? 's' : ''} ${nameList(claims.sort(byName))}`;
  }
}

function regionLosses(resources: Resources, clusters: readonly Cluster[]): string[] {
  const drivers = resources.ofType(componentType('ProxmoxCsiStorage'));
  const volumes = clusters.flatMap(({ tenants }) => tenants?.volumes ?? []);
  const isAsked = clusters.length > 0 && clusters.every(({ tenants }) => tenants);
  if (isAsked ? !volumes.some(({ driver }) => driver === PROXMOX_CSI) : drivers.length === 0) return [];
  const moves = [
    ...drivers.map(({ saved, outputs }) => [saved.region, outputs.region]),
    ...resources
      .ofType<NodeInputs>(stepType('Node'))
      .map(({ before, after }) => [before?.labels[REGION_LABEL], after?.labels[REGION_LABEL]]),
  ] as (string | undefined)[][];
  return moves
    .filter(([from, to]) => from && to && from !== to)
    .map(([from, to]) => `Proxmox CSI volumes: tied to the region ${from}, they can't be attached in ${to}`);
}

interface ClaimInputs {
  readonly namespace: string;
  readonly name: string;
  readonly sizeGiB: number;
  readonly keepData: boolean;
}

function claimLosses(resources: Resources): string[] {
  const deleted = resources
    .ofType<ClaimInputs>(stepType('Claim'))
    .filter(({ operation, before, retained }) => operation === 'delete' && !before?.keepData && !retained)
    .map(latest);
  return [...groupBy(deleted, ({ namespace, name }) => `${namespace}/${name}`)].map(
    ([name, claims]) =>
      `RabbitMQ ${name}: every queue and message, with the brokers' claims (${claims.length} × ${claims[0]?.sizeGiB} GiB)`,
  );
}

const CONTENTS: Partial<Record<string, string>> = {
  Namespace: 'all that is in it',
  CustomResourceDefinition: 'every object of its kind',
  PersistentVolumeClaim: 'its volume, unless that is set to Retain',
  PersistentVolume: 'its data, unless it is set to Retain',
};

// Kubernetes' own groups have no dot, or end in k8s.io. So do a few that are not its own.
const isCustom = (group: string): boolean =>
  /^(gateway\.networking|snapshot\.storage)\./.test(group) ||
  (group.includes('.') && !/(\.k8s\.io|^helm\.sh)$/.test(group));

function objectLoss({ type, kind, name, operation, before, retained }: Resource): string[] {
  const [, group] = /^kubernetes:([^/]+)\//.exec(type) ?? [];
  if (!group || retained || kind.endsWith('Patch') || (operation !== 'delete' && operation !== 'replace')) return [];
  const contents = isCustom(group) ? 'whatever its operator keeps for it' : CONTENTS[kind];
  const metadata = (before?.metadata ?? {}) as { name?: string; namespace?: string };
  const path = [metadata.namespace, metadata.name ?? name].filter(Boolean).join('/');
  return contents ? [`${kind} ${path}: ${operation}d, and with it ${contents}`] : [];
}

/** What the run deletes that no later run brings back. */
export function dataLossOf(resources: Resources, clusters: readonly Cluster[], machines: readonly Machine[]): string[] {
  const lines = [
    ...claimLosses(resources),
    ...regionLosses(resources, clusters),
    ...diskLosses(machines),
    ...brokerLosses(resources, clusters),
    ...clusters.flatMap((cluster) => [...clusterLosses(cluster, machines)]),
    ...resources.all.flatMap(objectLoss),
  ];
  return [...new Set(lines)];
}
