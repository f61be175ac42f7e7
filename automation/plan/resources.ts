import type { EngineEvent, StepEventMetadata } from '@pulumi/pulumi/automation';
import type { Operation } from './types';

export type Properties = Record<string, unknown>;

/** All the steps of a preview for one resource. `before` and `after` are its inputs. */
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
  /** Its outputs in state, and those that the preview gave it. */
  readonly saved: Properties;
  outputs: Properties;
  /** The inputs that the provider names as changed, which may be secret. */
  readonly named: readonly string[];
  /** Whether a delete leaves the real thing. */
  readonly retained: boolean;
}

export const UNKNOWN = '04da6b54-80e4-46f7-96ec-b56ff0331ba9';

export const stepType = (kind: string): string => `pulumi-nodejs:dynamic/proxmox-eksd:${kind}`;
export const componentType = (kind: string): string => `proxmox-eksd:index:${kind}`;
export const kindOf = (type: string): string =>
  type.replace(/^pulumi:providers:(.*)/, '$1 provider').replace(/.*:/, '');
export const nameOf = (urn: string): string => urn.split('::').slice(3).join('::');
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
    named: [...(earlier?.named ?? []), ...(step.diffs ?? [])],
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
    // A failed run may have left the old half of a replacement, under the URN of the new.
    const urn = operation === 'delete' && step.old?.delete ? `${step.urn} (former)` : step.urn;
    this.byUrn.set(urn, merge(urn, step, operation, this.byUrn.get(urn)));
  }

  get(urn: string): Resource | undefined {
    return this.byUrn.get(urn);
  }

  ofType<T = Properties>(type: string): Resource<T>[] {
    return this.all.filter((resource) => resource.type === type) as Resource<T>[];
  }

  /** The steps of one node, or of one RabbitMqHa, share their parent and their name. */
  beside<T = Properties>({ parent, name }: Resource<unknown>, kind: string): Resource<T> | undefined {
    return this.byPlace.get(`${parent} ${kind} ${name}`) as Resource<T> | undefined;
  }
}
