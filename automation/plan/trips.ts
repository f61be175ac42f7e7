// The plan's and the progress view's words for nodes that move, or that stop and start for a host's maintenance.
import { stopsMachine, type Trip } from '../../lib/contracts/maintenance';
import type { StepKind } from '../../lib/contracts/steps';
import type { Properties, Resource, Resources, StepResource } from './resources';
import type { NodeChange } from './types';

function detailsOf({ way, from, to, home }: Trip): string[] {
  if (way === 'shutdown') return [`for the maintenance of ${home}`];
  if (way === 'stay') return [home === to ? `${home} is back from maintenance` : 'undoes an unfinished move'];
  const reason = home === undefined ? [] : home === to ? 'back from maintenance' : `for the maintenance of ${home}`;
  return [`host ${from} → ${to}`, way === 'live' ? 'while it runs' : 'while it is off', reason].flat();
}

/** Adds a node's trip, if this run makes one, to whatever else happens to the node. */
export function withTrip(
  resources: Resources,
  member: StepResource<'Member'>,
  change: NodeChange | undefined,
  isTripMade: (name: string) => boolean,
): NodeChange | undefined {
  const { trip, node } = resources.stepBeside(member, 'Departure')?.after ?? {};
  if (!trip || !node || !isTripMade(node.name) || change?.action === 'rebuild') return change;
  const details = [...detailsOf(trip), ...(change?.details ?? []).filter((detail) => !detail.startsWith('host '))];
  if (change && change.action !== 'resume') return { ...change, details };
  const action = trip.way === 'shutdown' ? 'stop' : trip.way === 'stay' ? 'start' : 'move';
  return {
    name: node.name,
    controlPlane: node.controlPlane,
    action,
    drained: stopsMachine(trip),
    restarted: false,
    details,
  };
}

/** A run that failed may have drained a node already, so only the machine's own step tells what is left. */
export function tripsMadeIn(resources: Resources): (name: string) => boolean {
  const made = resources.steps('VmMove').filter(({ operation }) => operation !== 'same');
  const names = new Set(made.map(({ after }) => after?.name));
  return (name) => names.has(name);
}

/** True for a VM or an image whose state is only kept or corrected, because its host is out or it moves. */
export const isFrozen = (inputs?: object): boolean => inputs !== undefined && '__frozenAt' in inputs;

export const isFrozenOrItsProvider = ({ after, type }: Resource): boolean =>
  isFrozen(after) || type === 'pulumi:providers:pulumi-nodejs';

/** Returns what a step of a trip is doing, given its usual words, or undefined if it has nothing to do. */
export function tripActivity(kind: StepKind, inputs: Properties = {}, usual?: string): string | undefined {
  const trip = inputs.trip as Trip | undefined;
  if (kind === 'Return') return inputs.isAway ? undefined : usual;
  if (kind === 'Itinerary') return trip?.way === 'stay' ? usual : undefined;
  if (kind === 'Departure') return trip && stopsMachine(trip) ? usual : undefined;
  if (kind !== 'VmMove' || !trip || !usual) return usual;
  if (trip.way === 'stay') return undefined;
  return trip.way === 'shutdown' ? 'shutting down for maintenance' : `${usual} to ${trip.to}`;
}
