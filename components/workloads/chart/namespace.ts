import type { KubernetesApi } from '../../../lib/kubernetes/api';
import { tolerate } from '../../../lib/kubernetes/http-status';
import { deleteNamespace } from '../../../lib/kubernetes/namespace';
import type { LiveObject } from '../../../lib/kubernetes/objects';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { messageOf } from '../../../lib/retry';
import { shortList } from '../operator/live';
import { ensureNamespace, type NamespaceInputs } from '../operator/namespace';
import { apiForDelete } from './reachable';

// Kubernetes makes these by itself, and they hold nothing of anyone's.
const INCIDENTAL = /^((Event|Endpoints|Lease|PodMetrics) .*|ServiceAccount default|ConfigMap kube-root-ca\.crt)$/;

/** A namespace that charts may share with each other and with anyone. It is deleted only if it is ours and empty. */
export const chartNamespace: Lifecycle<NamespaceInputs> = {
  kind: 'ChartNamespace',
  create: (news) => ensureNamespace(undefined, news),
  update: ensureNamespace,
  async delete({ kubeconfig, name }) {
    const api = await apiForDelete(kubeconfig);
    if (api && !/^(default|kube-system)$/.test(name) && (await isEmpty(api, name))) await deleteNamespace(api, name);
  },
};

/** Warns if the namespace has to stay. */
export async function isEmpty(api: KubernetesApi, namespace: string): Promise<boolean> {
  const reason = await contentsOfNamespace(api, namespace).then(
    (contents) => contents.length > 0 && `it still holds ${shortList(contents)}`,
    (error: unknown) => `its objects could not be listed: ${messageOf(error)}`,
  );
  if (reason) console.warn(`Namespace ${namespace} was not deleted, because ${reason}`);
  return !reason;
}

interface ApiResource {
  readonly name: string;
  readonly kind: string;
  readonly namespaced: boolean;
  readonly verbs: readonly string[];
}

/** Lists the objects of every kind as `Kind name`, except those that are being deleted or that have an owner. */
export async function contentsOfNamespace(api: KubernetesApi, namespace: string): Promise<string[]> {
  const { groups } = await api.call<{ groups: { preferredVersion: { groupVersion: string } }[] }>('GET', '/apis');
  const roots = ['/api/v1', ...groups.map(({ preferredVersion }) => `/apis/${preferredVersion.groupVersion}`)];
  const lists = roots.map(async (root) => {
    const { resources = [] } = (await api.find<{ resources: ApiResource[] }>(root)) ?? {};
    const labels: string[] = [];
    for (const { name, kind } of resources.filter(({ namespaced, verbs }) => namespaced && verbs.includes('list'))) {
      const objects =
        (await api.list<LiveObject>(`${root}/namespaces/${namespace}/${name}`).catch(tolerate(404))) ?? [];
      const standing = objects.filter(({ metadata }) => !metadata.deletionTimestamp && !metadata.ownerReferences);
      labels.push(...standing.map(({ metadata }) => `${kind} ${metadata.name}`));
    }
    return labels;
  });
  return (await Promise.all(lists)).flat().filter((label) => !INCIDENTAL.test(label));
}
