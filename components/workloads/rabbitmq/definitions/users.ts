import type { Document, Entry } from './document';
import { type Algorithm, algorithmOf, isHashOf } from './passwords';
import { quote, type Report } from './report';
import type { DefinitionsContext } from './types';

const BUILT_IN_TAGS = ['administrator', 'monitoring', 'policymaker', 'management', 'impersonator'];

export interface User {
  readonly name: string;
  readonly tags: readonly string[];
  readonly limits?: object;
  /** An empty hash allows no password login. */
  readonly login: { readonly password: string } | { readonly hash: string; readonly algorithm: Algorithm };
}

export interface Access {
  readonly users: readonly User[];
  readonly permissions: readonly object[];
  readonly topicPermissions: readonly object[];
}

/** The users to import and what they may do, without the admin and without any public login. */
export function prepareAccess(document: Document, { username }: DefinitionsContext, report: Report): Access {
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
    if ('password' in login ? login.password === 'guest' : isHashOf('guest', login.hash)) {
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
  const kept = (grants: readonly { user: string; path: string }[]): object[] =>
    grants.flatMap(({ path, ...grant }) => {
      if (names.has(grant.user)) return [grant];
      dropIfReserved(grant.user);
      if (!dropped.has(grant.user)) {
        report.refuse(`${path}.user`, `${quote(grant.user)} is not among the users; add it or remove the permission`);
      }
      return [];
    });
  return { users, permissions: kept(document.permissions), topicPermissions: kept(document.topic_permissions) };
}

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

  // Exports of 3.0 to 3.5 name no algorithm, but the length tells, even after the version has been edited out.
  const algorithm = algorithmOf(hash);
  if (!algorithm) {
    report.refuse(`${path}.password_hash`, 'is not a RabbitMQ hash; use `rabbitmqctl hash_password`, or give password');
  } else if ((user.hashing_algorithm ?? algorithm) !== algorithm) {
    report.refuse(`${path}.hashing_algorithm`, `does not fit the hash; use rabbit_password_hashing_${algorithm}`);
  }
  return { hash, algorithm: algorithm ?? 'sha256' };
}
