// A broker doesn't start with a key or a value in rabbitmq.conf that its schemas don't know. Only what is sure to be
// rejected is reported here. No message repeats a value, because it may be a secret.
import { distance } from 'fastest-levenshtein';
import { gt, gte } from 'semver';
import type { Problem } from '../../../lib/schema/problems';
import { KNOWN_KEYS, NEWEST_KNOWN } from './known-keys';
import type { RabbitMqSettings } from './settings';

interface KnownKey {
  /** `*` stands for any one word. */
  readonly words: readonly string[];
  /** A series such as 4.2, or `next`. */
  readonly since: string;
  /** Each is a literal value, or a name in `TYPES`. */
  readonly types: readonly string[];
}

const KEYS = KNOWN_KEYS.trim()
  .split('\n')
  .map((line): KnownKey => {
    const [key = '', since = '', ...types] = line.split(' ');
    return { words: key.split('.'), since, types };
  });

const MAX_MESSAGE_BYTES = 512 * 2 ** 20;
const MAX_TYPOS = 2;
const MAX_KEY_LENGTH = 200;
// The folders in which a broker's pod can have a file when it starts.
const POD_FILE = /^\/(etc\/(proxmox-eksd|ssl)|opt|usr|var\/lib\/rabbitmq\/mnesia)\//;

const matches =
  (pattern: RegExp) =>
  (value: string): boolean =>
    pattern.test(value);
const isPositive = matches(/^\+?0*[1-9]\d*$/);

const TYPES = new Map<string, [name: string, fits: (value: string) => boolean]>([
  ['<text>', ['text', () => true]],
  ['<integer>', ['a whole number', matches(/^[+-]?\d+$/)]],
  ['<non-negative>', ['a whole number from 0', matches(/^\+?\d+$/)]],
  ['<positive>', ['a whole number from 1', isPositive]],
  ['<float>', ['a number with a decimal point, in quotes, such as "1.0"', matches(/^[+-]?\d+\.\d+(e[+-]?\d+)?$/i)]],
  ['<bytes>', ['a number of bytes, or a size such as 4KB', matches(/^[+-]?\d+([kmg]b)?$/i)]],
  ['<size>', ['a size with no space or fraction, such as 1500MB', matches(/^\d+[kmgtp]i?b?$/i)]],
  ['<message-size>', [`1 to ${MAX_MESSAGE_BYTES} bytes`, (value) => isPositive(value) && +value <= MAX_MESSAGE_BYTES]],
  ['<file>', ["a file in the broker's pod, such as /etc/ssl/certs/ca-certificates.crt", matches(POD_FILE)]],
]);

const fits = (type: string, value: string): boolean => TYPES.get(type)?.[1](value) ?? type === value;

/** The known key with the typed words in place of its wildcards. */
const spelledFor = (words: readonly string[], typed: readonly string[]): string =>
  words.map((word, i) => (word === '*' ? (typed[i] ?? 'NAME') : word)).join('.');

const entriesFor = (key: string): KnownKey[] => {
  const typed = key.split('.');
  return KEYS.filter(({ words }) => words.length === typed.length && spelledFor(words, typed) === key);
};

/** The keys that `key` is a misspelling or the beginning of. */
function meantBy(key: string): string[] {
  const loose = (text: string): string => text.slice(0, MAX_KEY_LENGTH).toLowerCase().replace(/[.-]/g, '_');
  const spellings = KEYS.map(({ words }) => spelledFor(words, key.split('.')));
  const longer = spellings.filter((spelling) => spelling.startsWith(`${key}.`));
  if (longer.length > 0) return longer.sort((a, b) => a.length - b.length).slice(0, 3);
  // A new release may turn a key into a numbered list.
  if (spellings.some((spelling) => key.startsWith(`${spelling}.`) && /\.\d+$/.test(key))) return [];
  const typos = spellings.map((spelling) => distance(loose(spelling), loose(key)));
  const fewest = Math.min(...typos);
  return fewest <= MAX_TYPOS ? spellings.filter((_, i) => typos[i] === fewest).slice(0, 1) : [];
}

function keyFault(key: string, version: string): string | undefined {
  const entries = entriesFor(key);
  const isNewer = gt(version, NEWEST_KNOWN);
  if (entries.some(({ since }) => isNewer || (since !== 'next' && gte(version, `${since}.0`)))) return undefined;
  if (entries.length > 0) return `is not a key of RabbitMQ ${version} yet; raise version, or remove it`;
  const meant = meantBy(key).map((spelling) => `"${spelling}"`);
  if (meant.length > 0) return `is not a key of rabbitmq.conf; did you mean ${meant.join(' or ')}?`;
  return isNewer ? undefined : `is not a key of rabbitmq.conf in RabbitMQ ${version}; remove it`;
}

function valueFault(key: string, typed: string): string | undefined {
  const types = [...new Set(entriesFor(key).flatMap((entry) => entry.types))];
  const value = typed.replace(/^'(.*)'$/, '$1');
  // RabbitMQ substitutes `$(NAME)`. An empty value is reported elsewhere.
  if (types.length === 0 || value === '' || value.includes('$(')) return undefined;
  if (types.some((type) => fits(type, value))) return undefined;
  return `has a value that RabbitMQ rejects; use ${types.map((type) => TYPES.get(type)?.[0] ?? type).join(' or ')}`;
}

/** Holds only for the official image, since a plugin from elsewhere can bring keys of its own. */
export function* rejectedConfig({ config }: Pick<RabbitMqSettings, 'config'>, version: string): Iterable<Problem> {
  for (const [key, value] of Object.entries(config)) {
    const message = keyFault(key, version) ?? valueFault(key, value);
    if (message) yield { path: `config.${key}`, message };
  }
}

/** The keys that pass only because `version` is newer than the list of keys. */
export const uncheckedKeys = (keys: readonly string[], version: string): string[] =>
  keys.filter((key) => entriesFor(key).length === 0 && !keyFault(key, version));

/** The backends in `auth_backends`, by their short names. */
export function authBackends({ config }: Pick<RabbitMqSettings, 'config'>): { key: string; backend: string }[] {
  return Object.entries(config)
    .filter(([key]) => key.startsWith('auth_backends.'))
    .map(([key, value]) => ({ key, backend: value.replace(/^rabbit_auth_backend_/, '').replace(/^oauth$/, 'oauth2') }));
}
