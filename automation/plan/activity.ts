import type { StepEventMetadata } from '@pulumi/pulumi/automation';
import { isDeepStrictEqual } from 'node:util';
import { componentType, initScriptName, parseScriptName, restorePrefix, stepType } from '../../lib/contracts/names';
import { unlessPostponed } from '../../lib/contracts/patching';
import {
  NODE_SCRIPTS,
  type StepInputs,
  type StepKind,
  STEPS,
  type StepWords,
  willPatch,
} from '../../lib/contracts/steps';
import { hasOnlyMoved, kindOf, nameOf, SCRIPT_TYPE, typeOf, UNKNOWN, VM_TYPE } from './resources';
import { isFrozen, tripActivity } from './trips';

/** One thing that a run is doing, such as `cp-01` and `draining`. */
export interface Activity {
  /** A node's short name, or a component's name. */
  readonly subject: string;
  readonly activity: string;
  readonly isNode: boolean;
  /** Set if the resource is one of this package's steps. */
  readonly kind?: StepKind;
}

type Work = 'create' | 'update' | 'delete';
type Counted = StepInputs['Patch'];

const WORK: Partial<Record<string, Work>> = {
  create: 'create',
  'create-replacement': 'create',
  update: 'update',
  delete: 'delete',
  'delete-replaced': 'delete',
};

const VM_ACTIVITIES = { create: 'creating the VM', update: "changing the VM's settings", delete: 'deleting the VM' };
const OBJECT_ACTIVITIES = {
  create: 'creating its Kubernetes objects',
  update: 'updating its Kubernetes objects',
  delete: 'deleting its Kubernetes objects',
};

/** A pool's children are named after the node alone. Other components put their own name in front of that. */
export function shortNodeName(stepName: string, parentUrn: string): string {
  const isInPool = typeOf(parentUrn) === componentType('VmPool');
  return isInPool ? stepName : stepName.slice(nameOf(parentUrn).length + 1);
}

/** Says what one step of the engine does for the operator. Returns undefined for bookkeeping. */
export function describeStep({ op, type, urn, old, new: next }: StepEventMetadata): Activity | undefined {
  const work = WORK[op];
  const parent = (next ?? old)?.parent ?? '';
  // A Drain step's revision is masked, so its events can't show whether it has only moved. The plan knows.
  const isIdle = type !== stepType('Drain') && hasOnlyMoved(old?.inputs, next?.inputs);
  if (!work || isIdle || isFrozen(next?.inputs) || next?.inputs.postponed) return undefined;
  const [name, owner] = [nameOf(urn), nameOf(parent)];
  const ofNode = (stepName: string, activity?: string): Activity | undefined =>
    activity ? { subject: shortNodeName(stepName, parent), activity, isNode: true } : undefined;
  const ofOwner = (activity?: string): Activity | undefined =>
    activity ? { subject: owner, activity, isNode: false } : undefined;

  const kind = kindOf(type) as StepKind;
  if (type === stepType(kind)) {
    // VmDisks also records the VM's other settings, so it is updated even when no disk changes.
    if (kind === 'VmDisks' && isDeepStrictEqual(old?.inputs.disks, next?.inputs.disks)) return undefined;
    // These two also run when a counter is lowered, and for a node that needs no restart.
    if (kind === 'Patch' && next && !willPatch(unlessPostponed(old?.inputs as Counted), next.inputs as Counted))
      return undefined;
    if (kind === 'Reboot' && !next?.inputs.rebootRequest) return undefined;
    // Its delete parks the data disks in a rebuild, and does nothing in a removal.
    if (kind === 'VmDisks' && op === 'delete') return undefined;
    const words: StepWords | undefined = STEPS[kind];
    const found = words?.perNode ? ofNode(name, tripActivity(kind, next?.inputs, words[work])) : ofOwner(words?.[work]);
    return found && { ...found, kind };
  }
  if (type === VM_TYPE) {
    const isInPool = typeOf(parent) === componentType('VmPool');
    return isInPool
      ? ofNode(name, VM_ACTIVITIES[work])
      : { subject: name, activity: VM_ACTIVITIES[work], isNode: false };
  }
  if (type === SCRIPT_TYPE) {
    // No script runs when its resource is deleted.
    if (work === 'delete') return undefined;
    if (name === initScriptName(owner)) return ofOwner('bootstrapping the first control plane');
    if (name.startsWith(restorePrefix(owner))) return ofOwner('restoring the snapshot');
    const parsed = parseScriptName(name);
    // A node that has just joined already has its configuration, so that script has no command, or none known yet.
    const command: unknown = next?.inputs.create;
    const hasJustJoined = !command || (work === 'create' && command === UNKNOWN);
    if (!parsed || (parsed.script === 'configure' && (hasJustJoined || op === 'create-replacement'))) return undefined;
    return ofNode(parsed.stepName, NODE_SCRIPTS[parsed.script].activity);
  }
  if (type.startsWith('proxmoxve:')) return ofOwner(work === 'create' ? 'fetching the cloud image' : undefined);
  if (type.startsWith('kubernetes:helm'))
    return ofOwner(work === 'delete' ? undefined : `installing the chart ${name}`);
  if (kindOf(type) === 'StatefulSet' && typeOf(parent) === componentType('RabbitMqHa') && work !== 'delete') {
    return ofOwner(work === 'create' ? 'starting the brokers' : 'updating the brokers, one at a time');
  }
  if (type.startsWith('kubernetes:')) return op === 'delete-replaced' ? undefined : ofOwner(OBJECT_ACTIVITIES[work]);
  return type.startsWith('aws:') ? ofOwner('applying its AWS resources') : undefined;
}
