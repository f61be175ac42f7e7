// Finds the values that YAML turns into something other than what was typed. Pulumi hands the program only the result, so
// this looks at the file. It refuses them, and doesn't restore the text: a running stack was built from the result, and
// `pulumi config set` writes the result into the file.
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { redact } from '../lib/redact';
import { unwrapped } from '../lib/schema/edit-cost';
import { knownKey, normalize, optionFor } from '../lib/schema/normalize';
import { type Problem, SettingsError } from '../lib/schema/problems';
import { distributionOf } from './distribution';
import { keyInProject } from './ignored-keys';
import { stackSchema } from './schema';
import { checkStack, type StackConfig } from './stack';
import { isWrittenScalar, type Written, type WrittenMapping, type WrittenScalar } from './yaml';

type Schema = z.core.$ZodType;

/** Where a number is meant as one, though the schema takes text too. */
const NUMERIC = [
  /^pools\.[^.]+\.(retired(\[\d+\])?|members\.[^.]+)$/,
  /\.(requests|limits)\.cpu$/,
  // The rules refuse a number in a field of these that takes text.
  /^cluster\.(kubelet|kubeProxy)\.config\./,
];
/** Programs that read `True` and `true` alike. */
const SWITCHES = /\.extraArgs\.|^rabbitmq\.config\./;
const HELM_VALUES = /\.values\./;
const SECRET = /(password|passwords|secret|secretId|token|key|cookie|pass)$/i;
const GO_TIME = /^\d{4}-\d\d-\d\d \d\d:\d\d:[\d.]+ [+-]\d{4} \S+$/;

/** Like `checkStack`, for sections that come from the `config` of a file. */
export function checkWrittenStack(
  subject: string,
  sections: Record<string, unknown>,
  written: { readonly project: string; readonly config: WrittenMapping },
  otherProblems: readonly Problem[],
): StackConfig {
  const own = [...written.config].flatMap(([key, entry]) => {
    const name = keyInProject(written.project, key);
    return name === undefined ? [] : [[name, entry] as const];
  });
  const schema = stackSchema.extend({ cluster: distributionOf(sections).schema });
  const causes = [...misreadings(new Map(own), schema, '')];
  let problems: readonly Problem[] = [];
  try {
    const stack = checkStack(subject, sections, otherProblems);
    if (causes.length === 0) return stack;
  } catch (error) {
    if (!(error instanceof SettingsError)) throw error;
    problems = error.problems;
  }
  // Whatever else is wrong with a misread value follows from the misreading.
  const misread = new Set(causes.map(({ path }) => path.toLowerCase()));
  throw new SettingsError(subject, [...causes, ...problems.filter(({ path }) => !misread.has(path.toLowerCase()))]);
}

function* misreadings(written: Written, declared: Schema, path: string): Iterable<Problem> {
  const schema = optionFor(unwrapped(declared), isWrittenScalar(written) ? '' : Array.isArray(written) ? [] : {});
  const element = schema instanceof z.ZodArray ? schema.element : undefined;
  if (isWrittenScalar(written)) {
    const message = misreading(written, element ?? schema, path);
    if (message) yield { path, message };
  } else if (Array.isArray(written)) {
    for (const [index, item] of written.entries()) yield* misreadings(item, element ?? ANYTHING, `${path}[${index}]`);
  } else if (element) {
    yield* misreadings(written, element, `${path}[0]`);
  } else {
    yield* misreadEntries(written, schema, path);
  }
}

const ANYTHING = z.unknown();

function* misreadEntries(mapping: WrittenMapping, schema: Schema, parent: string): Iterable<Problem> {
  const shape: z.core.$ZodShape = schema instanceof z.ZodObject ? schema.shape : {};
  const record = schema instanceof z.ZodRecord ? schema : undefined;
  const known = Object.keys(shape);
  for (const [name, { key, value, isSplitOff }] of mapping) {
    const field = knownKey(name, known);
    const path = (parent && `${parent}.`) + (field ?? redact(name, { isOneValue: true }));
    const message = isSplitOff ? splitOff(key) : misreadKey(key, record?.keyType, path);
    if (message) yield { path, message };
    yield* misreadings(value, (field && shape[field]) || (record?.valueType ?? ANYTHING), path);
  }
}

function splitOff({ text }: WrittenScalar): string {
  const cause = 'has no value, as a comma inside { } ends the value before it; put that whole value in quotes';
  return `${cause}, or, if this is a key, ${/^\w+:\w/.test(text) ? 'put a space after its colon' : 'add its colon'}`;
}

function misreadKey(key: WrittenScalar, schema: Schema = z.string(), path: string): string | undefined {
  if (key.value === null) return 'is a key that YAML reads as nothing; put it in quotes';
  return misreading(key, schema, path);
}

function misreading(scalar: WrittenScalar, schema: Schema, path: string): string | undefined {
  const { text, value, isBare, unknownTag } = scalar;
  if (unknownTag) return 'starts with !, which YAML drops as a tag; put it in quotes';
  if (!isBare) return undefined;
  if (typeof value === 'string') return misreadText(text, schema instanceof z.ZodUnknown && HELM_VALUES.test(path));
  if (String(value) === text || meansTheSame(scalar, schema, path)) return undefined;

  if (SECRET.test(path)) return 'is not read as text, so YAML changes it; put it in quotes';
  const is = `is ${text.slice(0, 100)}, which YAML`;
  if (value instanceof Date) return `${is} reads as a time, and Pulumi rewrites; put it in quotes`;
  if (value === null) return `${is} reads as nothing; put it in quotes, or remove it`;
  if (Number.isNaN(value)) return `${is} reads as a number that Pulumi can't pass on; put it in quotes`;
  const keep = `write ${value} to keep what a running stack has`;
  if (!isOctal(scalar)) return `${is} changes to ${value}; put it in quotes, or ${keep}`;
  const meant = takesNumber(schema, path) ? decimalOf(text) : text;
  const isPassedOn = typeof meant === 'number' && schema instanceof z.ZodUnknown;
  const remedy = isPassedOn ? `write ${meant} without the zero or quotes` : `put it in quotes to mean ${meant}`;
  return `${is} reads as the octal number ${value}; ${remedy}, or ${keep}`;
}

function misreadText(text: string, isForHelm: boolean): string | undefined {
  if (GO_TIME.test(text)) return 'is a date as Pulumi rewrites it in the file; type it again, and put it in quotes';
  if (!isForHelm || !/^(yes|no|on|off)$/i.test(text)) return undefined;
  return `is ${text}, which Pulumi passes on as text, and a chart takes any text for true; write true or false, or put it in quotes`;
}

const takesNumber = (schema: Schema, path: string): boolean =>
  schema instanceof z.ZodNumber || NUMERIC.some((pattern) => pattern.test(path));
const decimalOf = (text: string): number => Number(text.replaceAll('_', ''));
const isOctal = ({ text, value }: WrittenScalar): boolean => /^[+-]?0[\d_]+$/.test(text) && decimalOf(text) !== value;

/** Whether the value is what its author meant, though it is spelt differently. */
function meansTheSame(scalar: WrittenScalar, schema: Schema, path: string): boolean {
  const { text, value } = scalar;
  const takesText = typeof normalize(schema, 0) === 'string';
  // Pulumi itself writes `null` after a key that has no value.
  if (value === null) return !takesText || !/^N/.test(text);
  if (value instanceof Date || Number.isNaN(value)) return false;
  if (typeof value === 'boolean' && (!takesText || SWITCHES.test(path))) return true;
  if (typeof value === 'number' && takesNumber(schema, path)) return !isOctal(scalar) && Math.abs(value) < 2 ** 53;
  // Kubernetes' own documents write a file's mode in octal.
  if (!takesText)
    return /^0o/.test(text) || (schema instanceof z.ZodUnknown && /mode$/i.test(path) && /^0[0-7]{3,4}$/.test(text));
  const [typed, read] = [text, value].map((form) => z.safeParse(schema, normalize(schema, form)));
  return typed?.success === true && isDeepStrictEqual(typed.data, read?.data);
}
