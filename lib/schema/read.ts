import { closest } from 'fastest-levenshtein';
import { z } from 'zod';
import { redact } from '../redact';
import { type Problem, refuse, under } from './problems';

/** A rule that spans fields. It is skipped when it touches a field that is itself bad. */
export type Rule<T> = (settings: T) => Iterable<Problem>;

const BAD = Symbol('bad value');
class BadFieldTouched extends Error {}

const BOOLEANS: Record<string, boolean> = { true: true, yes: true, on: true, false: false, no: false, off: false };

/** Parses `input` as people type it, and throws one error that lists every problem. */
export function readSettings<S extends z.ZodObject>(
  subject: string,
  schema: S,
  input: unknown,
  rules: readonly Rule<z.output<S>>[] = [],
): z.output<S> {
  const problems: Problem[] = [];
  const settings = read(schema, input ?? {}, '', problems) as z.output<S>;
  for (const rule of rules) problems.push(...applyRule(rule, settings));
  refuse(subject, problems);
  return settings;
}

/** What the rule finds before it touches a bad field. */
export function applyRule<T, Found>(rule: (settings: T) => Iterable<Found>, settings: T): Found[] {
  const found: Found[] = [];
  try {
    for (const item of rule(settings)) found.push(item);
  } catch (error) {
    if (!(error instanceof BadFieldTouched)) throw error;
  }
  return found;
}

/** A section's own rules, as rules of what holds it. They are skipped if it is absent. */
export function sectionRules<T, S>(
  pick: (whole: T) => S | undefined,
  path: string,
  rules: readonly Rule<S>[],
): Rule<T>[] {
  return rules.map((rule) => (whole) => {
    const section = pick(whole);
    return section ? under(path, applyRule(rule, section)) : [];
  });
}

// Zod gives up a whole object for one bad field, which would hide the cross-field problems. So walk it here.
function read(schema: z.core.$ZodType, input: unknown, path: string, problems: Problem[]): unknown {
  const given = input ?? undefined;
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault) {
    // Pulumi hands over a key with nothing after it as an empty string.
    if (given !== undefined && given !== '') return read(schema.unwrap(), given, path, problems);
    if (schema instanceof z.ZodPrefault) return read(schema.unwrap(), schema.def.defaultValue, path, problems);
    return z.parse(schema, undefined);
  }
  if (given === undefined) {
    problems.push({ path, message: `is missing; add it${expectedKeys(schema)}` });
    return BAD;
  }
  if (schema instanceof z.ZodUnion) {
    const fitting = schema.options.find((option) => isMapping(option) === isObject(given));
    if (fitting && schema.options.some(isMapping)) return read(fitting, given, path, problems);
  }
  if (schema instanceof z.ZodObject && isObject(given)) return readObject(schema, given, path, problems);
  if (schema instanceof z.ZodRecord && isObject(given)) return readRecord(schema, given, path, problems);
  if (schema instanceof z.ZodArray) {
    const items: unknown[] = Array.isArray(given) ? given : [given];
    const entries = items.map((item, i): Entry => [i, read(schema.element, item, `${path}[${i}]`, problems)]);
    if (entries.length > 0) return fill([], entries);
  }
  const result = z.safeParse(schema, tidy(schema, given), { error: (issue) => wrongType(schema, issue) });
  if (result.success) return result.data;
  problems.push({ path, message: result.error.issues[0]?.message ?? 'is not valid' });
  return BAD;
}

type Entry = [key: string | number, value: unknown];

function readObject(schema: z.ZodObject, input: object, path: string, problems: Problem[]): unknown {
  const shape: z.core.$ZodShape = schema.shape;
  const known = Object.keys(shape);
  const values = new Map<string, unknown>();
  for (const [typed, value] of Object.entries(input)) {
    const key = known.find((name) => name.toLowerCase() === typed.trim().toLowerCase());
    if (key === undefined) {
      const message = `is not a known key; the nearest is "${closest(typed, known)}"`;
      problems.push({ path: child(path, typed), message });
    } else if (values.has(key)) problems.push({ path: child(path, typed), message: `repeats "${key}"; keep one` });
    else values.set(key, value);
  }
  const entries = Object.entries(shape).map(([key, field]): Entry => {
    return [key, read(field, values.get(key), child(path, key), problems)];
  });
  return fill({}, entries);
}

function readRecord(schema: z.ZodRecord, input: object, path: string, problems: Problem[]): unknown {
  const entries = new Map<string, unknown>();
  for (const [typed, value] of Object.entries(input)) {
    const key = read(schema.keyType, typed, child(path, typed), problems);
    const parsed = read(
      schema.valueType,
      (value ?? '') === '' ? emptyValue(schema.valueType) : value,
      child(path, typed),
      problems,
    );
    if (typeof key !== 'string') continue;
    if (entries.has(key)) problems.push({ path: child(path, typed), message: `repeats "${key}"; keep one` });
    entries.set(key, parsed);
  }
  return fill({}, [...entries]);
}

function fill(target: object, entries: readonly Entry[]): object {
  const trap = (): never => {
    throw new BadFieldTouched();
  };
  for (const [key, value] of entries) {
    if (value === undefined) continue;
    const access = value === BAD ? { get: trap } : { value, writable: true };
    Object.defineProperty(target, key, { ...access, enumerable: true, configurable: true });
  }
  return target;
}

/** Undoes what YAML and typing do to a scalar: stray spaces, quotes, missing quotes, letter case. */
function tidy(schema: z.core.$ZodType, value: unknown): unknown {
  if (schema instanceof z.ZodPipe) return tidy(schema.in, value);
  if (typeof value === 'object') return value;
  const text = `${value as string}`.trim();
  if (schema instanceof z.ZodNumber) return /^\+?\d+$/.test(text) ? Number(text) : value;
  if (schema instanceof z.ZodBoolean) return BOOLEANS[text.toLowerCase()] ?? value;
  if (schema instanceof z.ZodEnum) {
    return schema.options.find((option) => `${option}`.toLowerCase() === text.toLowerCase()) ?? value;
  }
  return schema instanceof z.ZodString ? text : value;
}

function wrongType(schema: z.core.$ZodType, issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_value') return `is ${JSON.stringify(issue.input)}; use ${issue.values.join(' or ')}`;
  if (issue.code !== 'invalid_type') return undefined;
  if (isMapping(schema)) return `must be a mapping${expectedKeys(schema)}`;
  return issue.expected === 'boolean' ? 'must be true or false' : 'must be a single value, not a list or a mapping';
}

function expectedKeys(schema: z.core.$ZodType): string {
  if (!(schema instanceof z.ZodObject)) return '';
  const shape: z.core.$ZodShape = schema.shape;
  const required = Object.entries(shape).filter(([, field]) => field._zod.optin === undefined);
  return required.length > 0 ? `, with ${required.map(([key]) => key).join(', ')}` : '';
}

// `gpu:` with nothing after it is YAML's null, and means an empty label or argument.
const emptyValue = (schema: z.core.$ZodType): unknown => (isMapping(schema) ? {} : '');
const isMapping = (schema: z.core.$ZodType): boolean => schema instanceof z.ZodObject || schema instanceof z.ZodRecord;
const isObject = (value: unknown): value is object => typeof value === 'object' && !Array.isArray(value);
// A key may be a URL, and people put passwords in those.
const child = (path: string, key: string): string => (path && `${path}.`) + redact(key, { isOneValue: true });
