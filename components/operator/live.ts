import type { KubernetesApi } from '../kubernetes/api';
import { HttpError, tolerate } from '../kubernetes/status';
import type { Kind } from './objects';

export interface Reference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly namespace: string;
}

export interface LiveCondition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
  readonly observedGeneration?: number;
}

export interface LiveObject {
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly uid: string;
    readonly generation?: number;
    readonly labels?: Record<string, string>;
    readonly annotations?: Record<string, string>;
    readonly finalizers?: readonly string[];
    readonly ownerReferences?: readonly { readonly uid: string }[];
    readonly deletionTimestamp?: string;
  };
  readonly status?: { readonly observedGeneration?: number; readonly conditions?: readonly LiveCondition[] };
}

interface Discovery {
  readonly resources: readonly { readonly name: string; readonly kind: string; readonly namespaced: boolean }[];
}

/** Where objects like this one are listed. Undefined if the cluster has no such kind in that version. */
export async function collectionOf(
  api: KubernetesApi,
  { apiVersion, kind, namespace }: Omit<Reference, 'name'>,
): Promise<string | undefined> {
  const root = `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
  const { resources = [] } = (await api.find<Discovery>(root)) ?? {};
  const found = resources.find((resource) => resource.kind === kind && !resource.name.includes('/'));
  return found && `${root}${found.namespaced ? `/namespaces/${namespace}` : ''}/${found.name}`;
}

export interface Instance extends LiveObject {
  readonly label: string;
  readonly path: string;
}

/** Every object of these kinds, in all namespaces. */
export async function instancesOf(api: KubernetesApi, kinds: readonly Kind[]): Promise<Instance[]> {
  const lists = kinds.map(async ({ type, group, plural, served }) => {
    const root = `/apis/${group}/${served[0]}`;
    const objects = (await api.list<LiveObject>(`${root}/${plural}`).catch(tolerate(404))) ?? [];
    return objects.map(({ metadata }) => {
      const { name, namespace } = metadata;
      const path = `${root}${namespace ? `/namespaces/${namespace}` : ''}/${plural}/${name}`;
      return { metadata, path, label: `${type} ${namespace ? `${namespace}/` : ''}${name}` };
    });
  });
  return (await Promise.all(lists)).flat();
}

export function listed(labels: readonly string[]): string {
  return labels.slice(0, 5).join(', ') + (labels.length > 5 ? ` and ${labels.length - 5} more` : '');
}

/** An object without its name and namespace. */
export interface Sample {
  readonly apiVersion: string;
  readonly kind: string;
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
