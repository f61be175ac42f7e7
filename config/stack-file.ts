import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { decode } from 'whatwg-encoding';
import { parseAllDocuments } from 'yaml';
import { keyInProject } from './ignored-keys';
import { mappingOf, PARSE_OPTIONS, readWritten, valuesOf, type WrittenEntry, type WrittenMapping } from './yaml';

function readYaml(file: string): WrittenMapping[] {
  if (!existsSync(file)) return [];
  const source = decode(readFileSync(file), 'UTF-8').replace(/\r\n?/g, '\n');
  return parseAllDocuments(source, PARSE_OPTIONS).map(({ contents }) => readWritten(file, source, contents));
}

interface StackFiles {
  /** The YAML documents of the stack's file. */
  readonly documents: readonly Record<string, unknown>[];
  /** The stack's `config`, with what it inherits. */
  readonly config: WrittenMapping;
}

/** Pulumi doesn't tell a program the path of the stack's file, so this searches as Pulumi does. */
export function readStackFiles(stack: string, dir: string): StackFiles {
  const extension = ['.yaml', '.yml'].find((candidate) => existsSync(join(dir, `Pulumi${candidate}`)));
  if (!extension)
    return dirname(dir) === dir ? { documents: [], config: mappingOf() } : readStackFiles(stack, dirname(dir));
  const [project = mappingOf()] = readYaml(join(dir, `Pulumi${extension}`));
  const { name = '', stackConfigDir } = valuesOf(project) as Record<string, string | undefined>;
  const documents = readYaml(resolve(dir, stackConfigDir ?? '', `Pulumi.${stack}${extension}`));
  return { documents: documents.map(valuesOf), config: withInherited(name, configOf(project), configOf(documents[0])) };
}

export const configOf = (file?: WrittenMapping): WrittenMapping => mappingOf(file?.get('config')?.value);

/**
 * Adds the config of Pulumi.yaml to a stack's, as Pulumi does. A key applies only if the stack lacks it, so sections are
 * never merged, but a key may be a path such as `cluster.region`.
 */
export function withInherited(project: string, inherited: WrittenMapping, own: WrittenMapping): WrittenMapping {
  const spellings = new Map([...own.keys()].map((key) => [keyInProject(project, key) ?? key, key]));
  let config = own;
  for (const name of [...inherited.keys()].sort()) {
    const { key, value: declared } = inherited.get(name) as WrittenEntry;
    const value = declared instanceof Map ? (declared.get('default') ?? declared.get('value'))?.value : declared;
    const [section = '', ...rest] = (keyInProject(project, name) ?? name).split('.');
    if (value) config = withDefault(config, [spellings.get(section) ?? section, ...rest], { key, value });
  }
  return config;
}

function withDefault(mapping: WrittenMapping, [name = '', ...rest]: string[], entry: WrittenEntry): WrittenMapping {
  const present = mapping.get(name);
  if (present && (rest.length === 0 || !(present.value instanceof Map))) return mapping;
  const value = rest.length > 0 ? withDefault(mappingOf(present?.value), rest, entry) : entry.value;
  return new Map(mapping).set(name, { key: entry.key, value });
}

/** Pulumi hands a section over as JSON. Any other text stays as it is, for the checks to judge. */
export function sectionFrom(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'number' ? text : value;
  } catch {
    // The error quotes the text, which may be a secret.
    return text || undefined;
  }
}
