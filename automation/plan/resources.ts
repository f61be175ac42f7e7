import type { EngineEvent, StepEventMetadata } from '@pulumi/pulumi/automation';
import { isDeepStrictEqual } from 'node:util';
import { ComponentKind, componentType, stepType } from '../../lib/contracts/names';
import { FOUND_INTACT, StepInputs } from '../../lib/contracts/steps';
import type { Operation } from './types';

export type Properties = Record<string, unknown>;

/** One resource, merged from all of its events in a preview. `before` and `after` are its inputs. */
export interface Resource<Inputs = Properties> {
  readonly urn: string;
  readonly parent: string;
  readonly type: string;
  /** The last part of the type. */
  readonly kind: string;
  readonly name: string;
  readonly operation: Operation | 'same';
  readonly before?: Inputs;
  readonly after?: Inputs;
  /** Its outputs in the state. */
  readonly saved: Properties;
  /** Its outputs in the preview. */
  outputs: Properties;
  /** The inputs that the provider reports as changed. Only this reveals that a secret input has changed. */
  readonly changedKeys: readonly string[];
  /** True if a delete removes it only from the state. */
  readonly retained: boolean;
}

export type StepResource<Kind extends keyof StepInputs> = Resource<StepInputs[Kind]>;

export const UNKNOWN = '04da6b54-80e4-46f7-96ec-b56ff0331ba9';

export const STACK_TYPE = 'pulumi:pulumi:Stack';
export const VM_TYPE = 'proxmoxve:index/vmLegacy:VmLegacy';
export const SCRIPT_TYPE = 'command:remote:Command';
export const kindOf = (type: string): string =>
  type.replace(/^pulumi:providers:(.*)/, '$1 provider').replace(/.*:/, '');
export const nameOf = (urn: string): string => urn.split('::').slice(3).join('::');
export const typeOf = (urn: string): string => urn.split('::')[2]?.split('$').at(-1) ?? '';

/**
 * True if a step's only visible change is the line that loads its code, as when a stack moves between a checkout and
 * the package. The step then does no work, unless a secret input has changed as well.
 */
export function hasOnlyMoved(before?: Properties, after?: Properties): boolean {
  if (!before || !after || before.__provider === after.__provider) return false;
  // The plan for a VM's data disks is a finding too, and changes nothing by itself.
  const findings = { ...FOUND_INTACT, ...('diskPlan' in after && { diskPlan: after.diskPlan }) };
  const found = Object.entries(findings).filter(([key, value]) => after[key] === value);
  return isDeepStrictEqual({ ...before, ...Object.fromEntries(found), __provider: after.__provider }, after);
}

export const latest = <T>({ before, after }: Resource<T>): T => (after ?? before) as T;

const OPERATIONS: Partial<Record<string, Resource['operation']>> = {
  same: 'same',
  create: 'create',
  import: 'create',
  update: 'update',
  delete: 'delete',
  replace: 'replace',
  'create-replacement': 'replace',
  'import-replacement': 'replace',
  'delete-replaced': 'replace',
};

function merge(urn: string, step: StepEventMetadata, operation: Resource['operation'], earlier?: Resource): Resource {
  const { type, old, new: next } = step;
  return {
    urn,
    parent: next?.parent ?? earlier?.parent ?? old?.parent ?? '',
    type,
    kind: kindOf(type),
    name: nameOf(urn),
    operation: earlier?.operation === 'replace' ? 'replace' : operation,
    before: earlier?.before ?? (old ? (old.inputs ?? {}) : undefined),
    after: next ? (next.inputs ?? {}) : earlier?.after,
    saved: old?.outputs ?? earlier?.saved ?? {},
    outputs: earlier?.outputs ?? {},
    changedKeys: [...(earlier?.changedKeys ?? []), ...(step.diffs ?? [])],
    retained: old?.retainOnDelete ?? earlier?.retained ?? false,
  };
}

/** A preview's resources, in the order of their first steps. */
export class Resources {
  readonly all: readonly Resource[];
  private readonly byUrn = new Map<string, Resource>();
  private readonly byPlace: Map<string, Resource>;

  constructor(events: readonly EngineEvent[]) {
    for (const { resourcePreEvent, resOutputsEvent } of events) {
      if (resourcePreEvent) this.add(resourcePreEvent.metadata);
      const done = resOutputsEvent && this.byUrn.get(resOutputsEvent.metadata.urn);
      if (done) done.outputs = resOutputsEvent.metadata.new?.outputs ?? {};
    }
    this.all = [...this.byUrn.values()];
    this.byPlace = new Map(this.all.map((one) => [`${one.parent} ${one.kind} ${one.name}`, one]));
  }

  private add(step: StepEventMetadata): void {
    const operation = OPERATIONS[step.op];
    if (!operation || /pulumi:providers:[^:]+::default/.test(step.urn)) return;
    // A failed replacement leaves the old resource in the state, under the same URN as the new one.
    const urn = operation === 'delete' && step.old?.delete ? `${step.urn} (former)` : step.urn;
    this.byUrn.set(urn, merge(urn, step, operation, this.byUrn.get(urn)));
  }

  get(urn: string): Resource | undefined {
    return this.byUrn.get(urn);
  }

  components(kind: ComponentKind): Resource[] {
    return this.all.filter(({ type }) => type === componentType(kind));
  }

  steps<Kind extends keyof StepInputs>(kind: Kind): StepResource<Kind>[] {
    return this.all.filter(({ type }) => type === stepType(kind)) as Resource<unknown>[] as StepResource<Kind>[];
  }

  stepBeside<Kind extends keyof StepInputs>(other: Resource<unknown>, kind: Kind): StepResource<Kind> | undefined {
    return this.beside(other, kind);
  }

  /** Finds a sibling. The resources of one node, or of one RabbitMqHa, have the same parent and the same name. */
  beside<T = Properties>({ parent, name }: Resource<unknown>, kind: string): Resource<T> | undefined {
    return this.byPlace.get(`${parent} ${kind} ${name}`) as Resource<T> | undefined;
  }
}
