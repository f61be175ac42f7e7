// Checks the binary part of an SSH public key. ssh2's parser can't do this: it knows neither security keys nor
// certificates, and it takes keys that OpenSSH doesn't.
import { ECDH } from 'node:crypto';

/** A field of a fixed number of bytes, or one that starts with its length and must pass a test. */
type Field = number | ((bytes: Buffer) => boolean);

const MIN_RSA_BYTES = 1024 / 8;
const CERTIFICATE = '-cert-v01';

const anything = (): boolean => true;
const ed25519 = (point: Buffer): boolean => point.length === 32;

function ecdsa(bits: number, curve: string): Field[] {
  const isOnCurve = (point: Buffer): boolean => {
    try {
      return point.equals(ECDH.convertKey(point, curve) as Buffer);
    } catch {
      return false;
    }
  };
  return [(name) => name.toString() === `nistp${bits}`, isOnCurve];
}

const PLAIN_TYPES: [type: string, fields: Field[]][] = [
  ['ssh-ed25519', [ed25519]],
  // A modulus whose top bit is set has a zero byte in front.
  ['ssh-rsa', [anything, (modulus) => modulus.length > MIN_RSA_BYTES]],
  ['ecdsa-sha2-nistp256', ecdsa(256, 'prime256v1')],
  ['ecdsa-sha2-nistp384', ecdsa(384, 'secp384r1')],
  ['ecdsa-sha2-nistp521', ecdsa(521, 'secp521r1')],
  ['sk-ssh-ed25519@openssh.com', [ed25519, anything]],
  ['sk-ecdsa-sha2-nistp256@openssh.com', [...ecdsa(256, 'prime256v1'), anything]],
];

// Serial number, kind, ID, principals, the two ends of its validity, options, extensions, a spare, CA and signature.
const CERTIFIED: Field[] = [8, 4, anything, anything, 8, 8, anything, anything, anything, anything, anything];

const FIELDS_BY_TYPE = new Map<string, Field[]>(
  PLAIN_TYPES.flatMap(([type, fields]) => [
    [type, fields],
    [`${type.replace(/@.*/, '')}${CERTIFICATE}@openssh.com`, [anything, ...fields, ...CERTIFIED]],
  ]),
);

export const isKeyType = (word: string): boolean => FIELDS_BY_TYPE.has(word);
export const isCertificate = (type: string): boolean => type.includes(CERTIFICATE);

/** The type that the key's data starts with. */
export function typeIn(base64: string): string | undefined {
  const bytes = Buffer.from(base64, 'base64');
  const type = bytes.length > 4 ? bytes.toString('latin1', 4, 4 + bytes.readUInt32BE(0)) : '';
  return isKeyType(type) || type === 'ssh-dss' ? type : undefined;
}

/** Says what is wrong with the data of a key of a known type, if anything is. */
export function dataFault(type: string, base64: string): string | undefined {
  const copyAgain = 'copy the whole line again from the .pub file';
  const [cutOff, damaged] = [`is cut off; ${copyAgain}`, `is damaged; ${copyAgain}`];
  const actual = typeIn(base64);
  if (actual && actual !== type) return `is marked ${type}, but its data is of the type ${actual}; ${copyAgain}`;

  let rest = Buffer.from(base64, 'base64');
  const isCanonical = rest.toString('base64') === base64;
  if (!/^AAAA[A-Za-z0-9+/]*=*$/.test(base64)) return base64 ? damaged : cutOff;
  for (const field of [() => actual === type, ...(FIELDS_BY_TYPE.get(type) ?? [])]) {
    const end = typeof field === 'number' ? field : rest.length < 4 ? Infinity : 4 + rest.readUInt32BE(0);
    if (end > rest.length) return cutOff;
    if (typeof field !== 'number' && !field(rest.subarray(4, end))) {
      const isShortRsa = actual?.startsWith('ssh-rsa');
      return isShortRsa ? 'is an RSA key of under 1024 bits, which OpenSSH refuses; make a new key' : damaged;
    }
    rest = rest.subarray(end);
  }
  return rest.length === 0 && isCanonical ? undefined : damaged;
}
