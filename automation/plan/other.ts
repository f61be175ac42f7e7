import { isDeepStrictEqual } from 'node:util';
import type { Cluster } from './clusters';
import { hardwareShifts, type Machine } from './machines';
import type { NodeInputs } from './nodes';
import { latest, type Resource, type Resources, stepType } from './resources';
import type { Stage } from './types';
import { groupBy, sharedLines, shift } from './words';

/** Steps that only remember or wait. */
const BOOKKEEPING = [
  ...['Cluster', 'Charter', 'Release', 'Ready', 'Ticket'],
  ...['Terms', 'Brokers', 'Reservation', 'ServedKinds'],
  ...['Connection', 'HostKey', 'RestoreStart'],
].map(stepType);
const NODE_SCRIPT = /-(contact|guest|key-\d+|prepare|join(-\w{8})?|configure|timers)$/;

/** Changes to nodes that stay in service, by node. */
function quietChanges(resources: Resources, machines: readonly Machine[]): [string, string][] {
  const marks = resources.ofType<NodeInputs>(stepType('Node')).flatMap(({ before, after }): [string, string][] => {
    if (!before || !after) return [];
    const changed = (['labels', 'taints'] as const).filter((key) => !isDeepStrictEqual(before[key], after[key]));
    return changed.length > 0 ? [[after.node.name, `new ${changed.join(' and ')}`]] : [];
  });
  const hardware = machines.map((machine): [string, string] => [machine.name, hardwareShifts(machine).join(', ')]);
  return [...hardware.filter(([, text]) => text), ...marks];
}

function ownerOf(resources: Resources, resource: Resource): Resource {
  const parent = resources.get(resource.parent);
  return parent && parent.type !== 'pulumi:pulumi:Stack' ? ownerOf(resources, parent) : resource;
}

function telling({ before = {}, after = {} }: Resource): string[] {
  const plain = (value: unknown): string | number | undefined =>
    typeof value === 'string' || typeof value === 'number' ? value : undefined;
  return [
    ...['version', 'replicas'].flatMap((key) => shift(key, plain(before[key]), plain(after[key]))),
    ...shift('size', plain(before.sizeGiB), plain(after.sizeGiB), 'GiB'),
  ];
}

function describe(owner: Resource, parts: readonly Resource[]): string {
  const title = `${owner.kind} ${owner.name}`;
  if (owner.operation === 'create') return `${title}: added`;
  if (owner.operation === 'delete') return `${title}: removed`;
  const label = ({ kind, name }: Resource): string => (kind === 'Command' ? `${name.replace(/.*-/, '')} script` : kind);
  const operations = [...groupBy(parts, ({ operation }) => operation)].map(([operation, group]) => {
    const kinds = [...groupBy(group, label)].map(([kind, { length }]) => (length > 1 ? `${kind} × ${length}` : kind));
    return `${operation} ${kinds.join(', ')}`;
  });
  const shifts = new Set(parts.filter(({ operation }) => operation === 'update').flatMap(telling));
  return `${title}: ${[...shifts, ...operations].join('; ')}`;
}

/** What the stages don't tell: a line for each component. */
export function otherChanges(
  resources: Resources,
  clusters: readonly Cluster[],
  machines: readonly Machine[],
  stages: readonly Stage[],
): string[] {
  const staged = new Set(stages.flatMap(({ nodes }) => nodes.map(({ name }) => name)));
  const quiet = quietChanges(resources, machines).filter(([name]) => !staged.has(name));
  const told = new Set([...staged, ...quiet.map(([name]) => name)]);
  const places = new Set(
    [
      ...machines.filter(({ name }) => told.has(name)).map(({ vm }) => vm),
      ...clusters.flatMap(({ members }) => members.filter((member) => told.has(latest(member).node.name))),
    ].map(({ parent, name }) => `${parent} ${name}`),
  );

  const rest = resources.all.filter(
    ({ operation, type, kind, parent, name }) =>
      operation !== 'same' &&
      type !== 'pulumi:pulumi:Stack' &&
      kind !== 'VmPool' &&
      !BOOKKEEPING.includes(type) &&
      !places.has(`${parent} ${kind === 'Command' ? name.replace(NODE_SCRIPT, '') : name}`),
  );
  const lines = [...groupBy(rest, (resource) => ownerOf(resources, resource).urn)].map(([urn, parts]) =>
    describe(resources.get(urn) as Resource, parts),
  );
  return [...sharedLines(quiet), ...lines.sort()];
}
