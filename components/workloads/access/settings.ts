import { z } from 'zod';
import { edit } from '../../../lib/schema/edit-cost';
import { DNS_LABEL, DNS_NAME, lowerCase, matching, parsed } from '../../../lib/schema/fields';
import { oidcSchema } from '../../../lib/schema/oidc';
import { collisions, type Problem, under } from '../../../lib/schema/problems';
import { applyRule } from '../../../lib/schema/read';

/** The namespace of the entries' service accounts. It is part of each user's name in the audit log. */
export const ACCOUNTS_NAMESPACE = 'proxmox-eksd-access';

/** A service account's name must be a DNS name, so `alice@example.net` gets `alice-at-example.net`. */
export const accountOf = (user: string): string => user.replace('@', '-at-').replace(/[ _+']/g, '-');

export const userName = parsed((text) => {
  const name = text.toLowerCase();
  return DNS_NAME.test(accountOf(name)) ? name : undefined;
}, 'a name such as ci or alice@example.net, made of ASCII letters, digits and inner - _ . + @');

const namespace = lowerCase(DNS_LABEL, "a namespace's name, or leave out `namespaces` to mean all of them");

export const NO_NAMESPACES = 'is empty; list a namespace, or leave the key out to mean all of them';

const grantSchema = z.object({
  /**
   * One of Kubernetes' [built-in roles](access.md#roles). When you change it, the old role is taken away before the new
   * one is given, and logins keep working.
   */
  role: z.enum(['view', 'edit', 'admin', 'cluster-admin']),
  /**
   * The namespaces in which the role applies. One that doesn't exist is created, and is not deleted when you remove it
   * here. @default the whole cluster
   */
  namespaces: z.array(namespace).min(1, NO_NAMESPACES).optional(),
});

export const usersSchema = z.record(userName, grantSchema);

/** The keys of `cluster.oidc`. Those that are added here concern only the users, and not the API server. */
export const oidcAccessSchema = z.object({
  ...oidcSchema.shape,
  /** A role for each of the provider's groups, under its name in the tokens, without `prefix`. */
  groups: edit(
    'live',
    z.record(matching(/^\P{Cc}+$/u, "a group's name, as the tokens have it"), grantSchema).optional(),
  ),
  /** The scopes that `kubeconfig --oidc` asks for besides `openid`. A provider may refuse one that it doesn't know. */
  scopes: edit(
    'live',
    z.array(matching(/^[^\s\p{Cc}",\\]+$/u, 'one scope, such as groups')).default(['profile', 'email', 'groups']),
  ),
});

export type OidcAccessSettings = z.output<typeof oidcAccessSchema>;

export type Grants = Readonly<Record<string, z.output<typeof grantSchema>>>;

/** Each path starts with the entry's name. */
function grantProblems(grants: Grants): Problem[] {
  function* reservedNamespace(name: string): Iterable<Problem> {
    if (!grants[name]?.namespaces?.includes(ACCOUNTS_NAMESPACE)) return;
    yield {
      path: `${name}.namespaces`,
      message: `has ${ACCOUNTS_NAMESPACE}, which holds everyone's account; remove it`,
    };
  }
  return Object.keys(grants).flatMap((name) => applyRule(reservedNamespace, name));
}

/** Each path starts inside `oidc`. */
export function* groupProblems({ groups = {}, prefix }: OidcAccessSettings): Iterable<Problem> {
  yield* under('groups', grantProblems(groups));
  for (const name of Object.keys(groups).filter((group) => group.startsWith(prefix))) {
    yield { path: `groups.${name}`, message: `starts with ${prefix}, which is added for you; leave that out` };
  }
}

/** Each path starts with the entry's name. */
export function userProblems(users: Grants): Problem[] {
  const accounts = Object.keys(users).map((name) => ({ value: accountOf(name), holder: name, path: name }));
  const builtIn = { path: 'default', message: "is the name of Kubernetes' own service account; use another" };
  return [...('default' in users ? [builtIn] : []), ...collisions('the account', accounts), ...grantProblems(users)];
}
