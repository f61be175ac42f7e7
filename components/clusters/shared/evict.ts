import { HttpError, tolerate } from '../../../lib/kubernetes/http-status';
import type { ControlPlaneClient } from './control-plane-client';

interface Pod {
  readonly metadata: {
    readonly name: string;
    readonly namespace: string;
    readonly deletionTimestamp?: string;
    readonly ownerReferences?: readonly { kind: string; controller?: boolean }[];
  };
  readonly status: { readonly phase: string };
}

const ownerOf = (pod: Pod): string | undefined => pod.metadata.ownerReferences?.find((owner) => owner.controller)?.kind;
const nameOf = ({ metadata }: Pod): string => `${metadata.namespace}/${metadata.name}`;
const pathOf = ({ metadata }: Pod): string => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;

/** All but the pods that are done, and those that belong to the node itself. */
async function podsToMove(kubernetes: ControlPlaneClient, node: string): Promise<Pod[]> {
  const { items } = await kubernetes.call<{ items: Pod[] }>(
    'GET',
    `/api/v1/pods?fieldSelector=spec.nodeName%3D${node}`,
  );
  return items.filter(
    (pod) => !['Succeeded', 'Failed'].includes(pod.status.phase) && !['DaemonSet', 'Node'].includes(ownerOf(pod) ?? ''),
  );
}

/**
 * Asks every pod to go, within its disruption budget. Returns why each is still there. Without `force`, no pod is
 * evicted while one has no controller. Such a pod often ends by itself, as Rancher's Helm operations do.
 */
export async function evictPods(kubernetes: ControlPlaneClient, node: string, force: boolean): Promise<string[]> {
  const pods = await podsToMove(kubernetes, node);
  const bare = force ? [] : pods.filter((pod) => !ownerOf(pod) && !pod.metadata.deletionTimestamp);
  if (bare.length > 0) return [`no controller would bring back pod ${bare.map(nameOf).join(', ')}`];

  const evict = async (pod: Pod): Promise<string> => {
    const { name, namespace, deletionTimestamp } = pod.metadata;
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } };
    try {
      if (!deletionTimestamp) await kubernetes.call('POST', `${pathOf(pod)}/eviction`, eviction).catch(tolerate(404));
      return `pod ${nameOf(pod)} is still stopping`;
    } catch (error) {
      if (!(error instanceof HttpError)) throw error;
      return `pod ${nameOf(pod)} can't be evicted: ${error.message}`;
    }
  };
  return Promise.all(pods.map(evict));
}

/** Ignores disruption budgets, but not grace periods. */
export async function deletePods(kubernetes: ControlPlaneClient, node: string): Promise<void> {
  const pods = await podsToMove(kubernetes, node);
  await Promise.all(pods.map((pod) => kubernetes.call('DELETE', pathOf(pod)).catch(tolerate(404))));
}
