import { z } from 'zod';
import { isOmissible } from './edit-cost';

type Schema = z.core.$ZodType;

const BOOLEANS: Record<string, boolean> = { true: true, yes: true, on: true, false: false, no: false, off: false };

/**
 * Turns settings as people type them into the schema's input type. It corrects the letter case of keys, trims and
 * converts scalars, wraps a single value that stands for a list, and drops optional keys that have no value.
 *
 * It leaves everything else as it is, for `parseSettings` to report. So the result has its type only once that passes.
 */
export function normalize<S extends Schema>(schema: S, input: unknown): z.input<S> {
  return normalizeValue(schema, input ?? undefined) as z.input<S>;
}

/** The one of `known` that `typed` stands for, whatever its letter case. */
export function knownKey<Key extends string>(typed: string, known: readonly Key[]): Key | undefined {
  const wanted = typed.trim().toLowerCase();
  return known.find((key) => key.toLowerCase() === wanted);
}

/** Pulumi hands over a key with nothing after it as an empty string, and YAML as null. */
export const isBlank = (value: unknown): boolean => (value ?? '') === '';

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const takesMapping = (schema: Schema): boolean => schema instanceof z.ZodObject || schema instanceof z.ZodRecord;

/** Of a union between a mapping and a single value, the option that has the form of `value`. Otherwise `schema`. */
export function optionFor(schema: Schema, value: unknown): Schema {
  if (!(schema instanceof z.ZodUnion) || !schema.options.some(takesMapping)) return schema;
  return schema.options.find((option) => takesMapping(option) === isMapping(value)) ?? schema;
}

function normalizeValue(declared: Schema, value: unknown): unknown {
  if (isOmissible(declared)) return isBlank(value) ? undefined : normalize(declared.unwrap(), value);
  if (value === undefined) return undefined;
  const schema = optionFor(declared, value);
  if (schema instanceof z.ZodObject && isMapping(value)) return normalizeObject(schema, value);
  if (schema instanceof z.ZodRecord && isMapping(value)) return normalizeRecord(schema, value);
  if (schema instanceof z.ZodArray) {
    const items: unknown[] = Array.isArray(value) ? value : [value];
    return items.map((item) => normalize(schema.element, item));
  }
  return normalizeScalar(schema, value);
}

function normalizeObject(schema: z.ZodObject, mapping: object): object {
  const shape: z.core.$ZodShape = schema.shape;
  const known = Object.keys(shape);
  const entries = renameKeys(mapping, (typed) => knownKey(typed, known)).flatMap(([key, value]) => {
    const field = known.includes(key) && shape[key];
    if (!field) return [[key, value] as const];
    const normalized = normalize(field, value);
    return normalized === undefined ? [] : [[key, normalized] as const];
  });
  return Object.fromEntries(entries);
}

function normalizeRecord({ keyType, valueType }: z.ZodRecord, mapping: object): object {
  const parseKey = (typed: string): string | undefined =>
    z.safeParse(keyType, normalize(keyType, typed)).data?.toString();
  // `gpu:` with nothing after it means an empty label or argument.
  const empty = takesMapping(valueType) ? {} : '';
  return Object.fromEntries(
    renameKeys(mapping, parseKey).map(([key, value]) => [key, normalize(valueType, isBlank(value) ? empty : value)]),
  );
}

/** A key keeps its spelling if another key has its proper name already, so that no value is overwritten. */
function renameKeys(mapping: object, properName: (typed: string) => string | undefined): [string, unknown][] {
  const taken = new Set(Object.keys(mapping));
  return Object.entries(mapping).map(([typed, value]) => {
    const name = properName(typed);
    if (name === undefined || taken.has(name)) return [typed, value];
    taken.add(name);
    return [name, value];
  });
}

/** Undoes what YAML and typing do to a scalar: stray spaces, quotes, missing quotes and letter case. */
function normalizeScalar(schema: Schema, value: unknown): unknown {
  if (schema instanceof z.ZodPipe) return normalizeScalar(schema.in, value);
  if (typeof value === 'object') return value;
  const text = `${value as string}`.trim();
  if (schema instanceof z.ZodNumber) return /^\+?\d+$/.test(text) ? Number(text) : value;
  if (schema instanceof z.ZodBoolean) return BOOLEANS[text.toLowerCase()] ?? value;
  if (schema instanceof z.ZodEnum) return knownKey(text, schema.options.map(String)) ?? value;
  return schema instanceof z.ZodString ? text : value;
}
