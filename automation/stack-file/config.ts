// Checks a stack file without Pulumi, by turning its values into what Pulumi would hand the program.
import { configOf, sectionFrom, withInherited } from '../../config/stack-file';
import {
  checkWrittenStack,
  inProject,
  keyInProject,
  misplacedKeys,
  type Problem,
  secretKeyOf,
  SettingsError,
  type StackConfig,
  wrongPrefixes,
} from '../../config/tooling';
import { valuesOf, type WrittenMapping } from '../../config/yaml';
import { isMapping, knownKey } from '../../lib/schema/normalize';
import { ConfigError } from '../client/errors';
import type { Project } from '../client/project';

type Values = Readonly<Record<string, unknown>>;

const isSecure = (value: unknown): boolean => isMapping(value) && Object.keys(value).join() === 'secure';

/** Returns a key without the project's prefix, or undefined for a key of another namespace. */
export const ownKey = (project: Project, key: string): string | undefined => keyInProject(project.name, key);

export function sectionsOf(project: Project, config: unknown): Record<string, unknown> {
  const entries = Object.entries(isMapping(config) ? config : {}).map(([key, value]) => [ownKey(project, key), value]);
  return Object.fromEntries(entries.filter(([key]) => key !== undefined)) as Record<string, unknown>;
}

const holdsSecure = (value: unknown): boolean =>
  isSecure(value) || (typeof value === 'object' && Object.values(value ?? {}).some(holdsSecure));

/** Tells whether a value that the checks must read is encrypted. */
export const needsDecrypting = (sections: Values): boolean =>
  Object.entries(sections).some(([key, value]) => !secretKeyOf(key) && holdsSecure(value));

/** `decrypted` has the sections as `pulumi config --show-secrets` prints them. */
export function checkValues(
  subject: string,
  project: Project,
  written: WrittenMapping,
  decrypted: Values = {},
): StackConfig {
  const revealed: string[] = [];
  const reveal = (value: unknown, plain: unknown): unknown => {
    if (isSecure(value)) revealed.push(typeof plain === 'string' ? plain : '');
    if (isSecure(value) || !holdsSecure(value)) return isSecure(value) ? plain : value;
    const inner = Object.entries(value as object).map(([key, item]) => [key, reveal(item, (plain as Values)?.[key])]);
    return Array.isArray(value) ? inner.map(([, item]) => item) : Object.fromEntries(inner);
  };
  const config = withInherited(project.name, project.config, configOf(written));
  const values = valuesOf(config);
  const input = Object.entries(sectionsOf(project, values)).map(([key, value]) => {
    const plain = secretKeyOf(key) ? true : reveal(value, decrypted[key]);
    return [key, typeof plain === 'string' ? sectionFrom(plain) : plain] as const;
  });

  const problems = [
    ...misplacedKeys(project.name, valuesOf(written)),
    ...wrongPrefixes(project.name, [...config.keys()]),
    ...sizeProblems(project, values),
  ];
  try {
    const settings = inProject(project.dir, () =>
      checkWrittenStack(subject, Object.fromEntries(input), { project: project.name, config }, []),
    );
    if (problems.length === 0) return settings;
  } catch (error) {
    if (!(error instanceof SettingsError)) throw error;
    // A message may quote any part of a secure value, in any letter case.
    const hide = (message: string): string =>
      revealed.length > 0 ? message.replace(/"(\\.|[^"])*"/g, (quoted) => mask(quoted, revealed)) : message;
    for (const { path, message } of error.problems) problems.push({ path, message: hide(message) });
  }
  throw new ConfigError(subject, problems);
}

function mask(quoted: string, secrets: readonly string[]): string {
  const text = quoted.slice(1, -1).toLowerCase();
  return secrets.some((secret) => JSON.stringify(secret).toLowerCase().includes(text)) ? '[secret]' : quoted;
}

// Pulumi hands the program all its config in one environment variable, and Linux limits each to this.
const MAX_VARIABLE_BYTES = 128 * 1024;
const GCM_TAG_BYTES = 16;

/** Writes JSON as Pulumi's Go code does, which escapes three more characters. */
const goJson = (value: unknown): string =>
  JSON.stringify(value).replace(/[<>&]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);

/** Replaces each encrypted value with a text that is as long as its plain text. */
function withPlaceholders(_key: string, value: unknown): unknown {
  if (!isSecure(value)) return value;
  const ciphertext =
    String((value as Values).secure)
      .split(':')
      .at(-1) ?? '';
  return 'x'.repeat(Math.max(Buffer.byteLength(ciphertext, 'base64') - GCM_TAG_BYTES, 0));
}

function* sizeProblems(project: Project, config: Values): Iterable<Problem> {
  if (process.platform !== 'linux') return;
  const sizes = Object.entries(JSON.parse(JSON.stringify(config, withPlaceholders)) as Values).map(([key, value]) => {
    const name = key.includes(':') ? key.replace(':', ':config:') : `${project.name}:config:${key}`;
    const entry = `${goJson(name)}:${goJson(typeof value === 'string' ? value : goJson(value))},`;
    return { path: ownKey(project, key) ?? key, bytes: Buffer.byteLength(entry) };
  });
  const total = sizes.reduce((sum, { bytes }) => sum + bytes, 'PULUMI_CONFIG={}'.length);
  const [largest] = sizes.sort((a, b) => b.bytes - a.bytes);
  if (!largest || total <= MAX_VARIABLE_BYTES) return;
  const cause = `brings the config to ${Math.ceil(total / 1024)} KiB, and Pulumi can start a program with at most 128 KiB`;
  const remedy = knownKey(largest.path, ['pools'])
    ? 'under `members`, leave out what follows from the pool, such as `address` and `vmId`'
    : 'move large values to files, and give their paths';
  yield { path: largest.path, message: `${cause}; ${remedy}` };
}
