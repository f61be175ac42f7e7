import { statSync } from 'node:fs';
import ms from 'ms';
import { z } from 'zod';
import { Ipv6Subnet, isAddress, parseIpv6Address, Subnet } from '../net';
import { projectPath } from './project';

type TextField<T> = z.ZodPipe<z.ZodString, z.ZodTransform<T, string>>;

/** Text that `parse` turns into a value, or into undefined if it is not what `remedy` asks for. */
export function parsed<T>(parse: (text: string) => T | undefined, remedy: string, echo = true): TextField<T> {
  return z.string().transform((text, context): T => {
    const value = parse(text);
    if (value !== undefined) return value;
    context.addIssue(`is ${echo ? JSON.stringify(text.slice(0, 100)) : 'not valid'}; use ${remedy}`);
    return z.NEVER;
  });
}

export function matching(pattern: RegExp, remedy: string): TextField<string> {
  return parsed((text) => (pattern.test(text) ? text : undefined), remedy);
}

export function lowerCase(pattern: RegExp, remedy: string): TextField<string> {
  return parsed((text) => pattern.exec(text.toLowerCase())?.[0], remedy);
}

export function integer(min: number, max: number): z.ZodNumber {
  const error = ({ input }: { input?: unknown }): string =>
    `is ${JSON.stringify(input)}; use a whole number from ${min} to ${max}`;
  return z.number({ error }).int({ error }).min(min, { error }).max(max, { error });
}

const MIB_PER_UNIT: Record<string, number> = { m: 1, g: 1024, t: 1024 ** 2 };

/** `8G`, `8GB` and `8GiB` are alike, as in Proxmox. A bare number could be MiB or GiB, so it is refused. */
function size(unitMiB: number, remedy: string): TextField<number> {
  return parsed((text) => {
    const [, amount, unit = ''] =
      /^(\d{1,9}(?:\.\d+)?)\s*([mgt])(?:i?b?|(?:ega|ebi|iga|ibi|era)bytes?)$/.exec(text.toLowerCase()) ?? [];
    const units = (Number(amount) * (MIB_PER_UNIT[unit] ?? NaN)) / unitMiB;
    return Number.isInteger(units) && units > 0 ? units : undefined;
  }, remedy);
}

export const sizeMiB = size(1, 'a size with its unit, such as 8GiB or 512MiB');
export const sizeGiB = size(1024, 'a whole number of GiB with its unit, such as 40GiB');

const MAX_SECONDS = 100_000 * 3600;

/** Adds up terms such as `1h` and `30 minutes`. A bare number, a month and a year have no certain length. */
function parseDuration(text: string): number | undefined {
  const terms = text.split(/(?<=[a-z]),? *(?:and )?(?=\d)/i);
  const lengths = terms.map((term) => (/^[\d.]+ *[smhdw][a-z]*$/i.test(term) ? ms(term as ms.StringValue) : NaN));
  const seconds = Math.round(lengths.reduce((sum, length) => sum + length, 0)) / 1000;
  return Number.isInteger(seconds) && seconds > 0 && seconds < MAX_SECONDS ? seconds : undefined;
}

export const durationSeconds = parsed(parseDuration, 'a time with its unit, such as 90s, 5m, 1h30m or 1d');

export const address = parsed(
  (text) => (isAddress(text) ? text : undefined),
  'an IPv4 address with no prefix length or leading zeros, such as 192.168.30.10',
);

export const subnet = parsed(
  (text) => Subnet.parse(text),
  'an IPv4 network address and its prefix length, such as 192.168.30.0/24',
);

export const ipv6Address = parsed(parseIpv6Address, 'an IPv6 address with no prefix length, such as 2001:db8:30::1');

export const ipv6Subnet = parsed(
  (text) => Ipv6Subnet.parse(text),
  'an IPv6 network address and its prefix length, such as 2001:db8:30::/64',
);

/** Never echoed, since people put passwords in URLs. */
export function url(protocols: readonly string[] = ['https', 'http']): TextField<string> {
  const remedy = `a URL that starts with ${protocols.map((name) => `${name}://`).join(' or ')} and holds no password`;
  const parse = (text: string): string | undefined => {
    const value = URL.parse(text);
    const fits = value && protocols.includes(value.protocol.slice(0, -1)) && !value.username && !value.password;
    return fits ? value.href.replace(/\/+$/, '') : undefined;
  };
  return parsed(parse, remedy, false);
}

const LABEL = '[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?';
export const DNS_LABEL = new RegExp(`^${LABEL}$`);
export const DNS_NAME = new RegExp(`^(?=.{1,253}$)${LABEL}(?:\\.${LABEL})*$`);

export const dnsLabel = lowerCase(DNS_LABEL, 'at most 63 letters, digits and inner hyphens');
export const dnsName = lowerCase(DNS_NAME, 'a host name or an IPv4 address');
export const oneLine = matching(/^\P{Cc}*$/u, 'one line of text');
export const counter = integer(0, 1_000_000).default(0);
export const version = parsed((text) => /^v?(\d+\.\d+\.\d+)$/i.exec(text)?.[1], 'a version such as 1.2.3');

export const subjectAltName = parsed(
  (text) => (DNS_NAME.test(text.toLowerCase().replace(/^\*\./, '')) ? text.toLowerCase() : undefined),
  'a host name or an IPv4 address',
);

export const existingFile = parsed(
  (path) => (statSync(projectPath(path), { throwIfNoEntry: false })?.isFile() ? path : undefined),
  'the path of a file that exists, relative to the Pulumi project',
);

/** Passed on as it is, to a program that has its own schema. */
export const freeForm = z.record(z.string(), z.unknown()).default({});
