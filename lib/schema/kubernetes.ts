import { z } from 'zod';
import { DNS_NAME, lowerCase, matching, oneLine, parsed } from './fields';

const NAME = /^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i;
const EFFECTS = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'];

function isKey(text: string): boolean {
  const [name = '', prefix, ...rest] = text.split('/').reverse();
  return NAME.test(name) && (prefix === undefined || DNS_NAME.test(prefix)) && rest.length === 0;
}

const isValue = (text: string): boolean => text === '' || NAME.test(text);

export const ZONE_LABEL = 'topology.kubernetes.io/zone';

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: string;
}

/** Reads `key=value:Effect` or `key:Effect`, as `kubectl taint` takes them. */
export function parseTaint(text: string): Taint | undefined {
  const [, key = '', value = '', typed = ''] = /^([^\s=:]+)\s*(?:=\s*([^\s:]*))?\s*:\s*(\w+)$/.exec(text) ?? [];
  const effect = EFFECTS.find((known) => known.toLowerCase() === typed.toLowerCase());
  return effect && isKey(key) && isValue(value) ? { key, ...(value && { value }), effect } : undefined;
}

export const taintsOf = (texts: readonly string[] = []): Taint[] => texts.flatMap((text) => parseTaint(text) ?? []);

export const storageClassName = lowerCase(DNS_NAME, 'letters, digits, inner hyphens and dots');

export const role = z.enum(['control-plane', 'worker']);
export type Role = z.output<typeof role>;

const key = parsed((text) => (isKey(text) ? text : undefined), 'a label key such as example.com/tier');

export const annotations = z.record(key, z.string()).default({});

export const labels = z
  .record(key, matching(new RegExp(`^$|${NAME.source}`, 'i'), 'at most 63 letters, digits and inner - _ .'))
  .default({});

export const taints = z
  .array(parsed((text) => parseTaint(text) && text, `key=value:Effect, where Effect is ${EFFECTS.join(' or ')}`))
  .default([]);

// The rules judge the name, since they can tell a misspelt flag from the rest of a value that a comma has split.
const flagName = parsed((text) => /^(?:--)?(\P{Cc}+)$/u.exec(text.toLowerCase())?.[1], "a flag's name");
const flagValue = z.union([oneLine, z.array(oneLine).min(1)], 'must be one line of text, or a list of such lines');
export const extraArgs = z.record(flagName, flagValue).default({});
