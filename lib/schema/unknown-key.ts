import { closest, distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { isOmissible } from './edit-cost';
import { knownKey } from './normalize';

type Schema = z.core.$ZodType;

const MAX_SUGGESTIONS = 3;
// No key is this long, and the distance between two texts takes quadratic time.
const MAX_COMPARED_LENGTH = 100;

/** What to tell about a key that `parent` doesn't have. `parent` is at `parentPath`, somewhere within `root`. */
export function unknownKeyMessage(typed: string, parent: z.ZodObject, parentPath: string, root: Schema): string {
  const known = Object.keys(parent.shape);
  const near = nearKey(typed, known);
  if (near) return `is not a known key; did you mean "${near}"?`;

  // A key that belongs further down has most likely lost its indent.
  const below = pathsOf(typed, parent, parentPath);
  if (below.length > 0) return `is not a known key here; did you mean ${suggestions(below)}?`;

  const allowed = `The keys here are ${known.join(', ')}`;
  const elsewhere = pathsOf(typed, root, '');
  if (elsewhere.length > 0) return `is not a known key here; did you mean ${suggestions(elsewhere)}? ${allowed}`;
  return `is not a known key. ${allowed}`;
}

/** The key that `typed` looks like a misspelling of: a third of its letters differ at most, or only their order. */
export function nearKey(typed: string, known: readonly string[]): string | undefined {
  const word = typed.trim().toLowerCase().slice(0, MAX_COMPARED_LENGTH);
  const candidates = known.map((key) => key.toLowerCase());
  const nearest = closest(word, candidates) as string | undefined;
  if (nearest && distance(word, nearest) <= Math.max(1, word.length / 3)) return knownKey(nearest, known);
  const letters = (text: string): string => [...text.toLowerCase()].sort().join('');
  return known.find((key) => key.length === word.length && letters(key) === letters(word));
}

/** The paths of all keys of that name within `schema`, which is at `path`. */
function pathsOf(typed: string, schema: Schema, path: string): string[] {
  const keys = keysBySchema.get(schema) ?? keysIn(schema, '');
  keysBySchema.set(schema, keys);
  const wanted = typed.trim().toLowerCase();
  return keys.filter(({ name }) => name === wanted).map((key) => `${path}${key.path}`.replace(/^\./, ''));
}

interface KeyAt {
  readonly name: string;
  readonly path: string;
}

// A file may have thousands of unknown keys, and a walk of the whole schema for each would take seconds.
const keysBySchema = new WeakMap<Schema, readonly KeyAt[]>();

function keysIn(schema: Schema, path: string): KeyAt[] {
  if (isOmissible(schema)) return keysIn(schema.unwrap(), path);
  if (schema instanceof z.ZodArray) return keysIn(schema.element, `${path}[]`);
  if (schema instanceof z.ZodRecord) return keysIn(schema.valueType, `${path}.NAME`);
  if (schema instanceof z.ZodUnion) return schema.options.flatMap((option) => keysIn(option, path));
  if (!(schema instanceof z.ZodObject)) return [];
  return Object.entries<Schema>(schema.shape).flatMap(([key, field]) => [
    { name: key.toLowerCase(), path: `${path}.${key}` },
    ...keysIn(field, `${path}.${key}`),
  ]);
}

/** The shallowest paths come first. */
function suggestions(paths: readonly string[]): string {
  const depth = (path: string): number => path.split('.').length;
  const sorted = [...new Set(paths)].sort((a, b) => depth(a) - depth(b));
  return sorted.slice(0, MAX_SUGGESTIONS).join(' or ');
}
