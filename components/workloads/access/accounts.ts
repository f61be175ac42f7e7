// Each entry of `access` is a service account. A token names its account's UID, so it ends with that account, even if
// another of the same name follows.
import { ACCESS_LABEL } from '../../../lib/contracts/access';
import type { KubernetesApi } from '../../../lib/kubernetes/api';
import type { LiveObject, ObjectMeta } from '../../../lib/kubernetes/objects';
import type { OwnedGrants } from './bindings';
import { accountOf, ACCOUNTS_NAMESPACE } from './settings';

export const ACCOUNTS = `/api/v1/namespaces/${ACCOUNTS_NAMESPACE}/serviceaccounts`;

/** The UID of each entry's account, by the entry's name. */
export type AccountUids = Readonly<Record<string, string>>;

export interface AccountComparison {
  readonly kept: AccountUids;
  /** The names of the accounts to delete. */
  readonly unwanted: readonly string[];
  /** The names of the entries that need a new account. */
  readonly missing: readonly string[];
  /** The accounts of other stacks, and those made by hand. */
  readonly foreign: readonly string[];
}

export const usersOf = ({ grants }: OwnedGrants): string[] =>
  grants.flatMap(({ kind, name }) => (kind === 'user' ? name : []));

/** An account whose UID is not in `saved` is unwanted: an etcd snapshot may have brought it back, with its logins. */
export async function compareAccounts(
  api: KubernetesApi,
  owned: OwnedGrants,
  saved: AccountUids = {},
): Promise<AccountComparison> {
  const live = (await api.list<LiveObject>(ACCOUNTS)).map(({ metadata }) => metadata);
  const isOurs = ({ labels }: ObjectMeta): boolean => labels?.[ACCESS_LABEL] === owned.owner;
  const liveUids = new Set(live.filter(isOurs).map(({ uid }) => uid));
  const users = new Set(usersOf(owned));
  const kept = new Map(Object.entries(saved).filter(([user, uid]) => users.has(user) && liveUids.has(uid)));
  const keptUids = new Set<string | undefined>(kept.values());
  return {
    kept: Object.fromEntries(kept),
    unwanted: live.filter((account) => isOurs(account) && !keptUids.has(account.uid)).map(({ name }) => name),
    missing: [...users].filter((user) => !kept.has(user)),
    foreign: live.filter((account) => !isOurs(account) && account.name !== 'default').map(({ name }) => name),
  };
}

/** Returns the new account's UID. */
export async function createAccount(api: KubernetesApi, owner: string, user: string): Promise<string> {
  const metadata = { name: accountOf(user), labels: { [ACCESS_LABEL]: owner } };
  const created = await api.call<LiveObject>('POST', ACCOUNTS, { metadata, automountServiceAccountToken: false });
  return created.metadata.uid as string;
}

export const RBAC_IS_OFF =
  'The cluster lets every service account do anything, so a role would limit nobody. Turn RBAC on (on MicroK8s, ' +
  'with `microk8s enable rbac`), and remove any binding of cluster-admin to all service accounts';

/** Asks what an account without a role may do. A cluster from elsewhere may run with RBAC off, as MicroK8s does. */
export async function isRbacOff(api: KubernetesApi): Promise<boolean> {
  const spec = {
    user: `system:serviceaccount:${ACCOUNTS_NAMESPACE}:default`,
    groups: ['system:authenticated', 'system:serviceaccounts'],
    resourceAttributes: { group: '*', resource: '*', verb: '*' },
  };
  const path = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
  return (await api.call<{ status: { allowed: boolean } }>('POST', path, { spec })).status.allowed;
}
