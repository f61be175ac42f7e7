import { PermanentError } from '../../../lib/retry';
import { absentOn, type RancherApi, Refusal } from './api';

/** On the cluster in Rancher, and on what the manifest makes in Kubernetes. Its value is the claim's ID. */
export const OWNER_LABEL = 'proxmox-eksd/import';

export interface Listing {
  readonly name: string;
  readonly description: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly agentEnv: Readonly<Record<string, string>>;
}

export interface Cluster extends Partial<Omit<Listing, 'agentEnv'>> {
  readonly id: string;
  readonly state: string;
  readonly transitioningMessage?: string;
  readonly agentEnvVars?: readonly { readonly name: string; readonly value?: string }[];
  readonly conditions?: readonly { readonly type: string; readonly status: string; readonly message?: string }[];
}

const COLLECTION = '/v3/clusters';

export async function listClusters(api: RancherApi): Promise<Cluster[]> {
  return (await api.list<Cluster>(COLLECTION)).filter(({ state }) => state !== 'removing');
}

/** A cluster in the stack's state, with who could last see it. */
export interface SavedCluster {
  readonly id: string;
  readonly user?: string;
  readonly token?: string;
}

export const FORBIDDEN = 'forbidden';

/** Only an admin gets 404. Others get 403 alike for a cluster that is gone, is someone else's, or is not theirs yet. */
export function getCluster(api: RancherApi, id: string): Promise<Cluster | typeof FORBIDDEN | undefined> {
  return api.call<Cluster>('GET', `${COLLECTION}/${id}`).catch((error: unknown) => {
    return error instanceof Refusal && error.status === 403 ? FORBIDDEN : absentOn(404)(error);
  });
}

/** Undefined if the cluster is gone. A 403 shows that only to a user who could see the cluster before. */
export async function findCluster(api: RancherApi, { id, user, token }: SavedCluster): Promise<Cluster | undefined> {
  const cluster = await getCluster(api, id);
  if (cluster !== FORBIDDEN) return cluster;
  if (api.isUsing(token)) return undefined;
  const current = await api.currentUser();
  if (current && current === user) return undefined;
  throw new PermanentError(
    `Rancher's user ${current || 'of this token'} may not see cluster ${id}, so it can't tell whether the cluster exists. ` +
      `Make that user a Cluster Owner, or use a token ${user ? `of ${user} or ` : ''}of an admin`,
  );
}

function present(id: string, cluster?: Cluster): Cluster {
  if (cluster && cluster.state !== 'removing') return cluster;
  throw new PermanentError(`Cluster ${id} was deleted in Rancher. Run \`pulumi up --refresh\` to import it again`);
}

/** For use within `patiently`, which goes on through a 403: Rancher grants a creator's rights after the create. */
export async function expectCluster(api: RancherApi, id: string): Promise<Cluster> {
  const cluster = await getCluster(api, id);
  if (cluster !== FORBIDDEN) return present(id, cluster);
  throw new Error(
    `the token's user may not see cluster ${id}. Have an admin make that user a Cluster Owner; ` +
      'or, if the cluster was deleted, run `pulumi up --refresh`',
  );
}

export const ownedBy = (owner: string) => (cluster: Cluster) => cluster.labels?.[OWNER_LABEL] === owner;

export function nameProblem(clusters: readonly Cluster[], name: string): string | undefined {
  const holder = clusters.find((cluster) => cluster.name?.toLowerCase() === name);
  const remedy = 'choose another, or delete that cluster in Rancher';
  return holder && `is "${name}", which Rancher's cluster ${holder.id} has, and this stack didn't make it; ${remedy}`;
}

function bodyOf({ agentEnv, labels, ...rest }: Listing, owner: string): object {
  const agentEnvVars = Object.entries(agentEnv).map(([name, value]) => ({ name, value }));
  return { ...rest, labels: { ...labels, [OWNER_LABEL]: owner }, agentEnvVars };
}

/** Returns once the token's user can see the cluster, so that a later 403 is not a matter of time. */
export async function createCluster(api: RancherApi, owner: string, listing: Listing): Promise<string> {
  const id = await adoptOrCreate(api, owner, listing);
  await api.patiently(`Rancher to grant access to cluster ${id}`, () => expectCluster(api, id));
  // After a lost reply, the first cluster may have been hidden both from our look and from Rancher's check of the name.
  await removeOwnedClusters(api, owner, (other) => other.id !== id && !holds(other, 'Connected'));
  return id;
}

/** Looks before each attempt, since a create whose reply was lost may have taken effect. */
function adoptOrCreate(api: RancherApi, owner: string, listing: Listing): Promise<string> {
  return api.patiently(`Rancher to create cluster ${listing.name}`, async () => {
    const clusters = await listClusters(api);
    const ours = clusters.find(ownedBy(owner));
    if (ours) return ours.id;
    const problem = nameProblem(clusters, listing.name);
    if (problem) throw new PermanentError(`rancher.name ${problem}`);
    const created = await api.call<Cluster>('POST', COLLECTION, bodyOf(listing, owner)).catch((error: Error) => {
      // Someone was quicker, perhaps our own earlier attempt: the next look tells.
      throw error.message.includes('NotUnique') ? new Error(error.message) : error;
    });
    return created.id;
  });
}

export function updateCluster(
  api: RancherApi,
  saved: SavedCluster,
  owner: string,
  olds: Listing,
  news: Listing,
): Promise<void> {
  const { id } = saved;
  return api.patiently(`Rancher to update cluster ${id}`, async () => {
    const live = present(id, await findCluster(api, saved));
    const others = Object.entries(live.labels ?? {}).filter(([key]) => !(key in olds.labels));
    const labels = { ...Object.fromEntries(others), ...news.labels };
    await api.call('PUT', `${COLLECTION}/${id}`, bodyOf({ ...news, labels }, owner));
  });
}

export async function removeCluster(api: RancherApi, saved: SavedCluster): Promise<void> {
  const cluster = await api.patiently(`Rancher's cluster ${saved.id}`, () => findCluster(api, saved));
  if (cluster) await removeVisibleCluster(api, saved.id);
}

export async function removeOwnedClusters(
  api: RancherApi,
  owner: string,
  isUnwanted: (cluster: Cluster) => boolean = () => true,
): Promise<void> {
  const all = await api.patiently("Rancher's clusters", () => listClusters(api));
  for (const { id } of all.filter(ownedBy(owner)).filter(isUnwanted)) await removeVisibleCluster(api, id);
}

/** The token's user has just seen this cluster, so a 403 means that it is gone. */
function removeVisibleCluster(api: RancherApi, id: string): Promise<void> {
  return api.patiently(`Rancher to remove cluster ${id}`, async () => {
    const cluster = await getCluster(api, id);
    if (!cluster || cluster === FORBIDDEN) return;
    if (cluster.state !== 'removing') await api.call('DELETE', `${COLLECTION}/${id}`).catch(absentOn(404));
    throw new Error(describe(cluster));
  });
}

export const holds = ({ conditions }: Cluster, type: string): boolean =>
  conditions?.some((condition) => condition.type === type && condition.status === 'True') ?? false;

/** A new cluster has no conditions yet, and so reads `active` for a moment. */
export function awaitActive(api: RancherApi, id: string): Promise<void> {
  return api.patiently(`Rancher to report cluster ${id} active, connected and ready`, async () => {
    const cluster = await expectCluster(api, id);
    const isActive = cluster.state === 'active' && holds(cluster, 'Connected') && holds(cluster, 'Ready');
    if (!isActive) throw new Error(describe(cluster));
  });
}

function describe({ state, transitioningMessage, conditions = [] }: Cluster): string {
  const lines = conditions.map(({ type, status, message }) => `  ${type}=${status} ${message ?? ''}`.trimEnd());
  return [`it is ${state}${transitioningMessage ? ` (${transitioningMessage})` : ''}`, ...lines].join('\n');
}
