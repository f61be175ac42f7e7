// Turns the messages of Pulumi and its plugins into what an operator should read.
import { stripVTControlCharacters } from 'node:util';
import type { DiagnosticEvent } from '@pulumi/pulumi/automation';
import { redact } from '../lib/redact';

/** Each rule removes or moves what one layer puts in front of a cause. The outermost layer comes first. */
const REWRITES: readonly (readonly [pattern: RegExp, replacement: string])[] = [
  // Pulumi's engine.
  [/^Preview failed: /, ''],
  [/^\S+ resource '[^\n]*?' has a problem: /, ''],
  [/^\S+ resource '[^\n]*?': property (\S+) value .*? has a problem: /s, '$1: '],
  // Its Node.js host.
  [/^Running program '.*' failed with an unhandled exception:\s+(\w*Error: )?/, ''],
  // A plugin's list of errors, when it holds only one.
  [/^1 error occurred:\s+\* /, ''],
  // The `command` plugin, for a script that printed something, one that printed nothing, and a failed login.
  [/^[^\n]*?: running "(?:[^"\\]|\\.)*":\s+(?=\S)/, ''],
  [/^([^\n]*?): running "(?:[^"\\]|\\.)*":$/, 'the script ended without a message ($1)'],
  [/^after (\d+) failed attempts: (.*)/, '$2 (SSH, after $1 attempts)'],
  // lib/ssh/scripts/prelude.sh, which prints the cause last, as the end of the step's log.
  [/^(\S+): step (".*:)(\n(?:.*\n)*?)error: (.+)/, '$1: $4\nThe step $2$3error: $4'],
];

/** Go's Kubernetes client and Node.js write these to a plugin's standard error. */
const LIBRARY_LOG = /^([IWE]\d{4} [\d:.]+ |\(node:\d+\) |\(Use `node --trace-)/;

/** Removes colors, stack traces and credentials. Pulumi masks the stack's secrets, but not those in a backend's URL. */
export function plainText(message: string): string {
  const text = stripVTControlCharacters(message.replace(/<\{%.*?%\}>/g, ''));
  return redact(text.replace(/\r\n?/g, '\n').replace(/\n\s+at .*/g, '')).trim();
}

/** An error's text, starting with its cause. */
export function causeFirst(message: string): string {
  return REWRITES.reduce((text, [pattern, replacement]) => text.replace(pattern, replacement), plainText(message));
}

/** Whether this is the error with which Pulumi ends every failed run, and which adds nothing to the others. */
export const isClosingError = (text: string): boolean => /^(update|preview|destroy|refresh) failed$/.test(text);

/** Whether an operator can do without the message. An ephemeral one is a plugin's status line, such as a retry. */
export function isNoise({ ephemeral, severity, message }: DiagnosticEvent): boolean {
  const text = plainText(message);
  return ephemeral === true || text === '' || (severity === 'info#err' && LIBRARY_LOG.test(text));
}
