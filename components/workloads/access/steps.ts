// Both steps compare the cluster itself with the grants in every run. So they also clean up after a killed run, an etcd
// restore, or an edit by hand.
import { setTimeout as sleep } from 'node:timers/promises';
import { digest } from '../../../lib/digest';
import { deleteBindings } from '../../../lib/kubernetes/access-bindings';
import { KubernetesApi } from '../../../lib/kubernetes/api';
import { permanentIfRefused, tolerate } from '../../../lib/kubernetes/http-status';
import { clusterIdentity } from '../../../lib/kubernetes/kubeconfig';
import { deleteNamespace, sharedNamespace } from '../../../lib/kubernetes/namespace';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { isUnknown } from '../../../lib/pulumi/unofficial/sdk';
import { waitFor } from '../../../lib/retry';
import {
  ACCOUNTS,
  type AccountUids,
  compareAccounts,
  createAccount,
  isRbacOff,
  RBAC_IS_OFF,
  usersOf,
} from './accounts';
import { compareBindings, createBinding, type OwnedGrants } from './bindings';
import { accountOf, ACCOUNTS_NAMESPACE } from './settings';
import { createTokenPolicy, deleteTokenPolicy, hasTokenPolicy } from './token-policy';

const SECONDS = 120;
/** An API server goes on accepting a token for 10 s after it last verified it. */
const TOKEN_CACHE_MS = 11_000;

export interface AccessInputs extends OwnedGrants {
  readonly kubeconfig: string;
}

export interface AccountsResult {
  readonly uids: AccountUids;
}

/** Takes away what is no longer declared, and creates the accounts. It waits for no chart, so none can hold it up. */
export const accessAccounts: Lifecycle<AccessInputs, AccountsResult> = {
  kind: 'AccessAccounts',
  replaces: isAnotherCluster,

  // An edit that only takes access away is never refused.
  async check(news, olds) {
    const before = new Set(olds?.grants.map(digest));
    if (news.grants.every((grant) => before.has(digest(grant)))) return [];
    return (await ifReachable(news, (api) => refusals(api, news))) ?? [];
  },

  async needsUpdate(news, olds) {
    const differs = await ifReachable(news, async (api) => {
      const [accounts, bindings] = await Promise.all([
        compareAccounts(api, news, olds.uids),
        compareBindings(api, news),
      ]);
      const count = accounts.unwanted.length + accounts.missing.length + bindings.unwanted.length;
      return count > 0 || (usersOf(news).length > 0 && !(await hasTokenPolicy(api)));
    });
    return differs ?? false;
  },

  // This binds no role, since a killed create would leave nothing in the state that could take the role away again.
  create: async (news) => applyAccounts(await KubernetesApi.from(news.kubeconfig), news, {}),

  async update(olds, news) {
    const api = await KubernetesApi.from(news.kubeconfig);
    const result = await applyAccounts(api, news, olds.uids);
    // Somebody whose role changes should not wait for the charts. A namespace that is missing or terminating can.
    await retried('the roles to be given', async () => {
      const { missing } = await compareBindings(api, news);
      for (const binding of missing) await createBinding(api, binding).catch(tolerate(403, 404));
    });
    return result;
  },

  async delete({ kubeconfig, owner }) {
    const api = await KubernetesApi.from(kubeconfig);
    const nobody = { owner, grants: [] };
    await revoke(api, nobody, {});
    const isShared = await retried('the policy for tokens to be deleted', async () => {
      const { foreign } = await compareAccounts(api, nobody);
      if (foreign.length === 0) await deleteTokenPolicy(api);
      return foreign.length > 0;
    });
    if (!isShared) await deleteNamespace(api, ACCOUNTS_NAMESPACE);
  },
};

/** Gives the roles. It runs after the charts and operators, so it creates only the namespaces that none of them has. */
export const accessRoles: Lifecycle<AccessInputs> = {
  kind: 'AccessRoles',
  replaces: isAnotherCluster,
  async needsUpdate(news) {
    const { missing = [] } = (await ifReachable(news, (api) => compareBindings(api, news))) ?? {};
    return missing.length > 0;
  },
  create: giveRoles,
  update: (_olds, news) => giveRoles(news),

  // Access ends before the charts go: their removal may fail, and keeps a namespace that still has a binding.
  delete: async ({ kubeconfig, owner }) => revoke(await KubernetesApi.from(kubeconfig), { owner, grants: [] }, {}),
};

/** A move to another cluster must not leave the accounts behind in the previous one. */
function isAnotherCluster(olds: AccessInputs, news: AccessInputs): boolean {
  return !isUnknown(news.kubeconfig) && clusterIdentity('', olds.kubeconfig) !== clusterIdentity('', news.kubeconfig);
}

/** A preview must work while the cluster is down, or doesn't exist yet. */
async function ifReachable<T>(
  { kubeconfig }: AccessInputs,
  look: (api: KubernetesApi) => Promise<T>,
): Promise<T | undefined> {
  return isUnknown(kubeconfig) ? undefined : look(await KubernetesApi.from(kubeconfig)).catch(() => undefined);
}

const retried = <T>(what: string, attempt: () => Promise<T>): Promise<T> =>
  waitFor(what, SECONDS, () => attempt().catch(permanentIfRefused));

async function refusals(api: KubernetesApi, owned: OwnedGrants): Promise<string[]> {
  const foreign = new Set((await compareAccounts(api, owned)).foreign);
  const taken = usersOf(owned)
    .filter((user) => foreign.has(accountOf(user)))
    .map((user) => `The account of ${user} exists in ${ACCOUNTS_NAMESPACE} and is not this stack's; use another name`);
  return [...taken, ...((await isRbacOff(api)) ? [RBAC_IS_OFF] : [])];
}

/** Deletes the unwanted bindings and accounts, and returns once no API server accepts those accounts' tokens. */
async function revoke(api: KubernetesApi, owned: OwnedGrants, saved: AccountUids): Promise<void> {
  let hasTokens = false;
  await retried('access to be taken away', async () => {
    await deleteBindings(api, (await compareBindings(api, owned)).unwanted);
    const { unwanted } = await compareAccounts(api, owned, saved);
    hasTokens ||= unwanted.length > 0;
    for (const account of unwanted) await api.remove(`${ACCOUNTS}/${account}`);
  });
  if (hasTokens) await sleep(TOKEN_CACHE_MS);
}

async function applyAccounts(api: KubernetesApi, inputs: AccessInputs, saved: AccountUids): Promise<AccountsResult> {
  await revoke(api, inputs, saved);
  if (usersOf(inputs).length === 0) return { uids: {} };
  await sharedNamespace.create?.({ kubeconfig: inputs.kubeconfig, name: ACCOUNTS_NAMESPACE });
  return retried('the accounts to be created', async () => {
    await createTokenPolicy(api);
    const { kept, unwanted, missing } = await compareAccounts(api, inputs, saved);
    // These come from an earlier attempt, and nobody has a token of them yet.
    for (const account of unwanted) await api.remove(`${ACCOUNTS}/${account}`);
    const uids = { ...kept };
    for (const user of missing) uids[user] = await createAccount(api, inputs.owner, user);
    return { uids };
  });
}

async function giveRoles(inputs: AccessInputs): Promise<object> {
  const { kubeconfig, grants } = inputs;
  for (const name of new Set(grants.flatMap(({ namespaces = [] }) => namespaces))) {
    await sharedNamespace.create?.({ kubeconfig, name });
  }
  const api = await KubernetesApi.from(kubeconfig);
  await retried('the roles to be given', async () => {
    for (const binding of (await compareBindings(api, inputs)).missing) await createBinding(api, binding);
  });
  return {};
}
