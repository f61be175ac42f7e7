// Writes settings into the commented template of a stack file.
import { join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { type Document, isCollection, isNode, parse, parseDocument } from 'yaml';
import { isMapping } from '../../lib/schema/normalize';
import { sectionsOf } from '../stack-file/config';
import { readSections, type Sections, valueAt } from './options';
import { type NewStack, PACKAGE, template } from './project';

/** The template's own values, less those that don't go with the `given` ones. Those about the site are examples. */
export function exampleSettings({ project }: NewStack, given: Sections): Sections {
  const sections = sectionsOf(project, (parse(template('stack')) as Sections).config) as Record<string, Sections>;
  // No example will do for a file that must exist.
  delete sections.proxmox?.caFile;
  if (valueAt(given, 'template.existing')) delete sections.template?.image;
  if (/^microk8s$/i.test(String(valueAt(given, 'cluster.distribution')))) sections.cluster = {};
  return sections;
}

/** The file holds exactly `settings`, less the sections that it inherits from Pulumi.yaml. */
export function stackText({ project, name }: NewStack, settings: Sections): string {
  const schema = relative(project.stackDir, join(project.dir, 'node_modules', PACKAGE, 'stack.schema.json'));
  const text = template('stack').replace('SCHEMA', schema.replaceAll('\\', '/')).replaceAll('STACK', name);
  // Pulumi's YAML is older, and would take an unquoted `no` or `1_000` for something other than text.
  const document = parseDocument(text, { compat: 'yaml-1.1' });
  const inherited = readSections(project);
  const own = Object.entries(settings).filter(([key, section]) => !isDeepStrictEqual(section, inherited[key]));
  put(document, ['config'], Object.fromEntries(own.map(([key, section]) => [`${PACKAGE}:${key}`, section])));
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}

/** Keeps the comment of each key that stays. */
function put(document: Document, path: readonly string[], value: unknown): void {
  const old: unknown = document.getIn(path, true);
  if (isMapping(value) && isCollection(old)) {
    for (const key of Object.keys(old.toJSON() as object).filter((key) => !(key in value))) old.delete(key);
    for (const [key, item] of Object.entries(value)) put(document, [...path, key], item);
    return;
  }
  const node = document.createNode(value, { flow: Array.isArray(value) && !value.some(isMapping) });
  if (isNode(old)) node.comment = old.comment;
  document.setIn(path, node);
}
