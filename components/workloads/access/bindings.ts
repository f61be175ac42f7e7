import { isDeepStrictEqual } from 'node:util';
import { ACCESS_LABEL, type Grant } from '../../../lib/contracts/access';
import { digest } from '../../../lib/digest';
import { accessBindings, type Binding, bindingsPath, RBAC_GROUP } from '../../../lib/kubernetes/access-bindings';
import type { KubernetesApi } from '../../../lib/kubernetes/api';
import { accountOf, ACCOUNTS_NAMESPACE } from './settings';

/** The grants of one ClusterAccess. */
export interface OwnedGrants {
  /** The value of `ACCESS_LABEL` on its objects. Several stacks may give access to one cluster. */
  readonly owner: string;
  readonly grants: readonly Grant[];
}

function bindingsOf(owner: string, { kind, name, role, namespaces }: Grant): Binding[] {
  const subject =
    kind === 'user'
      ? { kind: 'ServiceAccount', name: accountOf(name), namespace: ACCOUNTS_NAMESPACE }
      : { kind: 'Group', name, apiGroup: RBAC_GROUP };
  // A binding's role can't be changed, so each role has its own binding. A name can't hold the / of a group's path.
  const bindingName = `proxmox-eksd:${name.replace(/[^\w.@:-]/g, '-')}:${role}:${digest([owner, subject]).slice(0, 8)}`;
  return (namespaces ?? [undefined]).map((namespace) => ({
    metadata: { name: bindingName, namespace, labels: { [ACCESS_LABEL]: owner } },
    roleRef: { apiGroup: RBAC_GROUP, kind: 'ClusterRole', name: role },
    subjects: [subject],
  }));
}

const keyOf = ({ metadata }: Binding): string => `${metadata.namespace ?? ''}/${metadata.name}`;

/** Returns the bindings that no other one matches. */
function unmatched(bindings: readonly Binding[], others: readonly Binding[]): Binding[] {
  const byKey = new Map(others.map((other) => [keyOf(other), other]));
  return bindings.filter((binding) => {
    const other = byKey.get(keyOf(binding));
    return !isDeepStrictEqual([binding.roleRef, binding.subjects], [other?.roleRef, other?.subjects]);
  });
}

/** Compares the cluster with the grants. A binding that was edited by hand is both unwanted and missing. */
export async function compareBindings(
  api: KubernetesApi,
  { owner, grants }: OwnedGrants,
): Promise<{ unwanted: Binding[]; missing: Binding[] }> {
  const live = await accessBindings(api, owner);
  const wanted = grants.flatMap((grant) => bindingsOf(owner, grant));
  return { unwanted: unmatched(live, wanted), missing: unmatched(wanted, live) };
}

export async function createBinding(api: KubernetesApi, binding: Binding): Promise<void> {
  await api.call('POST', bindingsPath(binding.metadata.namespace), binding);
}
