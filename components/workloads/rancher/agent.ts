import { parseAllDocuments } from 'yaml';
import type { KubernetesApi } from '../../../lib/kubernetes/api';
import { applyObject } from '../../../lib/kubernetes/discovery';
import { permanentIfRefused } from '../../../lib/kubernetes/http-status';
import type { KubernetesObject, Pod } from '../../../lib/kubernetes/objects';
import { redact } from '../../../lib/redact';
import { messageOf, PermanentError, waitFor } from '../../../lib/retry';
import { ignoreStatus, type RancherApi, RancherError } from './api';
import { FORBIDDEN, getCluster, OWNER_LABEL } from './clusters';

const REGISTRATION_TOKENS = '/v3/clusterregistrationtokens';
const TOKEN_NAME = 'default-token';
const POLLS_BEFORE_CREATING = 12;

export const AGENT_NAMESPACE = 'cattle-system';
const NAMESPACE = `/api/v1/namespaces/${AGENT_NAMESPACE}`;
const DEPLOYMENTS = `/apis/apps/v1/namespaces/${AGENT_NAMESPACE}/deployments`;
const AGENT = 'cattle-cluster-agent';
const CLUSTER_LABEL = 'proxmox-eksd/rancher-cluster';
const LOG_LINES = 15;

export const findAgent = (api: KubernetesApi): Promise<KubernetesObject | undefined> =>
  api.find(`${DEPLOYMENTS}/${AGENT}`);

/** Returns the ID of the Rancher cluster whose manifest was last applied to this cluster. */
export async function installedClusterId(api: KubernetesApi): Promise<string | undefined> {
  return (await api.find<KubernetesObject>(NAMESPACE))?.metadata.labels?.[CLUSTER_LABEL];
}

/**
 * Applying the manifest would take the cluster from the Rancher that manages it, and a destroy would remove that agent.
 */
export async function refuseForeignAgent(api: KubernetesApi, owner: string): Promise<void> {
  if (await api.find(`${DEPLOYMENTS}/rancher`)) {
    throw new PermanentError('This cluster runs Rancher itself, which knows it as "local"; remove the rancher section');
  }
  const agent = await findAgent(api);
  if (agent && agent.metadata.labels?.[OWNER_LABEL] !== owner) {
    throw new PermanentError(
      `This cluster has a Rancher agent that this stack did not install (${AGENT_NAMESPACE}/${AGENT}). ` +
        'Delete the cluster in that Rancher, wait until the agent has gone, and run again',
    );
  }
}

/** Replacing the agent of an earlier import that still exists would disconnect that import's users. */
export async function refuseLiveImport(api: KubernetesApi, rancher: RancherApi, clusterId: string): Promise<void> {
  if (!(await findAgent(api))) return;
  const cluster = await getCluster(rancher, clusterId);
  const exists =
    cluster === FORBIDDEN ? await isRegistered(api, rancher, clusterId) : cluster && cluster.state !== 'removing';
  if (!exists) return;
  throw new PermanentError(
    `This cluster is still registered in Rancher as ${clusterId}, to which the token's user had lost access. ` +
      `Have an admin delete ${clusterId}, or if it is gone, delete the Deployment ${AGENT_NAMESPACE}/${AGENT}; then run again`,
  );
}

/** This needs no rights in Rancher, which serves a manifest for the agent's own token only while the cluster exists. */
async function isRegistered(api: KubernetesApi, rancher: RancherApi, clusterId: string): Promise<boolean> {
  const secrets = await api.list<KubernetesObject & { data?: { token?: string } }>(`${NAMESPACE}/secrets`);
  for (const { metadata, data } of secrets) {
    if (!metadata.name.startsWith('cattle-credentials-') || !data?.token) continue;
    if (await rancher.hasDownload(`/v3/import/${encodeURIComponent(atob(data.token))}_${clusterId}.yaml`)) return true;
  }
  return false;
}

export interface InstallOptions {
  readonly owner: string;
  readonly clusterId: string;
  readonly seconds: number;
}

/** Applies the manifest with owner labels, which survive Rancher's own later `kubectl apply`. */
export function installAgent(api: KubernetesApi, objects: KubernetesObject[], options: InstallOptions): Promise<void> {
  const ownerLabels = { [OWNER_LABEL]: options.owner, [CLUSTER_LABEL]: options.clusterId };
  return waitFor("Kubernetes to accept Rancher's manifest", options.seconds, async () => {
    for (const { metadata, ...object } of objects) {
      const labelled = { ...object, metadata: { ...metadata, labels: { ...metadata.labels, ...ownerLabels } } };
      await applyObject(api, labelled).catch(permanentIfRefused);
    }
  });
}

/** Returns why the agent's pod doesn't run, and the end of its log. */
export async function describeAgent(api: KubernetesApi): Promise<string> {
  const [pod] = await api.list<Pod>(`${NAMESPACE}/pods?labelSelector=app%3D${AGENT}`);
  if (!pod) return 'The agent has no pod';
  const { conditions = [], containerStatuses = [] } = pod.status;
  const reason = containerStatuses[0]?.state.waiting?.message ?? conditions.find(({ message }) => message)?.message;
  const log = await api
    .text('GET', `${NAMESPACE}/pods/${pod.metadata.name}/log?tailLines=${LOG_LINES}`)
    .catch(messageOf);
  return `The agent, pod ${pod.metadata.name}${reason ? ` (${reason})` : ''}, last said:\n${redact(log)}`;
}

/** Rancher grants a cluster's owner access to its registration tokens later than to the cluster itself. */
function retryIfForbidden(error: unknown): never {
  throw error instanceof RancherError && error.status === 403 ? new Error(error.message) : error;
}

/** Neither the manifest nor its URL is saved in the state, because both hold a token that Rancher rotates. */
export function fetchManifest(api: RancherApi, clusterId: string): Promise<KubernetesObject[]> {
  let polls = 0;
  return api.retry(`the registration manifest of cluster ${clusterId}`, async () => {
    const registration = await api
      .call<{ manifestUrl?: string }>('GET', `${REGISTRATION_TOKENS}/${clusterId}:${TOKEN_NAME}`)
      .catch(retryIfForbidden)
      .catch(ignoreStatus(404));
    if (!registration && ++polls >= POLLS_BEFORE_CREATING) {
      await api
        .call('POST', REGISTRATION_TOKENS, { clusterId, name: TOKEN_NAME })
        .catch(retryIfForbidden)
        .catch(ignoreStatus(409));
    }
    if (!registration) throw new Error('Rancher has created no registration token');
    // Only the URL's path is used. Its host is the one for agents, which this machine may not reach.
    const path = URL.parse(registration.manifestUrl ?? '')?.pathname;
    if (!path) throw new Error("its URL is empty; set Rancher's server-url under Global Settings");
    if (/%7Btoken%7D/i.test(path)) throw new Error('its URL holds a placeholder for the token');

    const documents = parseAllDocuments(await api.download(path));
    const objects = documents.flatMap((document) => (document.toJS() as KubernetesObject | null) ?? []);
    if (!objects.some(({ kind }) => kind === 'Deployment'))
      throw new Error('the manifest that Rancher sent holds no agent');
    return objects;
  });
}
