import type { KubernetesApi } from './api';
import { HttpError } from './http-status';
import type { KubernetesObject, TypeMeta } from './objects';

interface ApiResource {
  readonly name: string;
  readonly kind: string;
  readonly namespaced: boolean;
}

interface Collection {
  readonly path: string;
  /** Undefined for a cluster-scoped kind. */
  readonly namespace?: string;
}

async function discover(
  api: KubernetesApi,
  { apiVersion, kind }: TypeMeta,
  namespace: string,
): Promise<Collection | undefined> {
  const root = `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
  const { resources = [] } = (await api.find<{ resources: ApiResource[] }>(root)) ?? {};
  const resource = resources.find((candidate) => candidate.kind === kind && !candidate.name.includes('/'));
  if (!resource) return undefined;
  return resource.namespaced
    ? { path: `${root}/namespaces/${namespace}/${resource.name}`, namespace }
    : { path: `${root}/${resource.name}` };
}

/** Returns the API path that lists objects of this kind, or undefined if the cluster doesn't serve the kind. */
export async function collectionOf(
  api: KubernetesApi,
  object: TypeMeta & { readonly namespace: string },
): Promise<string | undefined> {
  return (await discover(api, object, object.namespace))?.path;
}

/** Creates an object of any kind, or patches it if it exists. */
export async function applyObject(api: KubernetesApi, object: KubernetesObject): Promise<void> {
  const { apiVersion, kind, metadata } = object;
  const collection = await discover(api, object, metadata.namespace || 'default');
  if (!collection) throw new Error(`the cluster doesn't serve ${kind} in ${apiVersion}`);

  const path = `${collection.path}/${metadata.name}`;
  const body = { ...object, metadata: { ...metadata, namespace: collection.namespace } };
  if (await api.find(path)) await api.call('PATCH', path, body);
  else await api.call('POST', collection.path, body);
}

/**
 * Creates each sample object in a dry run, and throws if its kind isn't served or its webhooks don't answer. Webhooks
 * start to answer some seconds after their pods are ready, and Pulumi doesn't retry. A rejection counts as an answer.
 */
export async function assertWebhooksAnswer(api: KubernetesApi, samples: readonly TypeMeta[]): Promise<void> {
  for (const sample of samples) {
    const collection = await discover(api, sample, 'default');
    if (!collection) throw new Error(`the cluster has no ${sample.kind} in ${sample.apiVersion}`);
    await api
      .call('POST', `${collection.path}?dryRun=All`, { ...sample, metadata: { generateName: 'dry-run-' } })
      .catch((error: unknown) => {
        if (!(error instanceof HttpError) || error.status >= 500 || error.status === 404) throw error;
      });
  }
}
