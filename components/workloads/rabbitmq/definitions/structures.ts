import { distance } from 'fastest-levenshtein';
import { nearKey } from '../../../../lib/schema/unknown-key';
import { child, quote, type Report } from './report';
import { type Field, normalizeKey } from './scalars';

export type Shape = Record<string, Field<unknown>>;
export type Table = Record<string, unknown>;
export type Located<T> = T & { readonly path: string };

type Read<S extends Shape> = { [K in keyof S]?: NonNullable<ReturnType<S[K]>> };
type Entry = [key: string, value: unknown];

const MAX_DEPTH = 32;

// This avoids `instanceof`, which fails across realms. Class instances, such as a Pulumi Output, are not plain.
export function isPlainObject(value: unknown): value is Table {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

const isPair = (item: unknown): item is Entry =>
  Array.isArray(item) && item.length === 2 && typeof item[0] === 'string';

function entriesOf(value: unknown, path: string, report: Report): Entry[] | undefined {
  if (isPlainObject(value)) return Object.entries(value);
  // Some exports write an Erlang property list as a list of pairs, most often an empty one.
  if (Array.isArray(value) && value.every(isPair)) return value;
  return report.refuse(path, 'is not a plain object; write it as { "key": value }');
}

/** Accepts any JSON value unchanged. */
export function json({ allowNull }: { allowNull: boolean }): Field<unknown> {
  const isJson = (value: unknown, parents: readonly unknown[]): boolean => {
    if (value === null) return allowNull;
    if (!Array.isArray(value) && !isPlainObject(value)) {
      return ['string', 'boolean', 'bigint'].includes(typeof value) || Number.isFinite(value);
    }
    const items: unknown[] = Array.isArray(value) ? [...(value as unknown[])] : Object.values(value);
    const ancestors = [...parents, value];
    return ancestors.length <= MAX_DEPTH && !parents.includes(value) && items.every((item) => isJson(item, ancestors));
  };
  const message = `holds ${allowNull ? '' : 'null or '}something other than plain JSON; remove that`;
  return (value, path, report) => (isJson(value, []) ? value : report.refuse(path, message));
}

/**
 * Parses an object whose known keys may differ in case and separators. `other` parses the remaining keys. A null counts
 * as a missing key.
 */
export function table<S extends Shape>(shape: S, other: (key: string) => Field<unknown>): Field<Read<S> & Table> {
  const known = new Map(Object.entries(shape).map(([key, field]) => [normalizeKey(key), { key, field }]));
  return (value, path, report) => {
    const entries = entriesOf(value, path, report);
    if (!entries) return undefined;
    const values = new Map<string, unknown>();
    for (const [typed, given] of entries) {
      if (given === null) report.change('left out a null', child(path, typed));
      if (given === undefined || given === null) continue;
      const { key, field } = known.get(normalizeKey(typed)) ?? { key: typed, field: other(typed) };
      if (values.has(key)) report.refuse(child(path, typed), `repeats ${quote(key)}; keep one`);
      else values.set(key, field(given, child(path, typed), report));
    }
    return Object.fromEntries([...values].filter(([, read]) => read !== undefined)) as Read<S> & Table;
  };
}

export function unknownKey(shape: Shape): (key: string) => Field<never> {
  const known = Object.keys(shape);
  return (key) => (_value, path, report) => {
    const near = nearKey(key, known);
    return report.refuse(
      path,
      `is not a known key; ${near ? `the nearest is "${near}"` : `use one of ${known.join(', ')}`}`,
    );
  };
}

/** Drops an unknown key as RabbitMQ does, and reports that. A key that looks like a typo is an error. */
function ignoredKey(shape: Shape): (key: string) => Field<never> {
  return (key) => (value, path, report) => {
    const isTypo = Object.keys(shape).some(
      (known) => distance(normalizeKey(key.slice(0, 100)), normalizeKey(known)) <= known.length / 4,
    );
    if (isTypo) return unknownKey(shape)(key)(value, path, report);
    report.change('left out a key that RabbitMQ does not read', path);
    return undefined;
  };
}

/** Like `table`, but returns undefined unless every required key is present and valid. */
export function record<S extends Shape, R extends keyof S & string = never>(
  shape: S,
  required: readonly R[] = [],
  other: (key: string) => Field<unknown> = ignoredKey(shape),
): Field<Read<S> & Required<Pick<Read<S>, NoInfer<R>>>> {
  const readTable = table(shape, other);
  return (value, path, report) => {
    const read = readTable(value, path, report);
    const lacking = required.filter((key) => read?.[key] === undefined);
    if (!read || lacking.length === 0) return read as (Read<S> & Required<Pick<Read<S>, R>>) | undefined;
    const given = entriesOf(value, path, report)?.flatMap(([key, item]) =>
      (item ?? null) === null ? [] : normalizeKey(key),
    );
    for (const key of lacking)
      if (!given?.includes(normalizeKey(key))) report.refuse(child(path, key), 'is missing; add it');
    return undefined;
  };
}

export function list<T extends object>(item: Field<T>): Field<Located<T>[]> {
  return (value, path, report) => {
    // PowerShell writes a list of one item as that item alone.
    const items: unknown = isPlainObject(value) ? [value].filter((only) => Object.keys(only).length > 0) : value;
    if (!Array.isArray(items)) return report.refuse(path, 'is not a list; write it as [ ... ]');
    return items.flatMap((given, index) => {
      const read = item(given, `${path}[${index}]`, report);
      return read ? { ...read, path: `${path}[${index}]` } : [];
    });
  };
}
