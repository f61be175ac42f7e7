import { parseAllDocuments } from 'yaml';
import type { KubernetesObject } from '../../../lib/kubernetes/apply';
import { absentOn, type RancherApi, Refusal } from './api';

const COLLECTION = '/v3/clusterregistrationtokens';
const TOKEN_NAME = 'default-token';
const LOOKS_BEFORE_CREATING = 12;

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
