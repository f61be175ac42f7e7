import { KubernetesApi } from '../../../lib/kubernetes/api';
import { permanentIfRefused } from '../../../lib/kubernetes/http-status';
import { deleteNamespace, objectsIn, sharedNamespace, WORKLOAD_TYPES } from '../../../lib/kubernetes/namespace';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { waitFor } from '../../../lib/retry';
import { instancesOf, listed } from './live';
import type { Kind } from './objects';

const SECONDS = 60;
// It tells whether the namespace is ours to delete.
const OWNER_LABEL = 'app.kubernetes.io/managed-by';

type Texts = Readonly<Record<string, string>>;

interface NamespaceInputs {
  readonly kubeconfig: string;
  readonly name: string;
  readonly labels: Texts;
  readonly annotations: Texts;
  readonly kinds: readonly Kind[];
}

/** A shared namespace with the manifest's labels. It stays while it holds a workload or one of the operator's kinds. */
export const operatorNamespace: Lifecycle<NamespaceInputs> = {
  kind: 'OperatorNamespace',
  create: (news) => ensure(undefined, news),
  update: ensure,

  async delete(olds) {
    if (/^(default|kube-system)$/.test(olds.name)) return;
    const api = await KubernetesApi.from(olds.kubeconfig);
    const left = await waitFor(`a look into namespace ${olds.name}`, SECONDS, () => remainingObjects(api, olds));
    if (left.length > 0) console.warn(`Namespace ${olds.name} stays, as it holds ${listed(left)}`);
    else await deleteNamespace(api, olds.name);
  },
};

async function ensure(olds: NamespaceInputs | undefined, news: NamespaceInputs): Promise<object> {
  await sharedNamespace.create?.(news);
  const patch = (key: 'labels' | 'annotations'): object => ({
    ...Object.fromEntries(Object.keys(olds?.[key] ?? {}).map((name) => [name, null])),
    ...news[key],
    [OWNER_LABEL]: undefined,
  });
  const metadata = { labels: patch('labels'), annotations: patch('annotations') };
  const api = await KubernetesApi.from(news.kubeconfig);
  await waitFor(`namespace ${news.name} to take its labels`, SECONDS, () =>
    api.call('PATCH', `/api/v1/namespaces/${news.name}`, { metadata }).catch(permanentIfRefused),
  );
  return {};
}

async function remainingObjects(api: KubernetesApi, { name, kinds }: NamespaceInputs): Promise<string[]> {
  const [instances, workloads] = await Promise.all([instancesOf(api, kinds), objectsIn(api, name, WORKLOAD_TYPES)]);
  return [...instances.filter(({ metadata }) => metadata.namespace === name).map(({ label }) => label), ...workloads];
}
