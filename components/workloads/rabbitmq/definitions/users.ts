import { createHash, createHmac } from 'node:crypto';
import type { Document, Entry } from './document';
import { quote, type Report } from './report';
import type { DefinitionsContext } from './types';

export type Algorithm = 'sha256' | 'sha512' | 'md5';

const SALT_BYTES = 4;
const ALGORITHM_BY_DIGEST_BYTES: Record<number, Algorithm> = { 16: 'md5', 32: 'sha256', 64: 'sha512' };

const BUILT_IN_TAGS = ['administrator', 'monitoring', 'policymaker', 'management', 'impersonator'];

export interface User {
  readonly name: string;
  readonly tags: readonly string[];
  readonly limits?: object;
  /** An empty hash allows no password login. */
  readonly login: { readonly password: string } | { readonly hash: string; readonly algorithm: Algorithm };
}

interface Grant {
  readonly user: string;
  readonly vhost: string;
}

export interface Access {
  readonly users: readonly User[];
  readonly permissions: readonly Grant[];
  readonly topicPermissions: readonly Grant[];
  /** The names of the users that were left out. */
  readonly dropped: ReadonlySet<string>;
}

/** Returns the users and permissions to import, without the admin and without the default `guest` name or password. */
export function prepareAccess(document: Document, { username, apps = [] }: DefinitionsContext, report: Report): Access {
  const appNames = new Set(apps.map(({ name }) => name));
  for (const { name, path } of document.users.filter((user) => appNames.has(user.name))) {
    report.refuse(`apps.${name}`, `has the name of a user in the definitions (${path}); rename or remove one of them`);
  }

  const dropped = new Set<string>();
  const drop = (name: string, what: string): void => {
    dropped.add(name);
    report.change(what, quote(name));
  };
  const dropIfReserved = (name: string): void => {
    if (name === username) drop(name, 'replaced a user and its permissions with the admin of that name');
    else if (name.toLowerCase() === 'guest') drop(name, 'dropped the public default user and its permissions');
  };

  const users = document.users.flatMap((entry): User[] => {
    dropIfReserved(entry.name);
    if (dropped.has(entry.name)) return [];
    const login = loginOf(entry, report);
    if (hasPassword({ login }, 'guest')) {
      drop(entry.name, 'dropped a user that has the public default password, and its permissions');
      return [];
    }
    if ('hash' in login && login.algorithm === 'md5') {
      report.change('kept a weak MD5 password hash; give the user a new password', quote(entry.name));
    }
    const tags = (entry.tags ?? []).map((tag) => BUILT_IN_TAGS.find((known) => known === tag.toLowerCase()) ?? tag);
    return [{ name: entry.name, tags, limits: entry.limits, login }];
  });

  const names = new Set(users.map(({ name }) => name));
  const kept = (grants: readonly (Grant & { path: string })[]): Grant[] =>
    grants.flatMap(({ path, ...grant }) => {
      if (names.has(grant.user)) return [grant];
      dropIfReserved(grant.user);
      if (appNames.has(grant.user)) {
        report.refuse(
          `${path}.user`,
          `${quote(grant.user)} is an app, which has only its own vhost; remove the permission`,
        );
      } else if (!dropped.has(grant.user)) {
        report.refuse(`${path}.user`, `${quote(grant.user)} is not among the users; add it or remove the permission`);
      }
      return [];
    });
  return {
    users,
    permissions: kept(document.permissions),
    topicPermissions: kept(document.topic_permissions),
    dropped,
  };
}

export const hasPassword = ({ login }: Pick<User, 'login'>, password: string): boolean =>
  'password' in login ? login.password === password : isHashOf(password, login.hash);

function loginOf(user: Entry<'users'>, report: Report): User['login'] {
  const { password, path } = user;
  const hash = user.password_hash?.trim() ?? '';
  if (password) {
    if (hash) report.refuse(path, 'has both password and password_hash; keep one');
    if (password !== password.trim()) {
      report.refuse(`${path}.password`, 'starts or ends with a space; remove it, or give password_hash if it is meant');
    }
    return { password };
  }
  if (!hash) return { hash, algorithm: 'sha256' };

  // Exports from 3.0 to 3.5 name no algorithm, so it is derived from the length of the hash.
  const algorithm = algorithmOf(hash);
  if (!algorithm) {
    report.refuse(`${path}.password_hash`, 'is not a RabbitMQ hash; use `rabbitmqctl hash_password`, or give password');
  } else if ((user.hashing_algorithm ?? algorithm) !== algorithm) {
    report.refuse(`${path}.hashing_algorithm`, `does not fit the hash; use rabbit_password_hashing_${algorithm}`);
  }
  return { hash, algorithm: algorithm ?? 'sha256' };
}

function salted(algorithm: Algorithm, salt: Buffer, password: string): string {
  return Buffer.concat([salt, createHash(algorithm).update(salt).update(password).digest()]).toString('base64');
}

/** Returns a SHA-256 `password_hash` that is the same in every run, with a different salt for each user. */
export function hashPassword(user: string, password: string, seed: string): string {
  return salted('sha256', createHmac('sha256', seed).update(user).digest().subarray(0, SALT_BYTES), password);
}

/** Returns undefined unless `hash` is a salt and a digest in base64. */
function algorithmOf(hash: string): Algorithm | undefined {
  const bytes = Buffer.from(hash, 'base64');
  return bytes.toString('base64') === hash ? ALGORITHM_BY_DIGEST_BYTES[bytes.length - SALT_BYTES] : undefined;
}

function isHashOf(password: string, hash: string): boolean {
  const algorithm = algorithmOf(hash);
  return !!algorithm && salted(algorithm, Buffer.from(hash, 'base64').subarray(0, SALT_BYTES), password) === hash;
}
