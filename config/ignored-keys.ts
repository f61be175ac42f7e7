// Pulumi passes over a key that is not where it belongs, and would then delete what that key describes.
import { savedStack } from '../lib/pulumi/outputs';
import { type Problem, refuse } from '../lib/schema/problems';
import { stackSchema } from './schema';
import { isGiven, sameKey } from './typed';

/** Settings of Pulumi's providers that happen to have the name of one of our sections. */
const PROVIDERS_KEYS = ['kubernetes:cluster', 'kubernetes:kubeconfig', 'proxmoxve:ssh'];

const isSection = (key: string): boolean => Object.keys(stackSchema.shape).some((name) => sameKey(key, name));
const letters = (name: string): string => name.toLowerCase().replace(/[^a-z0-9]/g, '');

/** A key's name within the project, or undefined for another namespace's key. */
export function keyInProject(project: string, key: string): string | undefined {
  if (!key.includes(':')) return key;
  return key.startsWith(`${project}:`) ? key.slice(project.length + 1).replace(/^config:/, '') : undefined;
}

export function* wrongPrefixes(project: string, keys: readonly string[]): Iterable<Problem> {
  for (const path of keys.filter((key) => keyInProject(project, key) === undefined && !PROVIDERS_KEYS.includes(key))) {
    const parts = path.split(':');
    if (letters(parts[0] ?? '') === letters(project) || isSection(parts.at(-1) ?? '')) {
      yield { path, message: `is ignored by Pulumi; write its prefix as ${project}:` };
    }
  }
}

/** What only the file itself shows, as Pulumi hands none of it to the program. */
export function* misplacedKeys(project: string, file: Readonly<Record<string, unknown>>): Iterable<Problem> {
  for (const path of Object.keys(file)) {
    const isMisplaced = path.includes(':') || isSection(path) || (path !== 'config' && sameKey(path, 'config'));
    if (isMisplaced) yield { path, message: 'is ignored by Pulumi; indent every section under `config:`' };
  }
  const seen = new Set<string | undefined>();
  for (const path of Object.keys(file.config ?? {})) {
    const key = keyInProject(project, path);
    if (key !== undefined && seen.has(key)) yield { path, message: `repeats "${key}"; keep one` };
    seen.add(key);
  }
}

/** A bare `operators:` is what is left when its entries lose their indent. Its failure ends the run before any delete. */
export async function refuseBareOperators(subject: string, input: Readonly<Record<string, unknown>>): Promise<void> {
  if (!Object.entries(input).some(([key, value]) => sameKey(key, 'operators') && !isGiven(value))) return;
  const names = [...(await savedStack()).byName('OperatorTerms').keys()];
  const message = `has nothing under it, which would delete ${names.join(', ')}; if you mean that, remove the key too`;
  refuse(subject, names.length > 0 ? [{ path: 'operators', message }] : []);
}
