// From a stack file's values to what Pulumi hands the program.
import deepmerge from 'deepmerge';
import { checkStack, inProject, type Problem, sameKey, SECRET_KEYS, SettingsError } from '../config/tooling';
import type { StackConfig } from '../config/tooling';
import { ConfigError } from './errors';
import type { Project } from './project';
import { isMapping } from './yaml-file';

type Values = Readonly<Record<string, unknown>>;

const isSecure = (value: unknown): boolean => isMapping(value) && Object.keys(value).join() === 'secure';

export const secretKeyOf = (key: string): string | undefined => SECRET_KEYS.find((name) => sameKey(key, name));

/** A key's name within the project, or undefined for another namespace's key. */
export function ownKey(project: Project, key: string): string | undefined {
  if (!key.includes(':')) return key;
  return key.startsWith(`${project.name}:`) ? key.slice(project.name.length + 1).replace(/^config:/, '') : undefined;
}

export function sectionsOf(project: Project, config: unknown): Record<string, unknown> {
  const entries = Object.entries(isMapping(config) ? config : {}).map(([key, value]) => [ownKey(project, key), value]);
  return Object.fromEntries(entries.filter(([key]) => key !== undefined)) as Record<string, unknown>;
}

const holdsSecure = (value: unknown): boolean =>
  isSecure(value) || (typeof value === 'object' && Object.values(value ?? {}).some(holdsSecure));

/** Whether a value that the rules must read is encrypted. */
export const needsDecrypting = (sections: Values): boolean =>
  Object.entries(sections).some(([key, value]) => !secretKeyOf(key) && holdsSecure(value));

/** `decrypted` has the sections as Pulumi prints them with their secrets. */
export function checkValues(subject: string, project: Project, file: Values, decrypted: Values = {}): StackConfig {
  const revealed: string[] = [];
  const reveal = (value: unknown, plain: unknown): unknown => {
    if (isSecure(value)) revealed.push(typeof plain === 'string' ? plain : '');
    if (isSecure(value) || !holdsSecure(value)) return isSecure(value) ? plain : value;
    const inner = Object.entries(value as object).map(([key, item]) => [key, reveal(item, (plain as Values)?.[key])]);
    return Array.isArray(value) ? inner.map(([, item]) => item) : Object.fromEntries(inner);
  };
  const sections = deepmerge(sectionsOf(project, project.config), sectionsOf(project, file.config), {
    arrayMerge: (_, own: unknown[]) => own,
  });
  const input = Object.entries(sections).map(([key, value]) => {
    return [key, secretKeyOf(key) ? true : parseJson(reveal(value, decrypted[key]))] as const;
  });

  const problems = [...ignoredKeys(project, file)];
  try {
    const settings = inProject(project.dir, () => checkStack(subject, Object.fromEntries(input)));
    if (problems.length === 0) return settings;
  } catch (error) {
    if (!(error instanceof SettingsError)) throw error;
    // A message may quote a part of the value, in any form.
    const hide = (message: string): string =>
      revealed.length > 0 ? message.replace(/"(\\.|[^"])*"/g, (quoted) => mask(quoted, revealed)) : message;
    problems.push(...error.problems.map(({ path, message }) => ({ path, message: hide(message) })));
  }
  throw new ConfigError(subject, problems);
}

function mask(quoted: string, secrets: readonly string[]): string {
  const text = quoted.slice(1, -1).toLowerCase();
  return secrets.some((secret) => JSON.stringify(secret).toLowerCase().includes(text)) ? '[secret]' : quoted;
}

function parseJson(value: unknown): unknown {
  try {
    return typeof value === 'string' ? JSON.parse(value) : value;
  } catch {
    return value || undefined;
  }
}

/** Pulumi passes over these in silence, and would then delete what they describe. */
function* ignoredKeys(project: Project, file: Values): Iterable<Problem> {
  for (const path of Object.keys(file)) {
    const isMisplaced = path.includes(':') || (path !== 'config' && sameKey(path, 'config'));
    if (isMisplaced) yield { path, message: 'is ignored by Pulumi; indent every section under `config:`' };
  }
  const seen = new Set<string>();
  for (const path of Object.keys(isMapping(file.config) ? file.config : {})) {
    const key = ownKey(project, path);
    if (key !== undefined && seen.has(key)) yield { path, message: `repeats "${key}"; keep one` };
    if (key !== undefined) seen.add(key);
    else if (letters(path.split(':')[0] ?? '') === letters(project.name)) {
      yield { path, message: `is ignored by Pulumi; write its prefix as ${project.name}:` };
    }
  }
}

const letters = (name: string): string => name.toLowerCase().replace(/[^a-z0-9]/g, '');
