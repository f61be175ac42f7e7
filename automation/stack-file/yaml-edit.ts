// Edits YAML as text. Printing a parsed document would change the spacing and wrapping of other lines too.
import {
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  type Node,
  type Pair,
  stringify,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import { knownKey } from '../../lib/schema/normalize';
import { newlineOf } from './yaml-file';

export type Key = string | number;
type Collection = YAMLMap | YAMLSeq;

/** An edit works on the file's own text, in which a key may have any letter case. */
export const sameKey = (written: Key, key: Key): boolean => knownKey(String(written), [String(key)]) !== undefined;

/** Pulumi reads the key `03` as 3. */
const isKey = (text: string, key: Key): boolean => sameKey(text, key) || sameKey(Number(text), key);

const start = (item: unknown): number => ((isPair(item) ? item.key : item) as Node).range?.[0] ?? 0;

/** Returns the offset at which an item's own text ends, before any comment. */
function end(item: unknown): number {
  if (isPair(item)) return end(item.value ?? item.key);
  if (isCollection(item) && !item.flow) return end(item.items.at(-1));
  return (item as Node).range?.[1] ?? 0;
}

const splice = (text: string, from: number, to: number, insert = ''): string =>
  text.slice(0, from) + insert + text.slice(to);

const lineStart = (text: string, at: number): number =>
  Math.max(text.lastIndexOf('\n', at - 1), text.lastIndexOf('\r', at - 1)) + 1;

const lineEnd = (text: string, at: number): number => at + text.slice(at).search(/[\r\n]|$/);

function inline(value: unknown): string {
  if (typeof value === 'object' && value) {
    const pairs = Object.entries(value).map(([key, inner]) => `${key}: ${inline(inner)}`);
    return `{ ${pairs.join(', ')} }`;
  }
  const isPlain = /^[\w./-]+$/.test(String(value)) && stringify(value, { version: '1.1' }).trim() === String(value);
  return isPlain ? String(value) : JSON.stringify(value);
}

export const nested = (path: readonly Key[], value: unknown): unknown =>
  path.reduceRight((inner, key) => ({ [key]: inner }), value);

/** Sets the value at `path`, or removes it if `value` is undefined. Keys match in any letter case. */
export function editYaml(text: string, node: unknown, path: readonly Key[], value: unknown): string {
  if (!isCollection(node)) return text;
  const [key = '', ...rest] = path;
  const index = isMap(node) ? node.items.findIndex((pair) => isKey(String(pair.key), key)) : Number(key);
  const item = node.items[index];
  if (!item) return value === undefined ? text : append(text, node, `${key}: ${inline(nested(rest, value))}`);
  if (value === undefined && rest.length === 0) return remove(text, node, index);
  const inner = (item as Pair).value;
  if (rest.length > 0 && isCollection(inner)) return editYaml(text, inner, rest, value);
  return isNode(inner) && value !== undefined ? replace(text, inner, nested(rest, value)) : text;
}

function replace(text: string, node: Node, value: unknown): string {
  const [from, to] = [start(node), end(node)];
  if (from === to) {
    const afterColon = text.lastIndexOf(':', from) + 1;
    return splice(text, afterColon, afterColon, ` ${inline(value)}`);
  }
  const quote = isScalar(node) && /^[\w.-]+$/.test(String(value)) ? /^['"]/.exec(text.slice(from))?.[0] : undefined;
  return splice(text, from, to, quote ? `${quote}${String(value)}${quote}` : inline(value));
}

function append(text: string, map: Collection, pair: string): string {
  const last = map.items.at(-1);
  if (!last) return splice(text, start(map) + 1, start(map) + 1, ` ${pair} `);
  if (map.flow) return splice(text, end(last), end(last), `, ${pair}`);
  const indent = ' '.repeat(start(last) - lineStart(text, start(last)));
  const at = lineEnd(text, end(last) - 1);
  return splice(text, at, at, newlineOf(text) + indent + pair);
}

function remove(text: string, { items, flow }: Collection, index: number): string {
  const [previous, item, next] = [items[index - 1], items[index], items[index + 1]];
  if (!flow) {
    const from = lineStart(text, start(item)) - newlineOf(text).length;
    return splice(text, from, lineEnd(text, end(item) - 1));
  }
  const isLast = previous && !next && !text.slice(end(previous), start(item)).includes('#');
  if (isLast) return splice(text, end(previous), end(item));
  return splice(text, start(item), end(item) + (/^\s*, */.exec(text.slice(end(item)))?.[0].length ?? 0));
}
