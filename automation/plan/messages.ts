import type { DiagnosticEvent, EngineEvent } from '@pulumi/pulumi/automation';
import { OUTAGE_WARNINGS } from '../../lib/contracts/preview';
import { causeFirst, isClosingError, isNoise, plainText } from '../diagnostics';

function messagesOf(events: readonly EngineEvent[], ...severities: DiagnosticEvent['severity'][]): string[] {
  const texts = events.flatMap(({ diagnosticEvent: event }) =>
    event && severities.includes(event.severity) && !isNoise(event) ? causeFirst(event.message) : [],
  );
  return [...new Set(texts)];
}

function policyMessages(events: readonly EngineEvent[], isMandatory: boolean): string[] {
  return events.flatMap(({ policyEvent: event }) =>
    event && (event.enforcementLevel === 'mandatory') === isMandatory
      ? `${event.policyName}: ${plainText(event.message)}`
      : [],
  );
}

/** A step's warnings arrive as its provider's standard error. Those about an outage are left to the quorum section. */
export function warningsOf(events: readonly EngineEvent[]): string[] {
  return [...messagesOf(events, 'warning', 'info#err'), ...policyMessages(events, false)].filter(
    (text) => !Object.values(OUTAGE_WARNINGS).some((warning) => text.includes(warning)),
  );
}

/** Prefers the engine's own errors, since `failure` repeats them among all of Pulumi's other output. */
export function errorsOf(events: readonly EngineEvent[], failure?: string): string[] {
  const errors = [...messagesOf(events, 'error'), ...policyMessages(events, true)];
  const telling = errors.filter((text) => !isClosingError(text));
  if (telling.length > 0) return telling;
  return failure === undefined ? errors : [causeFirst(failure) || 'The preview failed without a message'];
}
