import { parseAllDocuments } from 'yaml';
import type { KubernetesApi } from '../../../lib/kubernetes/api';
import { applyObject } from '../../../lib/kubernetes/discovery';
import { permanentIfRefused } from '../../../lib/kubernetes/http-status';
import type { KubernetesObject, Pod } from '../../../lib/kubernetes/objects';
import { redact } from '../../../lib/redact';
import { messageOf, PermanentError, waitFor } from '../../../lib/retry';
import { absentOn, type RancherApi, Refusal } from './api';
import { FORBIDDEN, getCluster, OWNER_LABEL } from './clusters';

const COLLECTION = '/v3/clusterregistrationtokens';
const TOKEN_NAME = 'default-token';
const LOOKS_BEFORE_CREATING = 12;

export const AGENT_NAMESPACE = 'cattle-system';
const NAMESPACE = `/api/v1/namespaces/${AGENT_NAMESPACE}`;
const DEPLOYMENTS = `/apis/apps/v1/namespaces/${AGENT_NAMESPACE}/deployments`;
const AGENT = 'cattle-cluster-agent';
const CLUSTER_LABEL = 'proxmox-eksd/rancher-cluster';
const LOG_LINES = 15;

export const findAgent = (api: KubernetesApi): Promise<KubernetesObject | undefined> =>
  api.find(`${DEPLOYMENTS}/${AGENT}`);

/** The ID of the Rancher cluster whose manifest was last applied here. */
export async function appliedFor(api: KubernetesApi): Promise<string | undefined> {
  return (await api.find<KubernetesObject>(NAMESPACE))?.metadata.labels?.[CLUSTER_LABEL];
}

/** Applying our manifest would take the cluster away from whoever manages it, and a destroy would wreck their work. */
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

/** Replacing the agent of an earlier import that still exists would cut its users off. */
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

/** Needs no rights in Rancher, which serves a manifest for the agent's own token only while its cluster exists. */
async function isRegistered(api: KubernetesApi, rancher: RancherApi, clusterId: string): Promise<boolean> {
  const secrets = await api.list<KubernetesObject & { data?: { token?: string } }>(`${NAMESPACE}/secrets`);
  for (const { metadata, data } of secrets) {
    if (!metadata.name.startsWith('cattle-credentials-') || !data?.token) continue;
    if (await rancher.hasDownload(`/v3/import/${encodeURIComponent(atob(data.token))}_${clusterId}.yaml`)) return true;
  }
  return false;
}

export interface Installation {
  readonly owner: string;
  readonly clusterId: string;
  readonly seconds: number;
}

/** Rancher's own later `kubectl apply` leaves the labels alone. */
export function installAgent(api: KubernetesApi, objects: KubernetesObject[], terms: Installation): Promise<void> {
  const ours = { [OWNER_LABEL]: terms.owner, [CLUSTER_LABEL]: terms.clusterId };
  return waitFor("Kubernetes to take Rancher's manifest", terms.seconds, async () => {
    for (const { metadata, ...object } of objects) {
      const labelled = { ...object, metadata: { ...metadata, labels: { ...metadata.labels, ...ours } } };
      await applyObject(api, labelled).catch(permanentIfRefused);
    }
  });
}

/** Why the agent doesn't run, or what it last said. */
export async function describeAgent(api: KubernetesApi): Promise<string> {
  const [pod] = await api.list<Pod>(`${NAMESPACE}/pods?labelSelector=app%3D${AGENT}`);
  if (!pod) return 'The agent has no pod';
  const { conditions = [], containerStatuses = [] } = pod.status;
  const obstacle = containerStatuses[0]?.state.waiting?.message ?? conditions.find(({ message }) => message)?.message;
  const log = await api
    .text('GET', `${NAMESPACE}/pods/${pod.metadata.name}/log?tailLines=${LOG_LINES}`)
    .catch(messageOf);
  return `The agent, pod ${pod.metadata.name}${obstacle ? ` (${obstacle})` : ''}, last said:\n${redact(log)}`;
}

/** A cluster's owner gets the rights to its tokens after those to the cluster itself. */
function retryIfForbidden(error: unknown): never {
  throw error instanceof Refusal && error.status === 403 ? new Error(error.message) : error;
}

/** Neither the manifest nor its URL is ever saved: both hold a token, which Rancher rotates. */
export function fetchManifest(api: RancherApi, clusterId: string): Promise<KubernetesObject[]> {
  let looks = 0;
  return api.patiently(`the registration manifest of cluster ${clusterId}`, async () => {
    const registration = await api
      .call<{ manifestUrl?: string }>('GET', `${COLLECTION}/${clusterId}:${TOKEN_NAME}`)
      .catch(retryIfForbidden)
      .catch(absentOn(404));
    if (!registration && ++looks >= LOOKS_BEFORE_CREATING) {
      await api.call('POST', COLLECTION, { clusterId, name: TOKEN_NAME }).catch(retryIfForbidden).catch(absentOn(409));
    }
    if (!registration) throw new Error('Rancher has made no registration token');
    // Its host is the one for agents, which this machine may not reach.
    const path = URL.parse(registration.manifestUrl ?? '')?.pathname;
    if (!path) throw new Error("its URL is empty, as it stays while Rancher's server-url is");
    if (/%7Btoken%7D/i.test(path)) throw new Error('its URL holds a placeholder for the token');

    const documents = parseAllDocuments(await api.download(path));
    const objects = documents.flatMap((document) => (document.toJS() as KubernetesObject | null) ?? []);
    if (!objects.some(({ kind }) => kind === 'Deployment')) throw new Error('what Rancher sent holds no agent');
    return objects;
  });
}
