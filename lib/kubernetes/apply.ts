import type { KubernetesApi } from './api';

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
