// Zod gives up a whole object for one bad field, which would hide the problems that span fields. So this file walks the
// schema itself. In its result, a bad field is a getter that throws, which ends just the rules that read that field.
import { z } from 'zod';
import { redact } from '../redact';
import { isOmissible } from './edit-cost';
import { formTakenBy, isMapping, knownKey, normalize, optionFor, takesMapping } from './normalize';
import { type Problem, refuse, under } from './problems';
import { unknownKeyMessage } from './unknown-key';

type Schema = z.core.$ZodType;

/** A check that spans fields. It ends without a problem when it reads a bad field, even by a spread. */
export type Rule<T> = (settings: T) => Iterable<Problem>;

const BAD = Symbol('bad value');
class BadFieldRead extends Error {}

/** Parses `input` as people type it, and throws one error that lists every problem. */
export function readSettings<S extends z.ZodObject>(
  subject: string,
  schema: S,
  input: unknown,
  rules: readonly Rule<z.output<S>>[] = [],
): z.output<S> {
  return parseSettings(subject, schema, normalize(schema, input), rules);
}

/** Like `readSettings`, for input that has been through `normalize`. */
export function parseSettings<S extends z.ZodObject>(
  subject: string,
  schema: S,
  normalized: unknown,
  rules: readonly Rule<z.output<S>>[],
): z.output<S> {
  const problems: Problem[] = [];
  const settings = parse(schema, normalized ?? {}, '', { root: schema, problems }) as z.output<S>;
  refuse(subject, [...problems, ...applyRules(rules, settings)]);
  return settings;
}

/** Returns what the rule finds before it reads a bad field. */
export function applyRule<T, Found>(rule: (settings: T) => Iterable<Found>, settings: T): Found[] {
  const found: Found[] = [];
  try {
    for (const item of rule(settings)) found.push(item);
  } catch (error) {
    if (!(error instanceof BadFieldRead)) throw error;
  }
  return found;
}

export const applyRules = <T>(rules: readonly Rule<T>[], settings: T): Problem[] =>
  rules.flatMap((rule) => applyRule(rule, settings));

/** Turns a section's rules into rules of the settings that hold it. They are skipped if the section is absent. */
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

interface Walk {
  readonly root: Schema;
  readonly problems: Problem[];
}

type Entry = [key: string | number, value: unknown];

function parse(declared: Schema, value: unknown, path: string, walk: Walk): unknown {
  if (isOmissible(declared)) {
    if (value !== undefined) return parse(declared.unwrap(), value, path, walk);
    if (declared instanceof z.ZodPrefault) return parse(declared.unwrap(), declared.def.defaultValue, path, walk);
    return z.parse(declared, undefined);
  }
  if (value === undefined) {
    walk.problems.push({ path, message: `is missing; add it${requiredKeys(declared)}` });
    return BAD;
  }
  const schema = optionFor(declared, value);
  if (schema instanceof z.ZodObject && isMapping(value)) return parseObject(schema, value, path, walk);
  if (schema instanceof z.ZodRecord && isMapping(value)) return parseRecord(schema, value, path, walk);
  if (schema instanceof z.ZodArray && Array.isArray(value) && value.length > 0) {
    const entries = value.map((item, i): Entry => [i, parse(schema.element, item, `${path}[${i}]`, walk)]);
    return fill([], entries);
  }
  const result = z.safeParse(schema, value, { error: (issue) => wrongType(declared, issue) });
  if (result.success) return result.data;
  walk.problems.push({ path, message: result.error.issues[0]?.message ?? 'is not valid' });
  return BAD;
}

function parseObject(schema: z.ZodObject, mapping: Record<string, unknown>, path: string, walk: Walk): unknown {
  const known = Object.keys(schema.shape);
  for (const typed of Object.keys(mapping).filter((key) => !known.includes(key))) {
    const key = knownKey(typed, known);
    const message = key ? repeats(key) : unknownKeyMessage(typed, schema, path, walk.root);
    walk.problems.push({ path: childPath(path, typed), message });
  }
  const entries = Object.entries<Schema>(schema.shape).map(([key, field]): Entry => {
    return [key, parse(field, mapping[key], childPath(path, key), walk)];
  });
  return fill({}, entries);
}

function parseRecord({ keyType, valueType }: z.ZodRecord, mapping: object, path: string, walk: Walk): unknown {
  const entries = new Map<string, unknown>();
  for (const [typed, value] of Object.entries(mapping)) {
    const entryPath = childPath(path, typed);
    // `normalize` leaves a repeated key as it was typed.
    const key = parse(keyType, normalize(keyType, typed), entryPath, walk);
    const parsed = parse(valueType, value, entryPath, walk);
    if (typeof key !== 'string') continue;
    if (entries.has(key)) walk.problems.push({ path: entryPath, message: repeats(key) });
    entries.set(key, parsed);
  }
  return fill({}, [...entries]);
}

function fill(target: object, entries: readonly Entry[]): object {
  const throwBadField = (): never => {
    throw new BadFieldRead();
  };
  for (const [key, value] of entries) {
    if (value === undefined) continue;
    const access = value === BAD ? { get: throwBadField } : { value, writable: true };
    Object.defineProperty(target, key, { ...access, enumerable: true, configurable: true });
  }
  return target;
}

function wrongType(schema: Schema, issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_value') return `is ${JSON.stringify(issue.input)}; use ${issue.values.join(' or ')}`;
  if (issue.code !== 'invalid_type') return undefined;
  if (schema instanceof z.ZodUnion && typeof issue.input === 'object')
    return `must be a ${[...new Set(schema.options.map(formTakenBy))].join(' or a ')}`;
  if (takesMapping(schema)) return `must be a mapping${requiredKeys(schema)}`;
  return issue.expected === 'boolean' ? 'must be true or false' : 'must be a single value, not a list or a mapping';
}

function requiredKeys(schema: Schema): string {
  if (!(schema instanceof z.ZodObject)) return '';
  const required = Object.entries<Schema>(schema.shape).filter(([, field]) => field._zod.optin === undefined);
  return required.length > 0 ? `, with ${required.map(([key]) => key).join(', ')}` : '';
}

const repeats = (key: string): string => `repeats "${key}"; keep one`;

// A key may be a URL, and people put passwords in those.
const childPath = (path: string, key: string): string => (path && `${path}.`) + redact(key, { isOneValue: true });
