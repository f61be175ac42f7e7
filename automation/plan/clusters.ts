import { DISTRIBUTION_TRAITS, DistributionTraits } from '../../lib/contracts/distribution';
import { ClusterPreview, previousInLane, Rollout, WorkloadPlacement } from '../../lib/contracts/preview';
import type { Machine } from './machines';
import { machineChange, nodeChange } from './nodes';
import { latest, type Resource, type Resources, StepResource } from './resources';
import { tripsMadeIn, withTrip } from './trips';
import type { NodeChange, Stage } from './types';
import { byName } from './words';

export interface Cluster {
  readonly resource: Resource;
  readonly traits: DistributionTraits;
  readonly members: readonly StepResource<'Member'>[];
  /** The nodes that are disturbed, in the order of their turns. */
  readonly changes: readonly NodeChange[];
  readonly rollout: Rollout;
  /** The snapshot that this run restores, if any. */
  readonly snapshot?: string;
  /** Undefined if the cluster couldn't be asked. */
  readonly placement?: WorkloadPlacement;
}

export function clustersOf(resources: Resources, machines: readonly Machine[]): Cluster[] {
  const machineNamed = new Map(machines.map((machine) => [machine.name, machine]));
  const isTripMade = tripsMadeIn(resources);
  return Object.values(DISTRIBUTION_TRAITS).flatMap((traits) =>
    resources.components(traits.component).map((resource) => {
      // A cluster that is being deleted has no outputs.
      const preview: Partial<ClusterPreview> = resource.outputs;
      const { rollout = { order: [], maxUnavailable: 1, force: false }, restore } = preview;
      const drains = new Set(preview.drains);
      const members = resources.steps('Member').filter(({ parent }) => parent === resource.urn);
      const changes = members
        .flatMap((member) => {
          const change = nodeChange(resources, member, drains, machineNamed.get(latest(member).node.name));
          return withTrip(resources, member, change, isTripMade) ?? [];
        })
        .sort((a, b) => rollout.order.indexOf(a.name) - rollout.order.indexOf(b.name) || byName(a.name, b.name));
      const restores = resources.all.some(
        ({ parent, name, operation }) =>
          parent === resource.urn && operation === 'create' && name === restore?.lastStep,
      );
      const placement = preview.placement?.volumes ? preview.placement : undefined;
      return {
        resource,
        traits,
        members,
        changes,
        rollout,
        placement,
        snapshot: restores ? restore?.snapshot : undefined,
      };
    }),
  );
}

/** How many workers can be out at once: one for each lane in which a worker rolls. */
function busyLanes({ members, rollout: { order, maxUnavailable } }: Cluster, workers: readonly NodeChange[]): number {
  const controlPlanes = members.filter(({ after }) => after?.node.controlPlane).length;
  const laneHeads: number[] = [];
  for (const place of order.keys()) {
    const previous = previousInLane(place, controlPlanes, maxUnavailable);
    laneHeads.push(previous < controlPlanes ? place : (laneHeads[previous] as number));
  }
  return new Set(workers.map(({ name }) => laneHeads[order.indexOf(name)])).size;
}

const kindOf = ({ action }: NodeChange): Stage['kind'] =>
  action === 'add' ? 'join' : action === 'remove' ? 'leave' : 'roll';

function clusterStages(cluster: Cluster): Stage[] {
  const { changes, rollout } = cluster;
  const pick = (kind: Stage['kind'], controlPlane?: boolean): NodeChange[] =>
    changes.filter((node) => kindOf(node) === kind && node.controlPlane === (controlPlane ?? node.controlPlane));
  const [joining, rolling, leaving] = [pick('join', false), pick('roll', false), pick('leave')];
  const turns = pick('roll', true);
  const together = Math.max(1, Math.min(rollout.maxUnavailable, pick('leave', false).length));
  return [
    { kind: 'join', nodes: pick('join', true), atOnce: 1 },
    { kind: 'join', nodes: joining, atOnce: joining.length },
    { kind: 'roll', nodes: turns.filter(({ action }) => action !== 'stop'), atOnce: 1 },
    { kind: 'roll', nodes: rolling, atOnce: busyLanes(cluster, rolling) },
    { kind: 'roll', nodes: turns.filter(({ action }) => action === 'stop'), atOnce: 1 },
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
