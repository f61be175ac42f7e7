import type { Lifecycle } from '../core/lifecycle';
import { waitFor } from '../core/wait';
import { KubernetesApi } from './api';

const SECONDS = 300;
const OUR_LABELS = { 'app.kubernetes.io/managed-by': 'proxmox-eksd' };

interface NamespaceInputs {
  readonly kubeconfig: string;
  readonly name: string;
}

interface Namespace {
  readonly metadata: { readonly labels?: Record<string, string>; readonly deletionTimestamp?: string };
  readonly status: { readonly conditions?: readonly { status: string; message: string }[] };
}

/** Uses a namespace that exists, and makes one that doesn't. Deletes only one that it made and that holds no claim. */
export const sharedNamespace: Lifecycle<NamespaceInputs> = {
  kind: 'Namespace',
  create: ensure,
  update: (_olds, news) => ensure(news),

  async delete({ kubeconfig, name }) {
    const api = await KubernetesApi.from(kubeconfig);
    const path = `/api/v1/namespaces/${name}`;
    await waitFor(`namespace ${name} to go`, SECONDS, async () => {
      const live = await api.find<Namespace>(path);
      const isOurs = Object.entries(OUR_LABELS).every(([key, value]) => live?.metadata.labels?.[key] === value);
      if (!live || !isOurs || (await api.list(`${path}/persistentvolumeclaims`)).length > 0) return;
      if (!live.metadata.deletionTimestamp) await api.remove(path);
      const obstacles = live.status.conditions?.filter(({ status }) => status === 'True');
      throw new Error(obstacles?.map(({ message }) => message).join('; ') || 'it is terminating');
    });
  },
};

async function ensure({ kubeconfig, name }: NamespaceInputs): Promise<object> {
  const api = await KubernetesApi.from(kubeconfig);
  await waitFor(`namespace ${name}`, SECONDS, async () => {
    const live = await api.find<Namespace>(`/api/v1/namespaces/${name}`);
    if (live?.metadata.deletionTimestamp) throw new Error('an earlier one is still terminating');
    if (!live) await api.call('POST', '/api/v1/namespaces', { metadata: { name, labels: OUR_LABELS } });
  });
  return {};
}
