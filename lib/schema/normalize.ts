import { z } from 'zod';
import { isOmissible } from './edit-cost';

type Schema = z.core.$ZodType;

// Proxmox separates tags with semicolons, and name servers with spaces.
const SEPARATORS = [/\n/, /[,;\n]/, /[,;\s]/];
const BOOLEANS: Record<string, boolean> = { true: true, yes: true, on: true, false: false, no: false, off: false };

/**
 * Turns settings as people type them into the schema's input type. It corrects the letter case of keys, trims and
 * converts scalars, makes a list of a single value that stands for one, and drops optional keys that have no value.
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

type Form = 'mapping' | 'list' | 'single value';

const formOf = (value: unknown): Form =>
  isMapping(value) ? 'mapping' : Array.isArray(value) ? 'list' : 'single value';

export const formTakenBy = (schema: Schema): Form =>
  takesMapping(schema) ? 'mapping' : schema instanceof z.ZodArray ? 'list' : 'single value';

/** Of a union between a mapping, a list and a single value, the option that has the form of `value`. Otherwise `schema`. */
export function optionFor(schema: Schema, value: unknown): Schema {
  if (!(schema instanceof z.ZodUnion)) return schema;
  const taking = (form: Form): Schema | undefined => schema.options.find((option) => formTakenBy(option) === form);
  if (!taking('mapping') && !taking('list')) return schema;
  return taking(formOf(value)) ?? taking('single value') ?? taking('list') ?? schema;
}

function normalizeValue(declared: Schema, value: unknown): unknown {
  if (isOmissible(declared)) return isBlank(value) ? undefined : normalize(declared.unwrap(), value);
  if (value === undefined) return undefined;
  const schema = optionFor(declared, value);
  if (schema instanceof z.ZodObject && isMapping(value)) return normalizeObject(schema, value);
  if (schema instanceof z.ZodRecord && isMapping(value)) return normalizeRecord(schema, value);
  if (schema instanceof z.ZodArray) {
    const items: unknown[] = Array.isArray(value) ? value : itemsIn(value, schema.element);
    return items.map((item) => normalize(schema.element, item));
  }
  return normalizeScalar(schema, value);
}

/**
 * The items that one value stands for. A text such as `a, b` is split only if it can't be one item and each of its parts
 * can, so an item that may hold a comma stays whole.
 */
function itemsIn(value: unknown, element: Schema): unknown[] {
  const isItem = (text: string): boolean => z.safeParse(element, normalize(element, text)).success;
  if (typeof value !== 'string' || isItem(value)) return [value];
  const splits = SEPARATORS.map((separator) => value.split(separator).filter((part) => part.trim()));
  return splits.find((parts) => parts.length > 0 && parts.every(isItem)) ?? [value];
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
  // A free-form mapping is passed on as it is, since a null in it may mean something, as it does to Helm.
  if (keyType instanceof z.ZodString && valueType instanceof z.ZodUnknown) return mapping;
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

/** `controlPlane` and `control_plane` are the same word as `control-plane`. */
const word = (text: string): string => text.toLowerCase().replace(/(?<=[a-z])[ _-](?=[a-z])/g, '');

/** Undoes what YAML and typing do to a scalar: stray spaces, quotes, missing quotes and letter case. */
function normalizeScalar(schema: Schema, value: unknown): unknown {
  if (schema instanceof z.ZodPipe) return normalizeScalar(schema.in, value);
  if (typeof value === 'object') return value;
  const text = `${value as string}`.trim();
  if (schema instanceof z.ZodNumber) return /^[+-]?\d+$/.test(text) ? Number(text) : value;
  if (schema instanceof z.ZodBoolean) return BOOLEANS[text.toLowerCase()] ?? value;
  if (schema instanceof z.ZodEnum) return schema.options.find((option) => word(`${option}`) === word(text)) ?? value;
  return schema instanceof z.ZodString ? text : value;
}
