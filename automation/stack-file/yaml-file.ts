import { decode, getBOMEncoding } from 'whatwg-encoding';
import { type Document, parseDocument, type ScalarTag } from 'yaml';
import type { Problem } from '../../lib/schema/problems';
import { ConfigError } from '../client/errors';

// Pulumi reads numbers as Go does, where 010 is 8 and 1_000 is 1000.
const GO_INTEGERS: ScalarTag[] = [
  { test: /^0[0-7]+$/, resolve: (text: string) => parseInt(text, 8) },
  { test: /^\d+(_+\d+)+$/, resolve: (text: string) => Number(text.replaceAll('_', '')) },
].map((rule) => ({ ...rule, tag: 'tag:yaml.org,2002:int', default: true }));

const UNREADABLE = /[\uFFFD\uFFFE\uFFFF]|(?![\t\n\r\x85])\p{Cc}/u;

export const textOf = (bytes: Buffer): string => decode(bytes, 'UTF-8');

export const newlineOf = (text: string): string => /\r\n?|\n/.exec(text)?.[0] ?? '\n';

/** Encodes `text` in the same encoding as `like`. */
export function bytesOf(text: string, like: Buffer): Buffer {
  const encoding = getBOMEncoding(like);
  if (!encoding) return Buffer.from(text);
  const bytes = Buffer.from(`\uFEFF${text}`, encoding === 'UTF-8' ? 'utf8' : 'utf16le');
  return encoding === 'UTF-16BE' ? bytes.swap16() : bytes;
}

/** Parses as Pulumi does. Offsets in the result refer to `text`. No message quotes the text, as it may hold a secret. */
export function parseYaml(subject: string, text: string): Document.Parsed {
  const source = text.replace(/\r(?!\n)/g, '\n');
  const at = (offset: number, message: string): Problem => ({
    path: `line ${source.slice(0, offset).split('\n').length}`,
    message,
  });
  const unreadable = source.search(UNREADABLE);
  if (unreadable >= 0) {
    throw new ConfigError(subject, [at(unreadable, 'is not UTF-8 text, so Pulumi refuses it; save the file as UTF-8')]);
  }
  const document = parseDocument(source, {
    merge: true,
    prettyErrors: false,
    logLevel: 'error',
    customTags: (tags) => [...GO_INTEGERS, ...tags],
  });
  const problems = document.errors.map(({ code, pos }) =>
    at(
      pos[0],
      PARSER_ERRORS[code] ?? `is not YAML (${code.toLowerCase().replaceAll('_', ' ')}); check its indent and quotes`,
    ),
  );
  // The parser reports these mistakes a line or more too late, or not at all.
  const causes = problems.length > 0 ? CAUSES : CAUSES.slice(0, 1);
  const cause = causes.find(([pattern]) => pattern.test(source));
  if (cause) throw new ConfigError(subject, [at(source.search(cause[0]), cause[1])]);
  if (problems.length > 0) throw new ConfigError(subject, problems.slice(0, 10));
  return document;
}

export function valuesOf(subject: string, document: Document): Record<string, unknown> {
  try {
    const values = { ...(document.toJS() as object) };
    // This throws on an alias inside its own anchor, which any later walk would follow for ever.
    JSON.stringify(values);
    return values;
  } catch {
    const message = 'has an alias that leads nowhere or to itself, or too many; quote a value that starts with *';
    throw new ConfigError(subject, [{ path: 'config', message }]);
  }
}

const TAB = 'is indented with a tab; use spaces';
const CAUSES: readonly (readonly [RegExp, string])[] = [
  [/^\t/m, TAB],
  [/^```/m, 'is a Markdown fence; remove it'],
  [/^[^#\n]*[^\S \t\r\n]/m, 'has a no-break space, as text from a web page does; type a plain one'],
];
const PARSER_ERRORS: Record<string, string> = {
  DUPLICATE_KEY: 'repeats a key; keep one',
  TAB_AS_INDENT: TAB,
  MULTIPLE_DOCS: 'starts a second document, which Pulumi would ignore; remove the ---',
};
