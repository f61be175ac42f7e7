// Compares two versions of the rendered definitions, entry by entry.
import { parseTree } from 'jsonc-parser';
import { digest } from '../../../../lib/digest';

/** The fields that identify an entry of each section. A binding is identified by all of its fields. */
const IDENTITY = {
  users: ['name'],
  vhosts: ['name'],
  queues: ['vhost', 'name'],
  exchanges: ['vhost', 'name'],
  bindings: undefined,
  policies: ['vhost', 'name'],
  permissions: ['vhost', 'user'],
  topic_permissions: ['vhost', 'user', 'exchange'],
  parameters: ['vhost', 'component', 'name'],
  global_parameters: ['name'],
} as const;

export type Section = keyof typeof IDENTITY;

export interface Identity {
  readonly vhost?: string;
  readonly name?: string;
  readonly user?: string;
  readonly component?: string;
}

export interface Entry {
  readonly section: Section;
  /** The identifying fields, as JSON. */
  readonly id: string;
  /** The whole entry as JSON. It stays text, because JSON.parse would round a large integer. */
  readonly text: string;
}

export interface Change extends Omit<Entry, 'text'> {
  readonly action: 'add' | 'change' | 'remove';
  /** A digest of a removed entry, if the brokers can have no other version. Undoing the removal then changes none. */
  readonly was?: string;
}

export const keyOf = ({ section, id }: Omit<Entry, 'text'>): string => `${section} ${id}`;

export const identityOf = ({ id }: Pick<Entry, 'id'>): Identity => JSON.parse(id) as Identity;

/** Returns the entries by their keys. */
export function entriesOf(rendered: string): Map<string, Entry> {
  const entries = (parseTree(rendered)?.children ?? []).flatMap(({ children: [key, list] = [] }) => {
    const section = key?.value as Section;
    const fields = IDENTITY[section];
    return (list?.children ?? []).map(({ offset, length }): Entry => {
      const text = rendered.slice(offset, offset + length);
      return { section, text, id: fields ? JSON.stringify(JSON.parse(text), [...fields]) : text };
    });
  });
  return new Map(entries.map((entry) => [keyOf(entry), entry]));
}

/** Returns definitions that hold these entries, as one line of JSON. */
export function renderEntries(entries: Iterable<Pick<Entry, 'section' | 'text'>>): string {
  const sections = new Map<Section, string[]>();
  for (const { section, text } of entries) {
    if (!sections.has(section)) sections.set(section, []);
    sections.get(section)?.push(text);
  }
  return `{${[...sections].map(([section, texts]) => `"${section}":[${texts.join(',')}]`).join(',')}}`;
}

/** What earlier runs have asked of the brokers. */
export interface Former {
  readonly definitions: string;
  /** The changes that led to `definitions`, if the run that made them has failed. */
  readonly unfinished: readonly Change[];
}

/**
 * Returns what must be done so that the brokers have `wanted`. After a failed run they may have either version of an
 * unfinished entry. `unedited` is `wanted` as it would be rendered for the former version and number of brokers: where
 * only that makes a queue differ, it is left as it is.
 */
export function changesBetween({ definitions, unfinished }: Former, wanted: string, unedited = wanted): Change[] {
  const [before, after] = [entriesOf(definitions), entriesOf(wanted)];
  const asBefore = unedited === wanted ? after : entriesOf(unedited);
  const earlier = new Map(unfinished.map((change) => [keyOf(change), change]));
  const changeOf = (key: string): Pick<Change, 'action' | 'was'> | undefined => {
    const [old, next, pending] = [before.get(key), after.get(key), earlier.get(key)];
    if (!old && !next) return pending;
    if (!next) return { action: 'remove', ...(pending?.action !== 'change' && { was: digest(old?.text) }) };
    if (!old) return { action: pending && pending.was !== digest(next.text) ? 'change' : 'add' };
    const isUnedited = old.section === 'queues' && old.text === asBefore.get(key)?.text;
    return old.text === next.text || isUnedited ? pending : { action: 'change' };
  };
  const all = new Map<string, Omit<Entry, 'text'>>([...after, ...before, ...earlier]);
  return [...all].flatMap(([key, { section, id }]) => {
    const change = changeOf(key);
    return change ? { section, id, ...change } : [];
  });
}
