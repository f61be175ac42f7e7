// How Go and Kubernetes read single values. A check returns nothing for a good value, or what the value must be.
import { isIP } from 'node:net';
import { nearKey } from '../../../../lib/schema/unknown-key';

export type Check = (text: string) => string | undefined;

export const form =
  (test: RegExp | ((text: string) => boolean), description: string): Check =>
  (text) =>
    (test instanceof RegExp ? test.test(text) : test(text)) ? undefined : `must be ${description}, not "${text}"`;

export const oneOf =
  (...choices: string[]): Check =>
  (text) => {
    if (choices.includes(text)) return undefined;
    const names = choices.filter(Boolean);
    const near = nearKey(text, names);
    const list = names.length > 1 ? `one of ${names.join(', ')}` : names.join('');
    return `must be ${list}, not "${text}"${near && names.length > 1 ? `; did you mean "${near}"?` : ''}`;
  };

export const isTrue = (text = ''): boolean => /^(1|t|T|true|True|TRUE)$/.test(text);
export const bool = form((text) => isTrue(text) || /^(0|f|F|false|False|FALSE)$/.test(text), 'true or false');

const INTEGER = /^([+-]?)(0x(?:_?[\da-f])+|0o(?:_?[0-7])+|0b(?:_?[01])+|0(?:_?[0-7])*|[1-9](?:_?\d)*)$/i;

/** Go takes its own literals in a flag, such as `0x10`, `010` and `1_000`. */
function parseInteger(text: string): bigint | undefined {
  const [, sign, digits] = INTEGER.exec(text) ?? [];
  const value = digits === undefined ? undefined : BigInt(digits.replaceAll('_', '').replace(/^0(?=\d)/, '0o'));
  return value && sign === '-' ? -value : value;
}

function integer(min: bigint, max: bigint): Check {
  return (text) => {
    const value = parseInteger(text);
    if (value === undefined) return `must be a whole number without a unit, not "${text}"`;
    return value < min || value > max ? `must be from ${min} to ${max}, not ${text}` : undefined;
  };
}

export const int32 = integer(-(2n ** 31n), 2n ** 31n - 1n);
export const int64 = integer(-(2n ** 63n), 2n ** 63n - 1n);
export const uint32 = integer(0n, 2n ** 32n - 1n);
export const uint64 = integer(0n, 2n ** 64n - 1n);

const DECIMAL = String.raw`(?:\d+(?:\.\d*)?|\.\d+)`;
export const float = form(new RegExp(`^[+-]?(${DECIMAL}(e[+-]?\\d+)?|inf|infinity)$`, 'i'), 'a number');
export const quantity = form(
  new RegExp(`^[+-]?${DECIMAL}([numkMGTPE]|[KMGTPE]i|[eE][+-]?\\d+)?$`),
  'a quantity such as 500m, 2 or 512Mi',
);

const SECONDS = { ns: 1e-9, us: 1e-6, µs: 1e-6, μs: 1e-6, ms: 1e-3, s: 1, m: 60, h: 3600 };
const DURATION_PART = `(${DECIMAL})(${Object.keys(SECONDS).join('|')})`;
const LONGEST_SECONDS = 2 ** 63 / 1e9;

function parseSeconds(text: string): number | undefined {
  if (!new RegExp(`^[+-]?(0|(${DURATION_PART})+)$`).test(text)) return undefined;
  const parts = [...text.matchAll(new RegExp(DURATION_PART, 'g'))];
  const total = parts.reduce((sum, [, count, unit]) => sum + Number(count) * SECONDS[unit as keyof typeof SECONDS], 0);
  return total > LONGEST_SECONDS ? undefined : text.startsWith('-') ? -total : total;
}

export const duration = form(
  (text) => parseSeconds(text) !== undefined,
  'a duration whose largest unit is the hour, such as 30s, 1h30m or 720h',
);

/** Returns the value of a number, or the seconds of a duration. */
export const amountOf = (text: string): number => Number(parseInteger(text) ?? parseSeconds(text) ?? text);

export const atLeast = (min: number | string): Check =>
  form((text) => amountOf(text) >= amountOf(String(min)), `at least ${min}`);

export const between = (min: number | string, max: number | string): Check =>
  form(
    (text) => amountOf(text) >= amountOf(String(min)) && amountOf(text) <= amountOf(String(max)),
    `from ${min} to ${max}`,
  );

// Kubernetes still takes leading zeros in an IPv4 address.
export const isAddress = (text: string): boolean => isIP(text.replace(/\b0+(?=\d)/g, '')) !== 0;
export const address = form((text) => text === '' || isAddress(text.trim()), 'an IP address');

export const cidr = form((text) => {
  const [, start = '', length] = /^([^/]+)\/(\d+)$/.exec(text) ?? [];
  return isAddress(start) && Number(length) <= (start.includes(':') ? 128 : 32);
}, 'a range such as 192.168.30.0/24');

export function splitPair(text: string): [key: string, value: string] {
  const [key = '', ...rest] = text.split('=');
  return [key.trim(), rest.join('=').trim()];
}

/** Checks the two sides of `KEY=VALUE`. */
export const pair =
  (checkKey: Check, checkValue: Check): Check =>
  (text) => {
    const [key, value] = splitPair(text);
    const [keyFault, valueFault] = [checkKey(key), checkValue(value)];
    return keyFault ? `a key ${keyFault}` : valueFault && `${key} ${valueFault}`;
  };

/** The same check for several names, which are separated by spaces. */
export const forEach = (names: string, check: Check): Record<string, Check> =>
  Object.fromEntries(
    names
      .trim()
      .split(/\s+/)
      .map((name) => [name, check]),
  );
