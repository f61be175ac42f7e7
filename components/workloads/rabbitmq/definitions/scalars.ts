import { compilePattern } from './pattern';
import type { Report } from './report';

/** Parses one value leniently. For a bad value, it reports the path but not the value, and returns undefined. */
export type Field<T> = (value: unknown, path: string, report: Report) => T | undefined;
export type Integer = number | bigint;

const INT64_MAX = 2n ** 63n - 1n;
const BOOLEANS = new Map(Object.entries({ true: true, yes: true, 1: true, false: false, no: false, 0: false }));

/** Makes `autoDelete`, `Auto-Delete` and `auto_delete` compare equal. */
export const normalizeKey = (word: string): string => word.toLowerCase().replace(/[\s_-]/g, '');

export function scalarText(value: unknown): string | undefined {
  return ['string', 'number', 'bigint', 'boolean'].includes(typeof value) ? String(value) : undefined;
}

export const verbatim: Field<string> = (value, path, report) =>
  scalarText(value) ?? report.refuse(path, 'is not text; give a plain value in double quotes');

export const text: Field<string> = (value, path, report) => {
  const typed = verbatim(value, path, report);
  // RabbitMQ would keep the spaces, so removing them is reported as a change.
  if (typed !== typed?.trim()) report.change('removed the spaces around a value', path);
  return typed?.trim();
};

export function textThat(fits: (text: string) => boolean, message: string): Field<string> {
  return (value, path, report) => {
    const typed = text(value, path, report);
    return typed === undefined || fits(typed) ? typed : report.refuse(path, message);
  };
}

const isShort = (typed: string): boolean => Buffer.byteLength(typed) <= 255;

export const shortText = textThat(isShort, 'is over 255 bytes; shorten it');
export const name = textThat((typed) => typed !== '' && isShort(typed), 'is empty or too long; use 1 to 255 bytes');
export const pattern = textThat(
  (typed) => typed.length <= 32_768 && compilePattern(typed) !== undefined,
  'is not a regular expression; correct it (".*" matches everything)',
);

export const flag: Field<boolean> = (value, path, report) =>
  BOOLEANS.get(normalizeKey(scalarText(value) ?? '')) ?? report.refuse(path, 'is not a boolean; use true or false');

export function integer(min: Integer = -INT64_MAX, max: Integer = INT64_MAX): Field<Integer> {
  const range = max < INT64_MAX ? ` from ${min} to ${max}` : min > -INT64_MAX ? ` of ${min} or more` : '';
  return (value, path, report) => {
    const [, digits] = /^([+-]?\d{1,19})(?:\.0{1,2})?$/.exec(scalarText(value)?.trim() ?? '') ?? [];
    const whole = digits === undefined ? undefined : BigInt(digits);
    if (whole === undefined || whole < min || whole > max) {
      return report.refuse(path, `is not a whole number in range; use a 64-bit one${range}, with no unit or separator`);
    }
    return Number.isSafeInteger(Number(whole)) ? Number(whole) : whole;
  };
}

export function oneOf<const T extends string>(options: readonly T[], aliases: Record<string, T> = {}): Field<T> {
  const spellings = [...options.map((option) => [option, option] as const), ...Object.entries(aliases)];
  const known = new Map(spellings.map(([spelling, option]) => [normalizeKey(spelling), option]));
  return (value, path, report) =>
    known.get(normalizeKey(scalarText(value) ?? '')) ??
    report.refuse(path, `is not a known value; use ${options.join(' or ')}`);
}

export const tags: Field<string[]> = (value, path, report) => {
  const items: unknown[] = Array.isArray(value) ? value : [value];
  const words = items.flatMap((item) => verbatim(item, path, report)?.split(',') ?? []);
  return words.map((word) => word.trim()).filter(Boolean);
};

/** Accepts a field that exports contain and an import ignores. */
export const ignored: Field<never> = () => undefined;
