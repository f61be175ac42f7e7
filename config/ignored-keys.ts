// Pulumi silently ignores a key that is not where it belongs, and would then delete the resources that the key describes.
import { savedStack } from '../lib/pulumi/outputs';
import { nameOf } from '../lib/pulumi/saved-stack';
import { isBlank, knownKey } from '../lib/schema/normalize';
import { type Problem, refuse } from '../lib/schema/problems';
import { stackSchema } from './schema';

/** Settings of Pulumi's providers that happen to have the name of one of our sections. */
const PROVIDER_KEYS = ['kubernetes:cluster', 'kubernetes:kubeconfig', 'proxmoxve:ssh'];

const isSection = (key: string): boolean => knownKey(key, Object.keys(stackSchema.shape)) !== undefined;
const letters = (name: string): string => name.toLowerCase().replace(/[^a-z0-9]/g, '');

/** Returns a key without the project's prefix, or undefined for a key of another namespace. */
export function keyInProject(project: string, key: string): string | undefined {
  if (!key.includes(':')) return key;
  return key.startsWith(`${project}:`) ? key.slice(project.length + 1).replace(/^config:/, '') : undefined;
}

/** Finds the keys that look like ours, but have another prefix than the project's name. */
export function* wrongPrefixes(project: string, keys: readonly string[]): Iterable<Problem> {
  for (const path of keys.filter((key) => keyInProject(project, key) === undefined && !PROVIDER_KEYS.includes(key))) {
    const parts = path.split(':');
    if (letters(parts[0] ?? '') === letters(project) || isSection(parts.at(-1) ?? '')) {
      yield { path, message: `is ignored by Pulumi; write its prefix as ${project}:` };
    }
  }
}

/** Finds sections outside `config:` and repeated sections. Only the file shows them, as Pulumi hands neither over. */
export function* misplacedKeys(project: string, file: Readonly<Record<string, unknown>>): Iterable<Problem> {
  for (const path of Object.keys(file)) {
    const isMisplaced = path.includes(':') || isSection(path) || (path !== 'config' && knownKey(path, ['config']));
    if (isMisplaced) yield { path, message: 'is ignored by Pulumi; indent every section under `config:`' };
  }
  const seen = new Set<string | undefined>();
  for (const path of Object.keys(file.config ?? {})) {
    const key = keyInProject(project, path);
    if (key !== undefined && seen.has(key)) yield { path, message: `repeats "${key}"; keep one` };
    seen.add(key);
  }
}

/**
 * An `operators:` or `charts:` with nothing under it is what remains when its entries lose their indent. If the stack
 * has such entries, this rejects, which ends the run before anything is deleted.
 */
export async function refuseBareSections(subject: string, input: Readonly<Record<string, unknown>>): Promise<void> {
  const isBare = (section: string): boolean =>
    Object.entries(input).some(([key, value]) => knownKey(key, [section]) && isBlank(value));
  const bare = Object.entries(ENTRY_TYPES).filter(([section]) => isBare(section));
  if (bare.length === 0) return;
  const saved = await savedStack();
  const problems = bare.flatMap(([path, kind]) => {
    // An add-on's chart is inside another component.
    const entries = saved.all(kind).filter(({ urn }) => urn.split('$').length <= 2);
    const names = entries.map(({ urn }) => nameOf(urn)).join(', ');
    const message = `has nothing under it, which would delete ${names}; if you mean that, remove the key too`;
    return names ? { path, message } : [];
  });
  refuse(subject, problems);
}

/** A kind of step that each entry of the section has. */
const ENTRY_TYPES = { operators: 'OperatorTerms', charts: 'ChartRevision' };
