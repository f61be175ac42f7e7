import { isDeepStrictEqual } from 'node:util';
import { type Properties, type Resource, type Resources, UNKNOWN } from './resources';
import type { ResourceChange } from './types';

// Pulumi marks a secret, an asset or a reference with this key. The plan never shows the content of such a value.
const SIGNATURE = '4dabf18193072939515e22adb298388d';
const SECRET = '1b47061264138c4ac30d75fd1eb44270';
const MAX_VALUE = 200;

const isObject = (value: unknown): value is Properties => typeof value === 'object' && value !== null;
const isMarked = (value: unknown): value is Properties => isObject(value) && SIGNATURE in value;
const isBranch = (value: unknown): value is Properties => isObject(value) && !isMarked(value);

function mask(_key: string, value: unknown): unknown {
  if (value === UNKNOWN) return '[unknown]';
  if (isMarked(value)) return value[SIGNATURE] === SECRET ? '[secret]' : '[asset]';
  return value;
}

function show(value: unknown): string {
  const text = (JSON.stringify(value, mask) ?? 'none').replace(/"(\[(unknown|secret|asset)\])"/g, '$1');
  return text.length > MAX_VALUE ? `${text.slice(0, MAX_VALUE)}…` : text;
}

export function* differences(before: unknown, after: unknown, path = ''): Iterable<string> {
  if (isBranch(before) && isBranch(after)) {
    for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) {
      const inner = Array.isArray(after) ? `${path}[${key}]` : `${path && `${path}.`}${key}`;
      if (!key.startsWith('__')) yield* differences(before[key], after[key], inner);
    }
  } else if (!isDeepStrictEqual(before ?? undefined, after ?? undefined)) {
    yield `${path}: ${show(before)} → ${show(after)}`;
  }
}

function propertiesOf({ before, after, changedKeys }: Resource): string[] {
  if (!after) return [];
  if (!before) {
    const known = Object.entries(after).filter(([key, value]) => !key.startsWith('__') && value !== UNKNOWN);
    return known.map(([key, value]) => `${key}: ${show(value)}`);
  }
  const secrets = [...new Set(changedKeys)].filter(
    (key) => isMarked(after[key]) && isDeepStrictEqual(before[key], after[key]),
  );
  return [...differences(before, after), ...secrets.map((key) => `${key}: ${show(before[key])} → ${show(after[key])}`)];
}

/** The path at the start of a line from `differences`. */
export const pathOf = (line: string): string => line.slice(0, line.indexOf(': '));

/** Whether the resource is updated, and the path of every input that changes matches the pattern. */
export function updatesOnly(resource: Resource, paths: RegExp): boolean {
  const changed = resource.operation === 'update' ? propertiesOf(resource).map(pathOf) : [];
  return changed.length > 0 && changed.every((path) => paths.test(path));
}

export function resourceChanges(resources: Resources): ResourceChange[] {
  return resources.all.flatMap((resource) => {
    const { operation, type, name } = resource;
    return operation === 'same' ? [] : { operation, type, name, properties: propertiesOf(resource) };
  });
}
