import type { KubernetesApi } from '../../../lib/kubernetes/api';
import { tolerate } from '../../../lib/kubernetes/http-status';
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
