import { ACCESS_LABEL } from '../contracts/access';
import type { Lifecycle } from '../pulumi/lifecycle';
import { waitFor } from '../retry';
import { bindingsPath } from './access-bindings';
import { KubernetesApi } from './api';
import type { LiveObject } from './objects';

const SECONDS = 300;
const OUR_LABELS = { 'app.kubernetes.io/managed-by': 'proxmox-eksd' };

interface NamespaceInputs {
  readonly kubeconfig: string;
  readonly name: string;
}

/** Creates the namespace unless it exists. Deletes it only if this package created it and it is empty. */
export const sharedNamespace: Lifecycle<NamespaceInputs> = {
  kind: 'Namespace',
  create: ensureNamespace,
  update: (_olds, news) => ensureNamespace(news),

  async delete({ kubeconfig, name }) {
    const api = await KubernetesApi.from(kubeconfig);
    const core = ['secrets', 'configmaps', 'services', 'pods'].map((type) => `api/v1/${type}`);
    const remaining = await waitFor(`the list of objects in namespace ${name}`, SECONDS, () =>
      objectsIn(api, name, [...WORKLOAD_TYPES, ...core]),
    );
    if (remaining.length > 0)
      console.warn(`Namespace ${name} was not deleted, because it still holds ${remaining.slice(0, 5).join(', ')}`);
    else await deleteNamespace(api, name);
  },
};

export const WORKLOAD_TYPES = [
  'apps/v1/deployments',
  'apps/v1/statefulsets',
  'apps/v1/daemonsets',
  'batch/v1/cronjobs',
].map((type) => `apis/${type}`);

/** Lists objects as `type/name`. It skips terminating ones, and the ConfigMap that every namespace has. */
export async function objectsIn(api: KubernetesApi, namespace: string, types: readonly string[]): Promise<string[]> {
  const lists = types.map(async (type) => {
    const objects = await api.list<LiveObject>(`/${type.replace(/\w+$/, `namespaces/${namespace}/$&`)}`);
    return objects
      .filter(({ metadata }) => !metadata.deletionTimestamp && metadata.name !== 'kube-root-ca.crt')
      .map(({ metadata }) => `${type.split('/').at(-1)}/${metadata.name}`);
  });
  return (await Promise.all(lists)).flat();
}

/**
 * Does nothing if this package did not create the namespace, or if it holds a claim, a role of `access` or the login of
 * a RabbitMQ app.
 */
export async function deleteNamespace(api: KubernetesApi, name: string): Promise<void> {
  const path = `/api/v1/namespaces/${name}`;
  await waitFor(`namespace ${name} to be deleted`, SECONDS, async () => {
    const live = await api.find<LiveObject>(path);
    const isOurs = Object.entries(OUR_LABELS).every(([key, value]) => live?.metadata.labels?.[key] === value);
    if (!live || !isOurs || (await api.list(`${path}/persistentvolumeclaims`)).length > 0) return;
    if ((await api.list(`${bindingsPath(name)}?labelSelector=${ACCESS_LABEL}`)).length > 0) return;
    if ((await api.list(`${path}/secrets?labelSelector=app.kubernetes.io/name%3Drabbitmq`)).length > 0) return;
    if (!live.metadata.deletionTimestamp) await api.remove(path);
    const blockers = live.status?.conditions?.filter(({ status }) => status === 'True');
    throw new Error(blockers?.map(({ message }) => message).join('; ') || 'it is terminating');
  });
}

async function ensureNamespace({ kubeconfig, name }: NamespaceInputs): Promise<object> {
  const api = await KubernetesApi.from(kubeconfig);
  await waitFor(`namespace ${name}`, SECONDS, async () => {
    const live = await api.find<LiveObject>(`/api/v1/namespaces/${name}`);
    if (live?.metadata.deletionTimestamp) throw new Error('a namespace of that name is still terminating');
    if (!live) await api.call('POST', '/api/v1/namespaces', { metadata: { name, labels: OUR_LABELS } });
  });
  return {};
}
