import type { EngineEvent, StepEventMetadata } from '@pulumi/pulumi/automation';
import { stepType } from '../../lib/contracts/names';
import { type StepInputs, type StepKind, STEPS, type StepWords } from '../../lib/contracts/steps';
import { nameOf } from '../../lib/pulumi/saved-stack';
import { describeStep, shortNodeName } from '../plan/activity';
import type { NodeChange, Plan } from '../plan/types';
import { plainText } from '../diagnostics';
import type { Progress } from '.';

type Report = Omit<Progress, 'stack'>;

/** A step that the preview announced, or that has started. */
interface Pending {
  readonly subject?: string;
  readonly activity?: string;
  readonly isRunning?: boolean;
}

const PASSIVE_OPS = ['same', 'read', 'refresh', 'replace', 'discard'];
const DELETE_OPS = ['delete', 'delete-replaced'];

// A step warns on its provider's standard error, which Pulumi calls `info#err`.
const MESSAGE_KINDS: Partial<Record<string, Progress['kind']>> = {
  info: 'info',
  warning: 'warning',
  'info#err': 'warning',
};

const PER_NODE_TYPES = new Set(
  Object.entries<StepWords>(STEPS).flatMap(([kind, { perNode }]) => (perNode ? stepType(kind as StepKind) : [])),
);

/** Pulumi runs these steps even when they have nothing to do. Only the plan knows whether they do. */
const DOES_WORK: Partial<Record<StepKind, (node: NodeChange) => boolean>> = {
  Drain: ({ drained, action }) => drained && action !== 'rebuild',
  Member: ({ drained }) => drained,
  VmRestart: ({ restarted }) => restarted,
  Node: () => true,
};

/** Whether the step changes something outside Pulumi's state. */
export function isChange({ op, type, new: next, old }: StepEventMetadata): boolean {
  return !PASSIVE_OPS.includes(op) && (next ?? old)?.custom === true && !type.startsWith('pulumi:providers:');
}

/** A replacement is two steps with one URN. */
const keyOf = ({ op, urn }: Pick<StepEventMetadata, 'op' | 'urn'>): string =>
  `${DELETE_OPS.includes(op) ? 'delete' : 'apply'} ${urn}`;

function nodeOf({ type, urn, new: next, old }: StepEventMetadata): string | undefined {
  return PER_NODE_TYPES.has(type) ? shortNodeName(nameOf(urn), (next ?? old)?.parent ?? '') : undefined;
}

/** Reports the steps of an update in the plan's words, and counts them against its preview. */
export class ProgressTracker {
  /** The plan's nodes, by short name. */
  private readonly nodes = new Map<string, { readonly change: NodeChange; readonly place: Progress['node'] }>();
  private readonly pending = new Map<string, Pending>();
  private readonly pendingCounts = new Map<string | undefined, number>();
  /** The subjects that have had an activity, and are not finished. */
  private readonly active = new Set<string>();
  private readonly subjects = new Map<string, string | undefined>();
  private done = 0;

  constructor(plan: Plan, preview: readonly EngineEvent[]) {
    const changes = plan.stages.flatMap(({ nodes }) => nodes);
    const byName = new Map(
      changes.map((change, i) => [change.name, { change, place: { number: i + 1, total: changes.length } }]),
    );
    const steps = preview.flatMap(({ resourcePreEvent }) => resourcePreEvent?.metadata ?? []);
    for (const step of steps.filter(({ type }) => type === stepType('Member'))) {
      const { node }: Partial<StepInputs['Member']> = (step.new ?? step.old)?.inputs ?? {};
      const [shortName, planned] = [nodeOf(step), node && byName.get(node.name)];
      if (shortName && planned) this.nodes.set(shortName, planned);
    }
    for (const step of steps.filter(isChange)) this.replace(keyOf(step), this.describe(step));
  }

  /** The node or the component that a started step belongs to. */
  subjectOf(urn: string): string | undefined {
    return this.subjects.get(urn);
  }

  see({ resourcePreEvent, resOutputsEvent, resOpFailedEvent, diagnosticEvent }: EngineEvent): Report[] {
    if (diagnosticEvent) {
      const kind = MESSAGE_KINDS[diagnosticEvent.severity];
      return kind ? [{ kind, urn: diagnosticEvent.urn, message: plainText(diagnosticEvent.message) }] : [];
    }
    if (resourcePreEvent) return this.start(resourcePreEvent.metadata);
    const step = (resOutputsEvent ?? resOpFailedEvent)?.metadata;
    if (!step || !isChange(step)) return [];
    const pending = this.pending.get(keyOf(step));
    // A refresh reports what it has found as the end of a step that never started.
    if (resOpFailedEvent || !pending?.isRunning) {
      return [this.report(resOpFailedEvent ? 'failed' : 'done', step, pending?.isRunning ? pending : {})];
    }
    this.done++;
    this.replace(keyOf(step));
    return [this.report('done', step, pending), ...this.finished([pending.subject])];
  }

  /** After a successful update, nothing that the preview announced is still to come. */
  finish(): Report[] {
    this.pending.clear();
    this.pendingCounts.clear();
    return this.finished([...this.active]);
  }

  private start(step: StepEventMetadata): Report[] {
    // A preview assumes that an unknown input changes, so it announces some steps that never run.
    const needless =
      step.op === 'same' ? (['update', 'delete'] as const) : step.op === 'update' ? (['delete'] as const) : [];
    const dropped = needless.map((op) => this.replace(keyOf({ op, urn: step.urn })));
    if (!isChange(step)) return this.finished(dropped);

    const pending = { ...this.describe(step), isRunning: true };
    dropped.push(this.replace(keyOf(step), pending));
    this.subjects.set(step.urn, pending.subject);
    if (pending.subject && pending.activity) this.active.add(pending.subject);
    return [this.report('started', step, pending), ...this.finished(dropped)];
  }

  private describe(step: StepEventMetadata): Pending {
    const { subject, activity, kind } = describeStep(step) ?? {};
    // A node is not finished before its bookkeeping is, apart from the deletes that Pulumi leaves until the end.
    if (!subject) return { subject: DELETE_OPS.includes(step.op) ? undefined : nodeOf(step) };
    const [doesWork, node] = [kind && DOES_WORK[kind], this.nodes.get(subject)];
    return !doesWork || (node && doesWork(node.change)) ? { subject, activity } : { subject };
  }

  /** Sets or removes a pending step, and returns the subject of the one that was there. */
  private replace(key: string, next?: Pending): string | undefined {
    const count = (step: Pending | undefined, by: number): unknown =>
      step && this.pendingCounts.set(step.subject, (this.pendingCounts.get(step.subject) ?? 0) + by);
    const previous = this.pending.get(key);
    count(previous, -1);
    count(next, 1);
    if (next) this.pending.set(key, next);
    else this.pending.delete(key);
    return previous?.subject;
  }

  private get steps(): Progress['steps'] {
    const total = this.done + this.pending.size;
    return total > 0 ? { done: this.done, total } : undefined;
  }

  private report(kind: Progress['kind'], { op, urn }: StepEventMetadata, { subject, activity }: Pending): Report {
    const words = subject && activity && { subject, activity, node: this.nodes.get(subject)?.place };
    return { kind, urn, message: `${op} ${nameOf(urn)}`, ...words, steps: this.steps };
  }

  private finished(candidates: readonly (string | undefined)[]): Report[] {
    return candidates.flatMap((subject): Report[] => {
      if (!subject || this.pendingCounts.get(subject) || !this.active.delete(subject)) return [];
      const node = this.nodes.get(subject)?.place;
      return [{ kind: 'info', message: `${subject}: done`, subject, node, steps: this.steps }];
    });
  }
}
