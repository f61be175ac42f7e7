import { isDeepStrictEqual } from 'node:util';
import { DISTRIBUTIONS } from '../../components/clusters/shared/settings';
import { EDIT_COSTS } from '../../lib/schema/edit-cost';
import type { Form, Key } from './keys';
import type { StackKeys } from './stack';

type Row = readonly string[];

const INTRODUCTION = `This page lists every key of the stack file. [Configuration](configuration.md) explains how to
write the file. \`npm run docs\` generates this page from the schemas and their comments, so make corrections there.`;

const NOTATION = `In a key, \`[]\` stands for each entry of a list, and \`NAME\` for a name that you choose. A required
key is needed only if the mapping that holds it is there. A default such as \`$VAULT_ADDR\` is an environment variable.
The Edit column says what happens to a running stack when you change the key:`;

const SECRETS = `Set each secret with \`pulumi config set --secret KEY\`, which reads the value from standard input.
You can also keep them in [Vault](teams.md#secrets-from-vault), except for the two that log in to Vault.`;

function table(heading: Row, rows: readonly Row[]): string {
  const line = (cells: Row): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [heading, heading.map(() => '-'), ...rows].map(line).join('\n');
}

function defaultCell({ required, fallback, forms }: Key): string {
  const hasDefaultsBelow = forms.some(({ via }) => via === '');
  return required ? '**required**' : (fallback ?? (hasDefaultsBelow ? '' : 'none'));
}

function rowsOf(keys: readonly Key[], prefix = ''): Row[] {
  return keys.flatMap((key) => [
    [`\`${prefix}${key.name}\``, key.type, defaultCell(key), key.edit ?? '', key.meaning],
    ...key.forms.flatMap(({ via, keys: inner }) => rowsOf(inner, `${prefix}${key.name}${via}.`)),
  ]);
}

const keyTable = (keys: readonly Key[], prefix?: string): string =>
  table(['Key', 'Type', 'Default', 'Edit', 'Meaning'], rowsOf(keys, prefix));

/** What all distributions have alike, and then each one's own. */
function distributionTables(forms: readonly Form[]): string[] {
  const isCommon = (key: Key): boolean => forms.every(({ keys }) => keys.some((one) => isDeepStrictEqual(one, key)));
  const own = forms.flatMap(({ keys }, i) => [
    `### cluster with ${DISTRIBUTIONS[i]}`,
    keyTable(keys.filter((key) => !isCommon(key))),
  ]);
  return [keyTable(forms[0]?.keys.filter(isCommon) ?? []), ...own];
}

export function sectionBlocks(section: Key): string[] {
  const { name, meaning, required, forms } = section;
  if (forms.length === 0) return [`## ${name}`, keyTable([section])];
  const tables =
    name === 'cluster'
      ? distributionTables(forms)
      : forms.map(({ via, keys }) => keyTable(keys, via && `${via.replace(/^\./, '')}.`));
  return [
    `## ${name}`,
    required ? `${meaning} A stack that creates a cluster must have this section.` : meaning,
    ...tables,
  ];
}

/** Prettier aligns and wraps it afterwards. */
export function referencePage({ sections, secrets }: StackKeys): string {
  const links = [...sections, { name: 'Secrets' }].map(({ name }) => `[${name}](#${name.toLowerCase()})`);
  const secretRows = secrets.map((key) => [`\`${key.name}\``, defaultCell(key), key.edit ?? '', key.meaning]);
  return [
    ...['# Reference', INTRODUCTION, links.join(', ')],
    ...[NOTATION, table(['Edit', 'What happens'], Object.entries(EDIT_COSTS))],
    ...sections.flatMap(sectionBlocks),
    ...['## Secrets', SECRETS, table(['Key', 'Default', 'Edit', 'Meaning'], secretRows)],
  ].join('\n\n');
}
