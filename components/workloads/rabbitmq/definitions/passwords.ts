import { createHash, createHmac } from 'node:crypto';

export type Algorithm = 'sha256' | 'sha512' | 'md5';

const SALT_BYTES = 4;
const ALGORITHM_BY_DIGEST_BYTES: Record<number, Algorithm> = { 16: 'md5', 32: 'sha256', 64: 'sha512' };

function salted(algorithm: Algorithm, salt: Buffer, password: string): string {
  return Buffer.concat([salt, createHash(algorithm).update(salt).update(password).digest()]).toString('base64');
}

/** A SHA-256 `password_hash` that stays the same from run to run, with a salt of its own for each user. */
export function hashPassword(user: string, password: string, seed: string): string {
  return salted('sha256', createHmac('sha256', seed).update(user).digest().subarray(0, SALT_BYTES), password);
}

/** Undefined unless `hash` is a salt and a digest in base64. */
export function algorithmOf(hash: string): Algorithm | undefined {
  const bytes = Buffer.from(hash, 'base64');
  return bytes.toString('base64') === hash ? ALGORITHM_BY_DIGEST_BYTES[bytes.length - SALT_BYTES] : undefined;
}

export function isHashOf(password: string, hash: string): boolean {
  const algorithm = algorithmOf(hash);
  return !!algorithm && salted(algorithm, Buffer.from(hash, 'base64').subarray(0, SALT_BYTES), password) === hash;
}
