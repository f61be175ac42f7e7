import type { Lifecycle } from '../pulumi/lifecycle';
import { waitFor } from '../retry';
import { KubernetesApi } from './api';
import type { LiveObject } from './objects';

const SECONDS = 300;
const OUR_LABELS = { 'app.kubernetes.io/managed-by': 'proxmox-eksd' };

interface NamespaceInputs {
  readonly kubeconfig: string;
  readonly name: string;
}

/** Uses a namespace that exists, and makes one that doesn't. Deletes only one that it made and that holds nothing. */
export const sharedNamespace: Lifecycle<NamespaceInputs> = {
  kind: 'Namespace',
  create: ensure,
  update: (_olds, news) => ensure(news),

  async delete({ kubeconfig, name }) {
    const api = await KubernetesApi.from(kubeconfig);
    const core = ['secrets', 'configmaps', 'services', 'pods'].map((type) => `api/v1/${type}`);
    const left = await waitFor(`a look into namespace ${name}`, SECONDS, () =>
      objectsIn(api, name, [...WORKLOAD_TYPES, ...core]),
    );
    if (left.length > 0) console.warn(`Namespace ${name} stays, as it holds ${left.slice(0, 5).join(', ')}`);
    else await deleteNamespace(api, name);
  },
};

export const WORKLOAD_TYPES = [
  'apps/v1/deployments',
  'apps/v1/statefulsets',
  'apps/v1/daemonsets',
  'batch/v1/cronjobs',
].map((type) => `apis/${type}`);

/** Each as `type/name`, without those that are going, and those that Kubernetes puts in every namespace. */
export async function objectsIn(api: KubernetesApi, namespace: string, types: readonly string[]): Promise<string[]> {
  const lists = types.map(async (type) => {
    const objects = await api.list<LiveObject>(`/${type.replace(/\w+$/, `namespaces/${namespace}/$&`)}`);
    return objects
      .filter(({ metadata }) => !metadata.deletionTimestamp && metadata.name !== 'kube-root-ca.crt')
      .map(({ metadata }) => `${type.split('/').at(-1)}/${metadata.name}`);
  });
  return (await Promise.all(lists)).flat();
}

/** Leaves one that is not ours, or that holds a claim. */
export async function deleteNamespace(api: KubernetesApi, name: string): Promise<void> {
  const path = `/api/v1/namespaces/${name}`;
  await waitFor(`namespace ${name} to go`, SECONDS, async () => {
    const live = await api.find<LiveObject>(path);
    const isOurs = Object.entries(OUR_LABELS).every(([key, value]) => live?.metadata.labels?.[key] === value);
    if (!live || !isOurs || (await api.list(`${path}/persistentvolumeclaims`)).length > 0) return;
    if (!live.metadata.deletionTimestamp) await api.remove(path);
    const obstacles = live.status?.conditions?.filter(({ status }) => status === 'True');
    throw new Error(obstacles?.map(({ message }) => message).join('; ') || 'it is terminating');
  });
}

async function ensure({ kubeconfig, name }: NamespaceInputs): Promise<object> {
  const api = await KubernetesApi.from(kubeconfig);
  await waitFor(`namespace ${name}`, SECONDS, async () => {
    const live = await api.find<LiveObject>(`/api/v1/namespaces/${name}`);
    if (live?.metadata.deletionTimestamp) throw new Error('an earlier one is still terminating');
    if (!live) await api.call('POST', '/api/v1/namespaces', { metadata: { name, labels: OUR_LABELS } });
  });
  return {};
}
