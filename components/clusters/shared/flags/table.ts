// The flags, fields, feature gates and other names that each minor version of Kubernetes has.
import { distance } from 'fastest-levenshtein';
import { nearKey } from '../../../../lib/schema/unknown-key';
import { NEWEST_MINOR, ROWS } from './generated';
import type { Program } from './program';

export type Section =
  | Program
  | ('kubeletConfig' | 'kubeProxyConfig')
  | ('gate' | 'gateNeeds' | 'etcdGate')
  | ('admissionPlugin' | 'apiVersion' | 'controller' | 'cipherSuite');

export interface Entry {
  readonly name: string;
  readonly type: string;
  readonly first: number;
  readonly last: number;
}

const sections = new Map<Section, readonly Entry[]>();

/** A section is parsed at its first use, so a stack without flags pays nothing. */
function allEntries(section: Section): readonly Entry[] {
  const entries =
    sections.get(section) ??
    ROWS.split('\n')
      .filter((row) => row.startsWith(`${section} `))
      .flatMap((row) => {
        const [, type = '', range = '', ...names] = row.split(' ');
        const [first = 0, last = 0] = range.split('-').map(Number);
        return names.map((name) => ({ name, type, first, last: last === NEWEST_MINOR ? Infinity : last }));
      });
  sections.set(section, entries);
  return entries;
}

/** A version that is newer than the table has the entries of the newest one, and may have others. */
export const entriesOf = (section: Section, minor: number): Entry[] =>
  allEntries(section).filter(({ first, last }) => first <= minor && minor <= last);

export const typeOf = (section: Section, name: string, minor: number): string | undefined =>
  allEntries(section).find((entry) => entry.name === name && entry.first <= minor && minor <= entry.last)?.type;

export const isInTable = (minor: number): boolean => minor <= NEWEST_MINOR;

/** Says why `name` is not one of the section's names, which are each `what`, such as "a flag of etcd". */
export function nameFault(section: Section, name: string, minor: number, what: string): string | undefined {
  if (typeOf(section, name, minor)) return undefined;
  const others = allEntries(section).filter((entry) => entry.name === name);
  if (others.length > 0) {
    const first = Math.min(...others.map((entry) => entry.first));
    const last = Math.max(...others.map((entry) => entry.last));
    return first > minor
      ? `is ${what} only from Kubernetes 1.${first} on, and the cluster runs 1.${minor}; remove it until you upgrade`
      : `was ${what} only until Kubernetes 1.${last}, and the cluster runs 1.${minor}; remove it`;
  }
  const known = entriesOf(section, minor).map((entry) => entry.name);
  const meant = known.find((other) => isMisspelling(name, other));
  if (!meant && !isInTable(minor)) return undefined;
  const near = meant ?? nearKey(name, known);
  return `is not ${what} in Kubernetes 1.${minor}; ${near ? `did you mean "${near}"?` : 'remove it'}`;
}

const normalized = (name: string): string => name.toLowerCase().replace(/[-_\s]/g, '');
const sortedLetters = (name: string): string => [...name].sort().join('');
const withoutNumbers = (name: string): string => name.replace(/\d/g, '0');

/**
 * Whether `typed` differs from `name` only in case, separators, one letter or the order of two letters. Real names
 * can be as close as `imageMinimumGCAge` and `imageMaximumGCAge`, so two wrong letters don't count.
 */
export function isMisspelling(typed: string, name: string): boolean {
  const [given, known] = [normalized(typed), normalized(name)];
  if (given === known) return true;
  if (Math.abs(given.length - known.length) > 1) return false;
  // A later Kubernetes may well add a plural, such as `podCIDRs`, or another number, such as `failCgroupV2`.
  if (given === `${known}s` || withoutNumbers(given) === withoutNumbers(known)) return false;
  const edits = distance(given, known);
  return edits === 1 || (edits === 2 && sortedLetters(given) === sortedLetters(known));
}
