// Reads SSH public keys as people paste them. No message repeats the text, since it may be a private key.
import { z } from 'zod';
import { nearKey } from '../../../lib/schema/unknown-key';
import { dataFault, isCertificate, isKeyType, typeIn } from './key-data';

interface KeyLine {
  /** What stands before the key's type: options in `authorized_keys`, and host names in `known_hosts`. */
  readonly prefix: string;
  readonly type: string;
  readonly data: string;
  readonly comment: string;
}

type Fault = string;

const EXAMPLE = 'a line such as ssh-ed25519 AAAA…';
const MAX_LINE_LENGTH = 16_384;

const NOT_PUBLIC_KEYS: readonly [RegExp, Fault][] = [
  [/PRIVATE KEY ?-|PuTTY-User-Key-File/, 'is a private key; give the public one, which `ssh-keygen -y -f FILE` prints'],
  [/-BEGIN (RSA )?PUBLIC KEY-/, 'is in PEM format; convert it with `ssh-keygen -i -m PKCS8 -f FILE`'],
  [/^https?:\/\//, `is a URL; give the keys themselves, each ${EXAMPLE}`],
  [/^(~|\.{0,2}\/|[a-z]:\\|\$\{?HOME)|^\S+\.pub$/i, `is a path; give the content of that file, ${EXAMPLE}`],
  [/^(\d+ )?(SHA256|MD5):/, `is a key's fingerprint; give the key itself, ${EXAMPLE}`],
];

const FLAGS = ['agent-forwarding', 'port-forwarding', 'pty', 'user-rc', 'x11-forwarding']
  .concat('touch-required', 'verify-required')
  .flatMap((flag) => [flag, `no-${flag}`])
  .concat('restrict', 'cert-authority');
const VALUED = ['command', 'environment', 'expiry-time', 'from', 'permitlisten', 'permitopen', 'principals', 'tunnel'];

const QUOTED = String.raw`"(?:\\"|\\(?!")|[^"\\])*"`;
const FIRST_WORD = new RegExp(String.raw`^(?:${QUOTED}|[^\s"])+(?=\s|$)`);
const OPTION = new RegExp(String.raw`(?:^|,)((?:${QUOTED}|[^,"])*)`, 'g');
const OPTION_VALUE = new RegExp(`^=${QUOTED}$`);
const KEY_START = /(?:ssh-(?:ed25519|rsa|dss)|nistp\d{3}|@openssh\.com)\s+AAAA/g;
const RFC_4716 = /^---- BEGIN SSH2 PUBLIC KEY ----\n((?:(?!----).*\n)*)---- END SSH2 PUBLIC KEY ----$/gm;

/** Converts the inside of a block that PuTTY saves as "public key". */
function fromRfc4716(block: string): string {
  const lines = block.replaceAll('\\\n', '').split('\n');
  const data = lines.filter((line) => !line.includes(':')).join('');
  const comment = lines.find((line) => /^comment:/i.test(line))?.replace(/^comment:\s*"?|"$/gi, '') ?? '';
  return `${typeIn(data) ?? 'ssh-ed25519'} ${data} ${comment}`.trim();
}

function splitLine(line: string): KeyLine | Fault {
  if (line.length > MAX_LINE_LENGTH) return `is too long to be a key; give ${EXAMPLE}`;
  if (/[^\P{Cc}\t]/u.test(line)) return 'holds a control character; copy the line again from the .pub file';
  const first = FIRST_WORD.exec(line)?.[0];
  if (first === undefined) return 'has a double quote that is not closed; close it';
  const prefix = isKeyType(first) || first === 'ssh-dss' ? '' : first;
  const rest = line.slice(prefix.length).trim();
  if ((rest.match(KEY_START)?.length ?? 0) > 1) return 'holds several keys on one line; give each a line of its own';
  const [type = '', data = '', ...comment] = rest.split(/\s+/);
  if (isKeyType(type)) return { prefix, type, data, comment: comment.join(' ') };
  if (type === 'ssh-dss') return 'is a DSA key, which OpenSSH no longer accepts; make a new key';
  if (typeIn(first)) return `lacks the key's type; put ${typeIn(first)} and a space before it`;
  if (rest.match(KEY_START))
    return 'has a space before the key that is outside double quotes; join options with commas';
  return `is not a public key; give ${EXAMPLE}`;
}

/** sshd ignores the whole key if it can't read one option. */
function optionFault(options: string): Fault | undefined {
  for (const [, option = ''] of options ? options.matchAll(OPTION) : []) {
    const name = option.replace(/=.*/, '').toLowerCase();
    const value = option.slice(name.length);
    if (VALUED.includes(name)) {
      if (!OPTION_VALUE.test(value))
        return `has the option ${name} without a value in double quotes; write ${name}="…"`;
    } else if (!FLAGS.includes(name) || value) {
      const near = nearKey(name, [...FLAGS, ...VALUED]);
      return `starts with something that is not an option of authorized_keys; ${near ? `did you mean ${near}?` : 'remove it'}`;
    }
  }
  return undefined;
}

const textOf = ({ prefix, type, data, comment }: KeyLine): string =>
  [prefix, type, data, comment].filter(Boolean).join(' ');

/** Returns the keys in `text`, or says what is wrong with each. */
function readKeys(text: string, faultOf: (key: KeyLine) => Fault | undefined): KeyLine[] | Fault {
  const mistaken = NOT_PUBLIC_KEYS.find(([pattern]) => pattern.test(text));
  if (mistaken) return mistaken[1];
  const trimmed = text.split(/\r\n?|\n/).map((line) => line.trim());
  const converted = trimmed.join('\n').replace(RFC_4716, (_, block: string) => fromRfc4716(block));
  if (converted.includes('BEGIN SSH2')) {
    return "is in PuTTY's format, but has lost its line breaks or its end; convert the file with `ssh-keygen -i -f FILE`";
  }
  const keys = converted.split('\n').flatMap((line) => (/^(#|$)/.test(line) ? [] : [splitLine(line)]));
  if (keys.length === 0) return `holds no key; give ${EXAMPLE}`;
  const faults = keys.flatMap((key, i) => {
    const fault = typeof key === 'string' ? key : faultOf(key);
    return fault ? [keys.length > 1 ? `its key ${i + 1} ${fault}` : fault] : [];
  });
  return faults.length > 0 ? faults.join(', and ') : (keys as KeyLine[]);
}

function keyField(read: (text: string) => KeyLine[] | Fault): z.ZodPipe<z.ZodString, z.ZodTransform<string, string>> {
  return z.string().transform((text, context): string => {
    const keys = read(text);
    if (typeof keys !== 'string') return keys.map(textOf).join('\n');
    context.addIssue(keys);
    return z.NEVER;
  });
}

/** One or more lines of `authorized_keys`. */
export const publicKey = keyField((text) =>
  readKeys(text, ({ prefix, type, data }) => optionFault(prefix) ?? dataFault(type, data)),
);

/** A host's key, which may follow the host's name, as `ssh-keyscan` prints it. */
export const hostKey = keyField((text) => {
  const keys = readKeys(text, ({ type, data }) => {
    if (isCertificate(type)) return "is a certificate; give the host's plain public key";
    // The bare placeholder matches no host, so the first connection fails safely.
    return data === 'AAAA' ? undefined : dataFault(type, data);
  });
  if (typeof keys === 'string') return keys;
  if (keys.length > 1) return 'holds several keys; keep one, such as that of the type ssh-ed25519';
  return keys.map((key) => ({ ...key, prefix: '' }));
});

export interface NodeKeys {
  /** The lines of the account's `authorized_keys`. */
  readonly installed: string[];
  /** Those that may also go to Proxmox, for the first boot. */
  readonly forCloudInit: string[];
}

/** Combines values of `publicKey` into what one node gets. */
export function nodeKeys(values: readonly string[]): NodeKeys {
  const keys = [...new Set(values.flatMap((value) => value.split('\n')))].map((line) => splitLine(line) as KeyLine);
  // sshd admits a key by any line that fits, so a line without options would undo those of another.
  const restricted = new Set(keys.filter(({ prefix }) => prefix).map(({ data }) => data));
  const installed = keys.filter(({ prefix, data }) => prefix || !restricted.has(data));
  // cloud-init also installs each key for root, with options of its own in place of the key's. And Proxmox writes the
  // keys into YAML unquoted, where a colon at the end of a word makes a mapping, and cloud-init then installs no key.
  const forCloudInit = installed.filter(({ prefix, comment }) => !prefix && !/:( |$)/.test(comment));
  return { installed: installed.map(textOf), forCloudInit: forCloudInit.map(textOf) };
}
