import { z } from 'zod';
import { DNS_LABEL, DNS_NAME, lowerCase, parsed } from '../../../lib/schema/fields';
import { collisions, type Problem } from '../../../lib/schema/problems';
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

export const grantSchema = z.object({
  /**
   * One of Kubernetes' [built-in roles](access.md#roles). When you change it, the old role is taken away before the new
   * one is given, and logins keep working.
   */
  role: z.enum(['view', 'edit', 'admin', 'cluster-admin']),
  /**
   * The namespaces in which the role applies. One that doesn't exist is created, and is not deleted when you remove it
   * here. @default the whole cluster
   */
  namespaces: z.array(namespace).min(1, 'is empty; list a namespace, or leave it out to mean all of them').optional(),
});

export const usersSchema = z.record(userName, grantSchema);

export type Grants = Readonly<Record<string, z.output<typeof grantSchema>>>;

/** Each path starts with the entry's name. */
export function grantProblems(grants: Grants): Problem[] {
  function* reservedNamespace(name: string): Iterable<Problem> {
    if (!grants[name]?.namespaces?.includes(ACCOUNTS_NAMESPACE)) return;
    yield {
      path: `${name}.namespaces`,
      message: `has ${ACCOUNTS_NAMESPACE}, which holds everyone's account; remove it`,
    };
  }
  return Object.keys(grants).flatMap((name) => applyRule(reservedNamespace, name));
}

/** Each path starts with the entry's name. */
export function userProblems(users: Grants): Problem[] {
  const accounts = Object.keys(users).map((name) => ({ value: accountOf(name), holder: name, path: name }));
  const builtIn = { path: 'default', message: "is the name of Kubernetes' own service account; use another" };
  return [...('default' in users ? [builtIn] : []), ...collisions('the account', accounts), ...grantProblems(users)];
}
