import type { KubernetesApi } from '../../../lib/kubernetes/api';
import { tolerate } from '../../../lib/kubernetes/http-status';
import type { LiveObject } from '../../../lib/kubernetes/objects';
import type { CrdKind } from './objects';

export interface ObjectRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly namespace: string;
}

export interface CustomObject extends LiveObject {
  readonly label: string;
  readonly path: string;
}

/** Lists every object of these kinds, in all namespaces. */
export async function listCustomObjects(api: KubernetesApi, kinds: readonly CrdKind[]): Promise<CustomObject[]> {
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

export function shortList(labels: readonly string[]): string {
  return labels.slice(0, 5).join(', ') + (labels.length > 5 ? ` and ${labels.length - 5} more` : '');
}
