import { Unreachable } from '../core/http';
import { isUnknown, Latest, type Lifecycle } from '../core/lifecycle';
import { Hopeless, messageOf, waitFor } from '../core/wait';
import { KubernetesApi } from '../kubernetes/api';
import { type Problem, refuse, under } from '../settings/problems';
import { appliedFor, describeAgent, findAgent, installAgent, refuseStrangers } from './agent';
import { type RancherAccess, RancherApi } from './api';
import * as clusters from './clusters';
import { outwaitCleanup, removeLeftovers } from './leftovers';
import { fetchManifest } from './manifest';
import { settingProblems } from './preflight';
import { tokensOf } from './token';

const latestAccess = new Latest<RancherAccess>();
const todays = (saved: RancherAccess): RancherApi => new RancherApi(latestAccess.or(saved));

interface ClaimInputs {
  readonly access: RancherAccess;
  readonly name: string;
}

async function objections({ access, name }: ClaimInputs): Promise<Problem[]> {
  const taken = clusters.nameProblem(await clusters.listClusters(new RancherApi(access)), name);
  return under('rancher', [...(await settingProblems(access)), ...(taken ? [{ path: 'name', message: taken }] : [])]);
}

/** Its ID marks all that the import makes, and is in state before any of that exists. */
export const rancherClaim: Lifecycle<ClaimInputs> = {
  kind: 'RancherClaim',
  quiet: ['name'],

  async check(news, olds) {
    if (isUnknown(news.access)) return [];
    latestAccess.remember(news.access);
    if (olds) return [];
    try {
      if (tokensOf(news.access).length === 0) throw new Error('no API token is set');
      return (await objections(news)).map(({ path, message }) => `${path} ${message}`);
    } catch (error) {
      if (error instanceof Hopeless) return [error.message];
      console.warn(`Skipped the live checks (Rancher's settings, the cluster's name): ${messageOf(error)}`);
      return [];
    }
  },

  async create(news) {
    refuse('The import', await new RancherApi(news.access).patiently("Rancher's settings", () => objections(news)));
    return {};
  },

  // A run that was killed during the create leaves a cluster that only the mark can find.
  async delete({ access }, owner) {
    const api = todays(access);
    const all = await api.patiently("Rancher's clusters", () => clusters.listClusters(api));
    for (const { id } of all.filter(clusters.ownedBy(owner))) await clusters.removeCluster(api, id);
  },
};

interface SiteInputs {
  readonly kubeconfig: string;
  readonly owner: string;
  readonly seconds: number;
}

/** Comes before the cluster in Rancher, so that its delete comes after that one's. */
export const rancherLeftovers: Lifecycle<SiteInputs> = {
  kind: 'RancherLeftovers',

  async create({ kubeconfig, owner, seconds }) {
    const api = await KubernetesApi.from(kubeconfig);
    await outwaitCleanup(api);
    await waitFor('Kubernetes to answer', seconds, () => refuseStrangers(api, owner));
    return {};
  },

  async delete({ kubeconfig, owner, seconds }) {
    const api = await KubernetesApi.from(kubeconfig);
    await outwaitCleanup(api);
    await removeLeftovers(api, owner, seconds);
  },
};

interface ClusterInputs extends clusters.Listing {
  readonly access: RancherAccess;
  readonly owner: string;
}

const listingOf = ({ name, description, labels, agentEnv }: ClusterInputs): clusters.Listing => ({
  ...{ name, description, labels, agentEnv },
});

export const rancherCluster: Lifecycle<ClusterInputs, { result: string }> = {
  kind: 'RancherCluster',

  async check({ access, owner }, olds) {
    if (!olds || isUnknown(access) || access.url === olds.access.url) return [];
    if ((await clusters.listClusters(new RancherApi(access))).some(clusters.ownedBy(owner))) return [];
    const remedy = 'to move it, remove the rancher section and run `up`, then add the new one';
    return [`rancher.url is ${access.url}, but the cluster is in the Rancher at ${olds.access.url}; ${remedy}`];
  },

  create: async (news) => ({
    result: await clusters.createCluster(new RancherApi(news.access), news.owner, listingOf(news)),
  }),

  async update(olds, news) {
    await clusters.updateCluster(new RancherApi(news.access), olds.result, news.owner, olds, listingOf(news));
    return { result: olds.result };
  },

  async read({ access, result: id, labels }) {
    const api = new RancherApi({ ...latestAccess.or(access), seconds: Math.min(access.seconds, 20) });
    try {
      const live = await api.patiently(`Rancher's cluster ${id}`, () => clusters.findCluster(api, id));
      if (!live || live.state === 'removing') return undefined;
      return {
        name: live.name,
        description: live.description ?? '',
        labels: Object.fromEntries(Object.entries(live.labels ?? {}).filter(([key]) => key in labels)),
        agentEnv: Object.fromEntries(live.agentEnvVars?.map(({ name, value }) => [name, value ?? '']) ?? []),
      };
    } catch (error) {
      // Repairing the cluster may need a refresh, which Rancher's absence must not prevent.
      if (!((error as Error).cause instanceof Unreachable)) throw error;
      console.warn(`Did not refresh the import: ${messageOf(error)}`);
      return {};
    }
  },

  delete: ({ access, result }) => clusters.removeCluster(todays(access), result),
};

interface AgentInputs {
  readonly access: RancherAccess;
  readonly kubeconfig: string;
  readonly owner: string;
  readonly clusterId: string;
}

/** Applies the manifest once for each cluster ID. From then on the objects are Rancher's, which rewrites them. */
export const rancherAgent: Lifecycle<AgentInputs> = {
  kind: 'RancherAgent',
  create: connect,
  update: async (olds, news) => (olds.clusterId === news.clusterId ? {} : connect(news)),

  async read({ kubeconfig }) {
    const isThere = await findAgent(await KubernetesApi.from(kubeconfig)).then(Boolean, () => true);
    return isThere ? {} : undefined;
  },
};

async function connect({ access, kubeconfig, owner, clusterId }: AgentInputs): Promise<object> {
  const { seconds } = access;
  const [rancher, kubernetes] = [new RancherApi(access), await KubernetesApi.from(kubeconfig)];
  const cluster = await rancher.patiently(`cluster ${clusterId}`, () => clusters.mustFind(rancher, clusterId));
  const isRunning = clusters.holds(cluster, 'Connected') && (await findAgent(kubernetes));
  if (!isRunning) {
    await outwaitCleanup(kubernetes);
    await refuseStrangers(kubernetes, owner);
    if ((await appliedFor(kubernetes)) !== clusterId) await removeLeftovers(kubernetes, owner, seconds);
    await installAgent(kubernetes, await fetchManifest(rancher, clusterId), { owner, clusterId, seconds });
  }
  await clusters.awaitActive(rancher, clusterId).catch(async (error: Error) => {
    throw new Error(`${error.message}\n${await describeAgent(kubernetes).catch(messageOf)}`);
  });
  return {};
}
