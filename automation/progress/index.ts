import type { EngineEvent, StepEventMetadata } from '@pulumi/pulumi/automation';
import { isNoise, plainText } from '../diagnostics';

export interface Progress {
  readonly stack: string;
  /** A `phase` is the start of a preview or an update. The next three are about one resource's step. */
  readonly kind: 'phase' | 'started' | 'done' | 'failed' | 'info' | 'warning';
  /** For people. */
  readonly message: string;
  readonly urn?: string;
}

export interface CallOptions {
  /** Stops the run once the steps that have begun are done, and releases the stack's lock. */
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

// A step warns on its provider's standard error, which Pulumi calls `info#err`.
const KINDS: Partial<Record<string, Progress['kind']>> = { info: 'info', warning: 'warning', 'info#err': 'warning' };

const IDLE = ['same', 'read', 'refresh', 'replace', 'discard'];

/** Whether the step changes something outside Pulumi's state. */
export function isChange({ op, type, new: now, old }: StepEventMetadata): boolean {
  return !IDLE.includes(op) && (now ?? old)?.custom === true && !type.startsWith('pulumi:providers:');
}

export const nameIn = (urn: string): string => urn.slice(urn.lastIndexOf('::') + 2);

export function progressOf(event: EngineEvent): Omit<Progress, 'stack'> | undefined {
  const { resourcePreEvent, resOutputsEvent, resOpFailedEvent, diagnosticEvent } = event;
  const step = (resourcePreEvent ?? resOutputsEvent ?? resOpFailedEvent)?.metadata;
  if (step && isChange(step)) {
    const kind = resourcePreEvent ? 'started' : resOutputsEvent ? 'done' : 'failed';
    return { kind, urn: step.urn, message: `${step.op} ${nameIn(step.urn)}` };
  }
  const kind = diagnosticEvent && !isNoise(diagnosticEvent) && KINDS[diagnosticEvent.severity];
  return kind ? { kind, urn: diagnosticEvent.urn, message: plainText(diagnosticEvent.message) } : undefined;
}
