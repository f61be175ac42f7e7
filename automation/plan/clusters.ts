import type { Machine } from './machines';
import { machineChange, type MemberInputs, nodeChange } from './nodes';
import { componentType, latest, type Resource, type Resources, stepType, UNKNOWN } from './resources';
import type { NodeChange, Stage } from './types';
import { byName } from './words';

/** What the preview found in the running cluster. */
export interface Tenants {
  readonly volumes: readonly { claim: string; node?: string; driver?: string }[];
  readonly brokers: readonly { pod: string; node?: string }[];
}

interface Rollout {
  /** Control planes first. */
  readonly order: readonly string[];
  readonly maxUnavailable: number;
  readonly force: boolean;
}

/** The outputs that a cluster has in a preview. */
interface Facts {
  readonly rollout?: Rollout;
  readonly snapshot?: string;
  readonly tenants?: Tenants | typeof UNKNOWN;
}

export interface Cluster {
  readonly resource: Resource;
  readonly members: readonly Resource<MemberInputs>[];
  /** In the order of their turns. */
  readonly changes: readonly NodeChange[];
  readonly rollout: Rollout;
  /** Set if this run restores one. */
  readonly snapshot?: string;
  /** Undefined if the cluster couldn't be asked. */
  readonly tenants?: Tenants;
}

export function clustersOf(resources: Resources, machines: readonly Machine[]): Cluster[] {
  const machineNamed = new Map(machines.map((machine) => [machine.name, machine]));
  const clusters = ['EksDistroCluster', 'MicroK8sCluster'].flatMap((kind) => resources.ofType(componentType(kind)));
  return clusters.map((resource) => {
    const facts = resource.outputs as Facts;
    const rollout = facts.rollout ?? { order: [], maxUnavailable: 1, force: false };
    const members = resources.ofType<MemberInputs>(stepType('Member')).filter(({ parent }) => parent === resource.urn);
    const changes = members
      .flatMap((member) => nodeChange(resources, member, machineNamed.get(latest(member).node.name)) ?? [])
      .sort((a, b) => rollout.order.indexOf(a.name) - rollout.order.indexOf(b.name) || byName(a.name, b.name));
    const restores = resources.all.some(
      ({ parent, name, operation }) =>
        parent === resource.urn && operation === 'create' && /-restore-\w+-found$/.test(name),
    );
    const tenants = facts.tenants === UNKNOWN ? undefined : (facts.tenants ?? undefined);
    return { resource, members, changes, rollout, tenants, snapshot: restores ? (facts.snapshot ?? '') : undefined };
  });
}

const kindOf = ({ action }: NodeChange): Stage['kind'] =>
  action === 'add' ? 'join' : action === 'remove' ? 'leave' : 'roll';

function clusterStages({ changes, rollout: { order, maxUnavailable } }: Cluster): Stage[] {
  const pick = (kind: Stage['kind'], controlPlane?: boolean): NodeChange[] =>
    changes.filter((node) => kindOf(node) === kind && node.controlPlane === (controlPlane ?? node.controlPlane));
  const [joining, rolling, leaving] = [pick('join', false), pick('roll', false), pick('leave')];
  // Each worker waits for the one `maxUnavailable` places before it.
  const lanes = new Set(rolling.map(({ name }) => order.indexOf(name) % maxUnavailable));
  const together = Math.max(1, Math.min(maxUnavailable, pick('leave', false).length));
  return [
    { kind: 'join', nodes: pick('join', true), atOnce: 1 },
    { kind: 'join', nodes: joining, atOnce: joining.length },
    { kind: 'roll', nodes: pick('roll', true), atOnce: 1 },
    { kind: 'roll', nodes: rolling, atOnce: lanes.size },
    { kind: 'leave', nodes: leaving, atOnce: leaving.some(({ drained }) => drained) ? together : leaving.length },
  ];
}

const KINDS = ['join', 'roll', 'leave'] as const;

export function stagesOf(clusters: readonly Cluster[], machines: readonly Machine[]): Stage[] {
  const inClusters = new Set(clusters.flatMap(({ members }) => members.map((member) => latest(member).node.name)));
  const loose = machines
    .flatMap((machine) => (inClusters.has(machine.name) ? [] : (machineChange(machine) ?? [])))
    .sort((a, b) => byName(a.name, b.name));
  const looseStages = KINDS.map((kind): Stage => {
    const nodes = loose.filter((node) => kindOf(node) === kind);
    return { kind, nodes, atOnce: nodes.length };
  });
  return [...clusters.flatMap(clusterStages), ...looseStages]
    .filter(({ nodes }) => nodes.length > 0)
    .sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
}
