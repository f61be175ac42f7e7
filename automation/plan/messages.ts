import type { DiagnosticEvent, EngineEvent } from '@pulumi/pulumi/automation';
import { stripVTControlCharacters } from 'node:util';
import { OUTAGE_WARNINGS } from '../../lib/contracts/preview';
import { redact } from '../../lib/redact';

/** The engine ends every failed run with this line, which adds nothing to the errors before it. */
const EMPTY_ERROR = /^(preview|update) failed$/;

/** Pulumi masks the stack's secrets, but not a password in the backend's URL. */
const clean = (text: string): string =>
  redact(stripVTControlCharacters(text.replace(/<\{%.*?%\}>/g, '')))
    .replace(/\r\n?/g, '\n')
    .replace(/\n +at .*/g, '')
    .replace(/^pulumi-nodejs:dynamic\S+ resource '.*?' has a problem: (?=\S+: )/, '')
    .trim();

function messagesOf(events: readonly EngineEvent[], ...severities: DiagnosticEvent['severity'][]): string[] {
  const texts = events.flatMap(({ diagnosticEvent: event }) =>
    event && severities.includes(event.severity) && !event.ephemeral ? clean(event.message) : [],
  );
  return [...new Set(texts)].filter(Boolean);
}

function policyMessages(events: readonly EngineEvent[], isMandatory: boolean): string[] {
  return events.flatMap(({ policyEvent: event }) =>
    event && (event.enforcementLevel === 'mandatory') === isMandatory
      ? `${event.policyName}: ${clean(event.message)}`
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
  const telling = errors.filter((text) => !EMPTY_ERROR.test(text));
  if (telling.length > 0) return telling;
  return failure === undefined ? errors : [clean(failure) || 'The preview failed without a message'];
}
