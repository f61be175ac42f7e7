import { stripVTControlCharacters } from 'node:util';
import type { DiagnosticEvent, EngineEvent } from '@pulumi/pulumi/automation';

/** Says nothing that the other errors don't. */
const EMPTY_ERROR = /^(preview|update) failed$/;
/** The plan's quorum says these. */
const TOLD = /is the only control plane: the API is down|has one broker, and is down/;

/** Pulumi masks the stack's secrets, but not a password in the backend's URL. */
const clean = (text: string): string =>
  stripVTControlCharacters(text.replace(/<\{%.*?%\}>/g, ''))
    .replace(/\r\n?/g, '\n')
    .replace(/\n +at .*/g, '')
    .replace(/:\/\/[^\s/@:]*:[^\s/]*@/g, '://[secret]@')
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

/** A step's warnings are its provider's standard error. */
export function warningsOf(events: readonly EngineEvent[]): string[] {
  return [...messagesOf(events, 'warning', 'info#err'), ...policyMessages(events, false)].filter(
    (text) => !TOLD.test(text),
  );
}

/** The engine's own errors if it has any, since `failure` then repeats them amid all its output. */
export function errorsOf(events: readonly EngineEvent[], failure?: string): string[] {
  const errors = [...messagesOf(events, 'error'), ...policyMessages(events, true)];
  const telling = errors.filter((text) => !EMPTY_ERROR.test(text));
  if (telling.length > 0) return telling;
  return failure === undefined ? errors : [clean(failure) || 'The preview failed without a message'];
}
