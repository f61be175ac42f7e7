import { Hopeless } from '../core/wait';
import { absentOn, type RancherApi } from './api';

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

/** A user who can't list every cluster gets 403 for one that is gone. */
export function findCluster(api: RancherApi, id: string): Promise<Cluster | undefined> {
  return api.call<Cluster>('GET', `${COLLECTION}/${id}`).catch(absentOn(403, 404));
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

/** Looks before each attempt, since a create whose reply was lost may have taken effect. */
export function createCluster(api: RancherApi, owner: string, listing: Listing): Promise<string> {
  return api.patiently(`Rancher to create cluster ${listing.name}`, async () => {
    const clusters = await listClusters(api);
    const ours = clusters.find(ownedBy(owner));
    if (ours) return ours.id;
    const problem = nameProblem(clusters, listing.name);
    if (problem) throw new Hopeless(`rancher.name ${problem}`);
    const created = await api.call<Cluster>('POST', COLLECTION, bodyOf(listing, owner)).catch((error: Error) => {
      // Someone was quicker, perhaps our own earlier attempt: the next look tells.
      throw error.message.includes('NotUnique') ? new Error(error.message) : error;
    });
    return created.id;
  });
}

export function updateCluster(api: RancherApi, id: string, owner: string, olds: Listing, news: Listing): Promise<void> {
  return api.patiently(`Rancher to update cluster ${id}`, async () => {
    const others = Object.entries((await mustFind(api, id)).labels ?? {}).filter(([key]) => !(key in olds.labels));
    const labels = { ...Object.fromEntries(others), ...news.labels };
    await api.call('PUT', `${COLLECTION}/${id}`, bodyOf({ ...news, labels }, owner));
  });
}

export async function mustFind(api: RancherApi, id: string): Promise<Cluster> {
  const cluster = await findCluster(api, id);
  if (cluster && cluster.state !== 'removing') return cluster;
  throw new Hopeless(`Cluster ${id} was deleted in Rancher. Run \`pulumi up --refresh\` to import it again`);
}

export function removeCluster(api: RancherApi, id: string): Promise<void> {
  return api.patiently(`Rancher to remove cluster ${id}`, async () => {
    const cluster = await findCluster(api, id);
    if (!cluster) return;
    if (cluster.state !== 'removing') await api.call('DELETE', `${COLLECTION}/${id}`).catch(absentOn(404));
    throw new Error(describe(cluster));
  });
}

export const holds = ({ conditions }: Cluster, type: string): boolean =>
  conditions?.some((condition) => condition.type === type && condition.status === 'True') ?? false;

/** A new cluster has no conditions yet, and so reads `active` for a moment. */
export function awaitActive(api: RancherApi, id: string): Promise<void> {
  return api.patiently(`Rancher to report cluster ${id} active, connected and ready`, async () => {
    const cluster = await mustFind(api, id);
    const isActive = cluster.state === 'active' && holds(cluster, 'Connected') && holds(cluster, 'Ready');
    if (!isActive) throw new Error(describe(cluster));
  });
}

function describe({ state, transitioningMessage, conditions = [] }: Cluster): string {
  const lines = conditions.map(({ type, status, message }) => `  ${type}=${status} ${message ?? ''}`.trimEnd());
  return [`it is ${state}${transitioningMessage ? ` (${transitioningMessage})` : ''}`, ...lines].join('\n');
}
