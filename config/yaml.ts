// Reads YAML as Pulumi does, and keeps each scalar's text beside the value that Pulumi makes of it.
import { isAlias, isScalar, isSeq, type ParsedNode, type ParseOptions, type SchemaOptions } from 'yaml';
import { SettingsError } from '../lib/schema/problems';

export interface WrittenScalar {
  readonly text: string;
  /** A time is a `Date`, which Pulumi goes on to print in a form of its own. */
  readonly value: string | number | boolean | Date | null;
  /** Whether it has neither quotes nor a tag, which leaves its type to YAML. */
  readonly isBare: boolean;
  /** A tag that means nothing to Pulumi, such as `!secret`. */
  readonly unknownTag?: string;
}

export interface WrittenEntry {
  readonly key: WrittenScalar;
  readonly value: Written;
  /** Whether the key has no colon and follows a bare value, as the `Y` of `{ a: X,Y }` does. */
  readonly isSplitOff?: boolean;
}

export type WrittenMapping = Map<string, WrittenEntry>;

/** A value whose aliases and merges are resolved. */
export type Written = WrittenScalar | Written[] | WrittenMapping;

/** The parser leaves types to `readWritten`, and repeated keys too, since its own search takes quadratic time. */
export const PARSE_OPTIONS = {
  schema: 'failsafe',
  resolveKnownTags: false,
  uniqueKeys: false,
  prettyErrors: false,
} satisfies ParseOptions & SchemaOptions;

const MAX_ALIASED_MIB = 1;
const MAX_DEPTH = 100;

export const lineAt = (source: string, offset: number): string => `line ${source.slice(0, offset).split('\n').length}`;

interface Measured {
  readonly written: Written;
  readonly size: number;
  readonly depth: number;
}

/** Reads a document that was parsed from `source` with `PARSE_OPTIONS`. No message quotes it, as it may hold a secret. */
export function readWritten(subject: string, source: string, contents: ParsedNode | null): WrittenMapping {
  const anchors = new Map<string, Measured | 'open'>();
  let aliasedSize = 0;

  function refuseAt({ range }: ParsedNode, message: string): never {
    throw new SettingsError(subject, [{ path: lineAt(source, range[0]), message }]);
  }

  function read(node: ParsedNode | null): Measured {
    if (!node) return { written: NOTHING, size: 1, depth: 0 };
    if (isAlias(node)) {
      const target = anchors.get(node.source);
      if (!target) refuseAt(node, 'has an alias with no anchor before it; quote a value that starts with *');
      if (target === 'open') refuseAt(node, `has the alias *${node.source} inside its own anchor; write the value out`);
      aliasedSize += target.size;
      if (aliasedSize <= MAX_ALIASED_MIB * 1024 ** 2) return target;
      refuseAt(
        node,
        `has the alias *${node.source}, with which the aliases stand for over ${MAX_ALIASED_MIB} MiB; use fewer`,
      );
    }
    if (node.anchor) anchors.set(node.anchor, 'open');
    const measured = readContents(node);
    if (measured.depth > MAX_DEPTH) refuseAt(node, `nests more than ${MAX_DEPTH} levels deep; use fewer`);
    if (node.anchor) anchors.set(node.anchor, measured);
    return measured;
  }

  function readContents(node: Exclude<ParsedNode, { source: string; resolve: unknown }>): Measured {
    if (isScalar(node)) {
      return {
        written: scalarOf(node.source, node.type === 'PLAIN', node.tag),
        size: node.source.length + 1,
        depth: 0,
      };
    }
    let [size, depth] = [1, 0];
    const readChild = (child: ParsedNode | null): Written => {
      const measured = read(child);
      size += measured.size;
      depth = Math.max(depth, measured.depth + 1);
      return measured.written;
    };
    if (isSeq(node)) return { written: node.items.map(readChild), size, depth };

    const own: WrittenMapping = new Map();
    const mapping: WrittenMapping = new Map();
    let followsBareValue = false;
    for (const pair of node.items) {
      const [key, value] = [readChild(pair.key), readChild(pair.value)];
      if (!isWrittenScalar(key))
        refuseAt(pair.key, 'has a list or a mapping as a key; quote a value that starts with {{');
      const isSplitOff: boolean = node.flow === true && !pair.value && followsBareValue;
      followsBareValue = isSplitOff || (isScalar(pair.value) && pair.value.type === 'PLAIN');
      const name = key.value instanceof Date ? key.text : String(key.value);
      if (own.has(name)) refuseAt(pair.key, 'repeats a key; keep one');
      own.set(name, { key, value, isSplitOff });
      if (name !== '<<') mapping.set(name, { key, value, isSplitOff });
      for (const merged of name === '<<' ? [value].flat() : []) {
        if (!(merged instanceof Map)) refuseAt(pair.key, 'merges something that is not a mapping; use <<: *ANCHOR');
        for (const [inherited, entry] of merged) if (!mapping.has(inherited)) mapping.set(inherited, entry);
      }
    }
    return { written: mapping, size, depth };
  }

  return mappingOf(read(contents).written);
}

export const isWrittenScalar = (written: Written): written is WrittenScalar => 'text' in written;

/** Anything but a mapping counts as an empty one. */
export const mappingOf = (written?: Written): WrittenMapping =>
  written instanceof Map ? written : new Map<string, WrittenEntry>();

export const valuesOf = (mapping: WrittenMapping): Record<string, unknown> =>
  Object.fromEntries([...mapping].map(([name, { value }]) => [name, valueOf(value)]));

function valueOf(written: Written): unknown {
  if (Array.isArray(written)) return written.map(valueOf);
  if (written instanceof Map) return valuesOf(written);
  return written.value instanceof Date ? written.text : written.value;
}

function scalarOf(text: string, isPlain: boolean, tag?: string): WrittenScalar {
  const isBare = isPlain && !tag;
  const [, type] = /^tag:yaml\.org,2002:(\w+)$/.exec(tag ?? '') ?? [];
  if (type === 'binary') return { text, value: Buffer.from(text, 'base64').toString(), isBare };
  const value = isBare || (type && type !== 'str') ? goValueOf(text) : text;
  return { text, value, isBare, unknownTag: type || tag === '!' ? undefined : tag };
}

const NOTHING: WrittenScalar = { text: '', value: null, isBare: true };
const TIME =
  /^(\d{4})-(\d\d?)-(\d\d?)(?:[Tt]\d\d?:\d\d?:\d\d?(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)| +\d\d?:\d\d?:\d\d?(?:\.\d+)?)?$/;

/** Follows Go's YAML library, whose rules are neither those of YAML 1.1 nor those of 1.2: `010` is 8, and `no` is text. */
function goValueOf(text: string): WrittenScalar['value'] {
  if (/^(|~|null|Null|NULL)$/.test(text)) return null;
  if (/^(true|True|TRUE|false|False|FALSE)$/.test(text)) return text.toLowerCase() === 'true';
  if (/^([+-]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/.test(text)) return NaN;
  if (!/^[\d.+-]/.test(text)) return text;

  const [, year, month = 0, day = 0] = (TIME.exec(text) ?? []).map(Number);
  const date = new Date(Date.UTC(year ?? NaN, month - 1, day));
  if (date.getUTCMonth() === month - 1) return date;

  const plain = text.replaceAll('_', '');
  const digits = plain.replace(/^[+-]/, '').replace(/^0(?=[0-7]+$)/, '0o');
  const isNumber = /^(0x[\da-f]+|0o[0-7]+|0b[01]+|(\.\d+|\d+(\.\d*)?)(e[+-]?\d+)?)$/i.test(digits);
  const size = isNumber ? Number(digits) : NaN;
  if (!Number.isFinite(size) || (/^0x/i.test(digits) && size > 2 ** 64)) return text;
  return plain.startsWith('-') ? 0 - size : size;
}
