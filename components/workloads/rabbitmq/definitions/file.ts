import { readFileSync, statSync } from 'node:fs';
import { type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { decode } from 'whatwg-encoding';
import { projectPath } from '../../../../lib/schema/project';
import { quote, type Report } from './report';

// This allows the largest definitions that fit in a Secret, even when indented and saved as UTF-16.
const MAX_FILE_MIB = 8;
// Few repeated keys are reported, because finding the line of each takes a pass over the text.
const MAX_REPEATS = 10;
const PATH = 'definitions';

/** Returns the file's JSON, or undefined after reporting why it can't be read. */
export function readDefinitionsFile(file: string, report: Report): unknown {
  const bytes = readBytes(file, report);
  if (!bytes) return undefined;
  const text = decode(bytes, 'UTF-8');
  if (text.trim() === '') return report.refuse(PATH, 'names an empty file; export the definitions again');
  const garbled = text.search(/[\0\uFFFD]/);
  if (garbled >= 0) {
    return report.refuse(PATH, `is not UTF-8 text at ${position(text, garbled)}; save the file as UTF-8`);
  }
  try {
    return parse(text, report);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return report.refuse(PATH, 'is nested too deeply to be definitions; name a file that RabbitMQ exported');
  }
}

function readBytes(file: string, report: Report): Buffer | undefined {
  if (/^\s*[{[]|:\/\/|\n/.test(file)) {
    return report.refuse(PATH, 'is JSON text or a URL, not a path; save the definitions in a file and give its path');
  }
  const remedy = 'give the path of a readable file, relative to the Pulumi project';
  try {
    const stats = statSync(projectPath(file));
    if (!stats.isFile()) return report.refuse(PATH, `${quote(file)} is not a file; ${remedy}`);
    if (stats.size <= MAX_FILE_MIB * 1024 ** 2) return readFileSync(projectPath(file));
    return report.refuse(PATH, `${quote(file)} is over ${MAX_FILE_MIB} MiB; import it with rabbitmqctl instead`);
  } catch (error) {
    return report.refuse(PATH, `cannot read ${quote(file)} (${(error as NodeJS.ErrnoException).code}); ${remedy}`);
  }
}

function parse(text: string, report: Report): unknown {
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (!first) return tree && valueOf(tree, text, report);
  const reason = printParseErrorCode(first.error).replace(/\B[A-Z]/g, ' $&');
  const remedy = 'check the commas, brackets and straight double quotes there';
  return report.refuse(PATH, `is not JSON at ${position(text, first.offset)} (${reason.toLowerCase()}); ${remedy}`);
}

function valueOf(node: Node, text: string, report: Report): unknown {
  if (node.type === 'array') return node.children?.map((item) => valueOf(item, text, report));
  if (node.type === 'object') return objectOf(node, text, report);
  if (node.type !== 'number' || Number.isSafeInteger(node.value)) return node.value;
  const digits = text.slice(node.offset, node.offset + node.length);
  return /^-?\d{1,40}$/.test(digits) ? BigInt(digits) : node.value;
}

function objectOf(node: Node, text: string, report: Report): object {
  const entries = new Map<string, unknown>();
  for (const property of node.children ?? []) {
    const [key, value] = property.children as [Node, Node];
    const name = key.value as string;
    if (entries.has(name) && report.problems.length < MAX_REPEATS) {
      report.refuse(PATH, `repeats the key ${quote(name)} at ${position(text, key.offset)}; keep one`);
    }
    entries.set(name, valueOf(value, text, report));
  }
  return Object.fromEntries(entries);
}

function position(text: string, offset: number): string {
  const lines = text.slice(0, offset).split(/\r\n?|\n/);
  return `line ${lines.length}, column ${(lines.at(-1) ?? '').length + 1}`;
}
