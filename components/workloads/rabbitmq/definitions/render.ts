import type { Parameter } from './links';
import type { Policy } from './matching';
import type { Queue } from './queues';
import type { App, Passwords } from './types';
import { type Access, hashPassword, type User } from './users';
import type { Vhost } from './vhosts';

export interface Converted {
  readonly admin: string;
  readonly apps: readonly App[];
  readonly access: Access;
  readonly vhosts: readonly Vhost[];
  readonly policies: readonly Policy[];
  readonly parameters: readonly Parameter[];
  readonly globalParameters: readonly object[];
  readonly queues: readonly Queue[];
  readonly exchanges: readonly object[];
  readonly bindings: readonly object[];
}

const EVERYTHING = { configure: '.*', write: '.*', read: '.*' };

export function render(converted: Converted, password: string, seed: string, appPasswords: Passwords = {}): string {
  const { access, apps, vhosts, policies, exchanges, bindings } = converted;
  const admin: User = { name: converted.admin, tags: ['administrator'], login: { password } };
  const passwords = new Map(Object.entries(appPasswords));
  const appUsers = apps.map(({ name }): User => {
    const own = passwords.get(name);
    return { name, tags: [], login: own ? { password: own } : { hash: '', algorithm: 'sha256' } };
  });
  const operatorPolicies = policies.filter(({ isOperator }) => isOperator).map(asParameter);
  return stringify({
    users: [admin, ...access.users, ...appUsers].map((user) => renderUser(user, seed)),
    vhosts,
    permissions: [
      ...vhosts.map(({ name }) => ({ ...EVERYTHING, user: admin.name, vhost: name })),
      ...access.permissions,
      ...apps.map(({ name, vhost }) => ({ ...EVERYTHING, user: name, vhost })),
    ],
    topic_permissions: access.topicPermissions,
    policies: policies
      .filter(({ isOperator }) => !isOperator)
      .map((p) => ({ vhost: p.vhost, name: p.name, ...rule(p) })),
    parameters: [...operatorPolicies, ...converted.parameters.map(({ path, ...parameter }) => parameter)],
    global_parameters: converted.globalParameters,
    queues: converted.queues.map(({ type, formerType, whyClassic, isExplicitQuorum, ...queue }) => queue),
    exchanges,
    bindings,
  });
}

function asParameter(policy: Policy): object {
  return { vhost: policy.vhost, component: 'operator_policy', name: policy.name, value: rule(policy) };
}

function rule({ pattern, definition, priority, 'apply-to': applyTo }: Policy): object {
  return { pattern, definition, priority, 'apply-to': applyTo };
}

function renderUser({ login, ...user }: User, seed: string): object {
  const { hash, algorithm } =
    'password' in login ? { hash: hashPassword(user.name, login.password, seed), algorithm: 'sha256' } : login;
  return { ...user, password_hash: hash, hashing_algorithm: `rabbit_password_hashing_${algorithm}` };
}

/** Writes a bigint as a number, and sorts keys so that reordering them in the source changes nothing. */
function stringify(value: unknown): string {
  if (typeof value === 'bigint') return value.toString();
  if (Array.isArray(value)) return `[${value.map(stringify).join(',')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const members = Object.entries(value)
    .filter(([, member]) => member !== undefined)
    .map(([key, member]) => `${JSON.stringify(key)}:${stringify(member)}`);
  return `{${members.sort().join(',')}}`;
}
