import type { Lifecycle } from '../pulumi/lifecycle';
import { waitFor } from '../retry';
import { KubernetesApi } from './api';
import { collectionOf } from './discovery';
import type { TypeMeta } from './objects';

interface ServedKindsInputs {
  readonly kubeconfig: string;
  readonly seconds: number;
  readonly kinds: readonly TypeMeta[];
  /** The workload that creates their CRDs, as `kubectl` names it. */
  readonly creator: string;
}

/** Waits for CRDs that a pod creates as it starts. The kubernetes provider would give up after half a minute. */
export const servedKinds: Lifecycle<ServedKindsInputs> = {
  kind: 'ServedKinds',
  notStored: ['kubeconfig', 'seconds', 'creator'],
  create: awaitKinds,
  update: (_olds, news) => awaitKinds(news),
};

async function awaitKinds({ kubeconfig, seconds, kinds, creator }: ServedKindsInputs): Promise<object> {
  const api = await KubernetesApi.from(kubeconfig);
  await waitFor(`${creator} to create its CRDs`, seconds, async () => {
    for (const { apiVersion, kind } of kinds) {
      if (!(await collectionOf(api, { apiVersion, kind, namespace: 'default' }))) {
        throw new Error(`the cluster has no ${kind} in ${apiVersion}; see the events and the log of its pods`);
      }
    }
  });
  return {};
}
