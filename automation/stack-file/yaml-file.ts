import { decode, getBOMEncoding } from 'whatwg-encoding';
import { type ParsedNode, parseDocument } from 'yaml';
import { lineAt, PARSE_OPTIONS, readWritten, type WrittenMapping } from '../../config/yaml';
import { type Problem, SettingsError } from '../../lib/schema/problems';
import { ConfigError } from '../client/errors';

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

export interface ParsedYaml {
  readonly contents: ParsedNode | null;
  readonly written: WrittenMapping;
}

/** Parses as Pulumi does. Offsets in the result refer to `text`. No message quotes the text, as it may hold a secret. */
export function parseYaml(subject: string, text: string): ParsedYaml {
  const source = text.replace(/\r(?!\n)/g, '\n');
  const at = (offset: number, message: string): Problem => ({ path: lineAt(source, offset), message });
  const unreadable = source.search(UNREADABLE);
  if (unreadable >= 0) {
    throw new ConfigError(subject, [at(unreadable, 'is not UTF-8 text, so Pulumi refuses it; save the file as UTF-8')]);
  }
  const { contents, errors } = parseDocument(source, PARSE_OPTIONS);
  const problems = errors
    .slice(0, 10)
    .map(({ code, pos }) =>
      at(
        pos[0],
        PARSER_ERRORS[code] ?? `is not YAML (${code.toLowerCase().replaceAll('_', ' ')}); check its indent and quotes`,
      ),
    );
  // The parser reports these mistakes a line or more too late, or not at all.
  const causes = problems.length > 0 ? CAUSES : CAUSES.slice(0, 1);
  const cause = causes.find(([pattern]) => pattern.test(source));
  if (cause) throw new ConfigError(subject, [at(source.search(cause[0]), cause[1])]);
  if (problems.length > 0) throw new ConfigError(subject, problems);
  try {
    return { contents, written: readWritten(subject, source, contents) };
  } catch (error) {
    throw error instanceof SettingsError ? new ConfigError(subject, error.problems) : error;
  }
}

const TAB = 'is indented with a tab; use spaces';
const CAUSES: readonly (readonly [RegExp, string])[] = [
  [/^\t/m, TAB],
  [/^```/m, 'is a Markdown fence; remove it'],
  [/^[^#\n]*[^\S \t\r\n]/m, 'has a no-break space, as text from a web page does; type a plain one'],
];
const PARSER_ERRORS: Record<string, string> = {
  TAB_AS_INDENT: TAB,
  MULTIPLE_DOCS: 'starts a second document, which Pulumi would ignore; remove the ---',
};
