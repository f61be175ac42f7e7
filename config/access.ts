// `cluster.oidc` serves two components: the cluster accepts the provider's tokens, and ClusterAccess binds its groups.
import type { z } from 'zod';
import { groupProblems, NO_NAMESPACES, type oidcAccessSchema } from '../components/workloads/access/settings';
import { isBlank, isMapping, knownKey } from '../lib/schema/normalize';
import type { Problem } from '../lib/schema/problems';
import { sectionRules } from '../lib/schema/read';
import type { Stack } from './schema';

export type OidcInput = z.input<typeof oidcAccessSchema>;

/** Returns the keys that the cluster takes. */
export function providerKeys({ groups, scopes, ...provider }: OidcInput): Omit<OidcInput, 'groups' | 'scopes'> {
  return provider;
}

export const oidcGroupRules = sectionRules(
  ({ cluster }: Stack) => ('oidc' in cluster ? cluster.oidc : undefined),
  'cluster.oidc',
  [groupProblems],
);

/** Reads a mapping as it was typed, with its keys in any letter case. */
function valueAt(mapping: unknown, [key, ...rest]: readonly string[]): unknown {
  if (key === undefined) return mapping;
  return isMapping(mapping) ? valueAt(mapping[knownKey(key, Object.keys(mapping)) ?? key], rest) : undefined;
}

/**
 * Elsewhere, a key without a value counts as absent. Here that would give the whole cluster to somebody whose last
 * namespace was deleted from the list, so this rule reads the sections before they are normalized.
 */
export function* blankNamespaces(sections: Record<string, unknown>): Iterable<Problem> {
  for (const path of ['access', 'cluster.oidc.groups']) {
    const entries = valueAt(sections, path.split('.'));
    for (const [name, entry] of Object.entries(isMapping(entries) ? entries : {})) {
      const namespaces = valueAt(entry, ['namespaces']);
      if (namespaces === undefined || !isBlank(namespaces)) continue;
      yield { path: `${path}.${name}.namespaces`, message: NO_NAMESPACES };
    }
  }
}
