import { hardwareShifts, type Machine } from './machines';
import { latest, type Resource, type Resources, UNKNOWN } from './resources';
import type { NodeAction, NodeChange } from './types';
import { shift } from './words';

export interface MemberInputs {
  readonly node: { readonly name: string; readonly controlPlane: boolean };
  readonly incarnation: string;
}

interface DrainInputs extends MemberInputs {
  readonly release?: { readonly minor: number; readonly number: number | 'stable' };
}

export interface NodeInputs extends MemberInputs {
  readonly drained: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly taints: unknown;
}

export const VM_GONE = 'its VM is gone from Proxmox';

/** Whether the run deletes what is on the node. */
export const wipes = (node?: NodeChange): boolean =>
  (node?.action === 'rebuild' || node?.action === 'remove') && !node.details.includes(VM_GONE);

const releaseOf = ({ release }: Partial<DrainInputs> = {}): string | undefined =>
  release && (release.number === 'stable' ? `1.${release.minor}/stable` : `1-${release.minor}-${release.number}`);

const differs = <T>(resource: Resource<T> | undefined, key: keyof T): boolean =>
  resource?.before?.[key] !== resource?.after?.[key];

/** Whether a step has yet to learn of a machine that an earlier run rebuilt. */
const isBehind = (step?: Resource<MemberInputs>): boolean =>
  differs(step, 'incarnation') && step?.after?.incarnation !== UNKNOWN;

/** What happens to a cluster's node, if that disturbs it. */
export function nodeChange(
  resources: Resources,
  member: Resource<MemberInputs>,
  machine?: Machine,
): NodeChange | undefined {
  const { name, controlPlane } = latest(member).node;
  const change = (action: NodeAction, drained: boolean, details: string[] = [], restarted = false): NodeChange => ({
    ...{ name, controlPlane, action },
    ...{ drained, restarted, details },
  });
  const service = resources.beside<NodeInputs>(member, 'Node');
  const hardware = machine ? hardwareShifts(machine) : [];

  if (!member.after) return change('remove', resources.get(member.parent)?.operation !== 'delete');
  if (!member.before) return change('add', false);
  if (machine?.vm.operation === 'create') return change('rebuild', false, [VM_GONE]);
  if (machine ? machine.vm.operation === 'replace' : member.operation === 'replace') {
    return change('rebuild', true, hardware);
  }
  if (service?.operation === 'create') return change('add', false);
  if (isBehind(service)) return change('resume', false, ['rebuilt by an earlier run']);

  const drain = resources.beside<DrainInputs>(member, 'Drain');
  const restarted = differs(resources.beside(member, 'VmRestart'), 'revision');
  if (drain?.operation === 'update') {
    const release = shift('release', releaseOf(drain.before), releaseOf(drain.after));
    const action = release.length > 0 ? 'upgrade' : restarted ? 'restart' : 'reconfigure';
    return change(action, true, [...release, ...hardware], restarted);
  }
  return differs(service, 'drained') ? change('resume', true, ['drained by an earlier run'], restarted) : undefined;
}

const LONE_ACTIONS: Partial<Record<Resource['operation'], NodeAction>> = {
  create: 'add',
  replace: 'rebuild',
  delete: 'remove',
};

/** The same for a VM that is in no cluster. */
export function machineChange(machine: Machine): NodeChange | undefined {
  const { name, controlPlane, vm } = machine;
  const action = LONE_ACTIONS[vm.operation];
  return action && { name, controlPlane, action, drained: false, restarted: false, details: hardwareShifts(machine) };
}
