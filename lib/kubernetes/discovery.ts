import type { KubernetesApi } from './api';
import { HttpError } from './http-status';

/** An object without its name and namespace. */
export interface Sample {
  readonly apiVersion: string;
  readonly kind: string;
}

interface Discovery {
  readonly resources: readonly { readonly name: string; readonly kind: string; readonly namespaced: boolean }[];
}

/** Where objects like this one are listed. Undefined if the cluster has no such kind in that version. */
export async function collectionOf(
  api: KubernetesApi,
  { apiVersion, kind, namespace }: Sample & { readonly namespace: string },
): Promise<string | undefined> {
  const root = `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
  const { resources = [] } = (await api.find<Discovery>(root)) ?? {};
  const found = resources.find((resource) => resource.kind === kind && !resource.name.includes('/'));
  return found && `${root}${found.namespaced ? `/namespaces/${namespace}` : ''}/${found.name}`;
}

/**
 * Throws until the kinds are served and their webhooks answer, which is some seconds after the pods are ready.
 * Pulumi would fail at the first try. A dry run that is refused has had its answer.
 */
export async function demandAdmission(api: KubernetesApi, samples: readonly Sample[]): Promise<void> {
  for (const sample of samples) {
    const collection = await collectionOf(api, { ...sample, namespace: 'default' });
    if (!collection) throw new Error(`the cluster has no ${sample.kind} in ${sample.apiVersion}`);
    await api
      .call('POST', `${collection}?dryRun=All`, { ...sample, metadata: { generateName: 'dry-run-' } })
      .catch((error: unknown) => {
        if (!(error instanceof HttpError) || error.status >= 500 || error.status === 404) throw error;
      });
  }
}

export interface KubernetesObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly labels?: Readonly<Record<string, string>>;
    readonly finalizers?: readonly string[];
    readonly deletionTimestamp?: string;
  };
}

interface Resource {
  readonly name: string;
  readonly kind: string;
  readonly namespaced: boolean;
}

/** Creates an object of any kind, or patches the one that is there. */
export async function applyObject(api: KubernetesApi, object: KubernetesObject): Promise<void> {
  const { apiVersion, kind, metadata } = object;
  const group = `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
  const { resources } = await api.call<{ resources: Resource[] }>('GET', group);
  const resource = resources.find((candidate) => candidate.kind === kind && !candidate.name.includes('/'));
  if (!resource) throw new Error(`the cluster doesn't serve ${kind} in ${apiVersion}`);

  const namespace = resource.namespaced ? (metadata.namespace ?? 'default') : undefined;
  const collection = `${group}${namespace ? `/namespaces/${namespace}` : ''}/${resource.name}`;
  const path = `${collection}/${metadata.name}`;
  const body = { ...object, metadata: { ...metadata, namespace } };
  if (await api.find(path)) await api.call('PATCH', path, body);
  else await api.call('POST', collection, body);
}
