import { KubernetesApi } from '../../../lib/kubernetes/api';
import { permanentIfRefused } from '../../../lib/kubernetes/http-status';
import { deleteNamespace, objectsIn, sharedNamespace, WORKLOAD_TYPES } from '../../../lib/kubernetes/namespace';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { waitFor } from '../../../lib/retry';
import { listCustomObjects, shortList } from './live';
import type { CrdKind } from './objects';

const SECONDS = 60;
// The manifest may not set this label, because it decides whether this package deletes the namespace.
const OWNER_LABEL = 'app.kubernetes.io/managed-by';

type StringMap = Readonly<Record<string, string>>;

export interface NamespaceInputs {
  readonly kubeconfig: string;
  readonly name: string;
  readonly labels: StringMap;
  readonly annotations: StringMap;
}

interface OperatorNamespaceInputs extends NamespaceInputs {
  readonly kinds: readonly CrdKind[];
}

/**
 * A shared namespace with the manifest's labels and annotations. It is not deleted while it holds a workload or one of
 * the operator's custom resources.
 */
export const operatorNamespace: Lifecycle<OperatorNamespaceInputs> = {
  kind: 'OperatorNamespace',
  create: (news) => ensureNamespace(undefined, news),
  update: ensureNamespace,

  async delete(olds) {
    if (/^(default|kube-system)$/.test(olds.name)) return;
    const api = await KubernetesApi.from(olds.kubeconfig);
    const remaining = await waitFor(`the list of objects in namespace ${olds.name}`, SECONDS, () =>
      remainingObjects(api, olds),
    );
    if (remaining.length > 0)
      console.warn(`Namespace ${olds.name} was not deleted, because it still holds ${shortList(remaining)}`);
    else await deleteNamespace(api, olds.name);
  },
};

export async function ensureNamespace(olds: NamespaceInputs | undefined, news: NamespaceInputs): Promise<object> {
  await sharedNamespace.create?.(news);
  const patch = (key: 'labels' | 'annotations'): object => ({
    ...Object.fromEntries(Object.keys(olds?.[key] ?? {}).map((name) => [name, null])),
    ...news[key],
    [OWNER_LABEL]: undefined,
  });
  const metadata = { labels: patch('labels'), annotations: patch('annotations') };
  const api = await KubernetesApi.from(news.kubeconfig);
  await waitFor(`the labels of namespace ${news.name} to be set`, SECONDS, () =>
    api.call('PATCH', `/api/v1/namespaces/${news.name}`, { metadata }).catch(permanentIfRefused),
  );
  return {};
}

async function remainingObjects(api: KubernetesApi, { name, kinds }: OperatorNamespaceInputs): Promise<string[]> {
  const [customObjects, workloads] = await Promise.all([
    listCustomObjects(api, kinds),
    objectsIn(api, name, WORKLOAD_TYPES),
  ]);
  return [
    ...customObjects.filter(({ metadata }) => metadata.namespace === name).map(({ label }) => label),
    ...workloads,
  ];
}
