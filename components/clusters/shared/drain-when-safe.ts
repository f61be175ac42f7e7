import { AWAY_ANNOTATION } from '../../../lib/contracts/maintenance';
import type { NodeRef } from '../../../lib/contracts/steps';
import { HttpError, tolerate } from '../../../lib/kubernetes/http-status';
import type { Pod } from '../../../lib/kubernetes/objects';
import { PermanentError, messageOf, waitFor } from '../../../lib/retry';
import type { ClusterContext } from './context';
import { ControlPlaneClient, type KubeNode } from './control-plane-client';
import type { OpenDatastore, QuorumStore } from './datastore';

const LEADER_LEASE = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager';
// By default, another controller manager takes the lease 15 s after its last renewal.
const ELECTION_SECONDS = 30;

const ownerOf = (pod: Pod): string | undefined => pod.metadata.ownerReferences?.find((owner) => owner.controller)?.kind;
const nameOf = ({ metadata }: Pod): string => `${metadata.namespace}/${metadata.name}`;
const pathOf = ({ metadata }: Pod): string => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;

/** Lists the node's pods, except for finished pods, static pods and the pods of DaemonSets. */
async function podsToEvict(kubernetes: ControlPlaneClient, node: string): Promise<Pod[]> {
  const { items } = await kubernetes.call<{ items: Pod[] }>(
    'GET',
    `/api/v1/pods?fieldSelector=spec.nodeName%3D${node}`,
  );
  return items.filter(
    (pod) => !['Succeeded', 'Failed'].includes(pod.status.phase) && !['DaemonSet', 'Node'].includes(ownerOf(pod) ?? ''),
  );
}

/**
 * Asks Kubernetes to evict the node's pods, and returns why each is still there. Without `force`, it evicts nothing
 * while some pod has no controller. Such a pod often ends by itself, as Rancher's Helm operations do.
 */
export async function evictPods(kubernetes: ControlPlaneClient, node: string, force: boolean): Promise<string[]> {
  const pods = await podsToEvict(kubernetes, node);
  const unmanaged = force ? [] : pods.filter((pod) => !ownerOf(pod) && !pod.metadata.deletionTimestamp);
  if (unmanaged.length > 0) return [`pod ${unmanaged.map(nameOf).join(', ')} has no controller to recreate it`];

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

/** Deletes the node's pods in spite of their disruption budgets. Their grace periods still apply. */
export async function deletePods(kubernetes: ControlPlaneClient, node: string): Promise<void> {
  const pods = await podsToEvict(kubernetes, node);
  await Promise.all(pods.map((pod) => kubernetes.call('DELETE', pathOf(pod)).catch(tolerate(404))));
}

/** Waits until the cluster can spare the node, and then drains it. If the drain fails, the node is uncordoned. */
export async function drainWhenSafe(
  context: ClusterContext,
  openDatastore: OpenDatastore,
  target: NodeRef,
  permanent: boolean,
): Promise<void> {
  const kubernetes = new ControlPlaneClient(context, target.address);
  const store = openDatastore(context, target.address);
  const isReadOnly = await waitFor(
    `the cluster to be able to spare ${target.name}`,
    context.healthSeconds,
    async () => {
      const bytes = await store.bytesIfFull?.();
      if (bytes !== undefined)
        requireLargerQuota(bytes, target.controlPlane && !permanent ? context.etcdQuotaBytes : 0);
      if (target.controlPlane) await checkQuorum(store, target, permanent);
      if (bytes === undefined) await checkOtherNodes(kubernetes, target);
      return bytes !== undefined;
    },
  );
  // A full etcd takes no writes, so the node can't be drained. It restarts undrained, with the larger quota.
  if (isReadOnly) return;
  await awaitControllerManager(kubernetes, target.name);
  try {
    await drain(kubernetes, target.name);
  } catch (error) {
    await kubernetes.uncordon(target.name);
    const remedy =
      'The node is uncordoned again, and its machine was not changed. Fix the cause, or set cluster.rollout.force';
    throw new Error(`Can't drain ${target.name}: ${messageOf(error)}. ${remedy}`, { cause: error });
  }
}

/** While etcd is full, the only change allowed is the roll of the control planes that raises its quota. */
function requireLargerQuota(bytes: number, quotaBytes = 0): void {
  const needed = Math.ceil(bytes * 1.25);
  if (quotaBytes >= needed) return;
  throw new PermanentError(
    `etcd is over its quota and takes no writes. Its database has ${bytes} bytes. Set ` +
      `cluster.etcd.extraArgs.quota-backend-bytes to ${needed} or more, and run \`up\` with that edit alone`,
  );
}

async function checkQuorum(store: QuorumStore, { name, address }: NodeRef, permanent: boolean): Promise<void> {
  const members = await store.members();
  const risk = store.risk(members, address, permanent);
  if (risk && members.length === 1)
    throw new PermanentError(
      `${name} can't be removed, because ${risk}; add another control plane first, or destroy the stack`,
    );
  if (risk) throw new Error(`${risk}; repair or retire that member first`);
}

async function checkOtherNodes(kubernetes: ControlPlaneClient, target: NodeRef): Promise<void> {
  const nodes = await kubernetes.nodes();
  const live = nodes.find(({ metadata }) => metadata.name === target.name);
  const whyUnavailable = (node: KubeNode): string | undefined =>
    kubernetes.whyDown(node) ? 'not Ready' : node.spec.unschedulable ? 'cordoned' : undefined;
  if (!live || whyUnavailable(live) || kubernetes.context.force) return;

  // The preview has checked that the cluster can spare this node as well as those that are away for maintenance.
  const unavailable = nodes.filter((node) => whyUnavailable(node) && !node.metadata.annotations?.[AWAY_ANNOTATION]);
  if (unavailable.length >= (target.controlPlane ? 1 : kubernetes.context.maxUnavailable)) {
    const names = unavailable.map((node) => `${node.metadata.name} (${whyUnavailable(node)})`).join(', ');
    throw new Error(
      `${names} is already unavailable; repair, uncordon, rebuild or retire it first, or set cluster.rollout.force`,
    );
  }
}

/**
 * Only the controller manager takes an evicted pod out of its Services, and it has no leader for a while after a control
 * plane stops. The drain goes ahead without one in the end, since the edit may be what repairs the controller manager.
 */
async function awaitControllerManager(kubernetes: ControlPlaneClient, node: string): Promise<void> {
  let firstSeen: string | undefined;
  await waitFor('the controller manager to renew its lease', ELECTION_SECONDS, async () => {
    if (!firstSeen && (await podsToEvict(kubernetes, node)).length === 0) return;
    const lease = await kubernetes.call<{ spec: { renewTime: string } }>('GET', LEADER_LEASE).catch(tolerate(404));
    firstSeen ??= lease?.spec.renewTime;
    if (lease && lease.spec.renewTime === firstSeen) throw new Error('it has no leader');
  }).catch((error: unknown) => console.warn(`${node} is drained, although the run ${messageOf(error)}`));
}

async function drain(kubernetes: ControlPlaneClient, name: string): Promise<void> {
  const { drainSeconds, force } = kubernetes.context;
  const awaitEmpty = (): Promise<void> =>
    waitFor('its pods to be evicted', drainSeconds, async () => {
      const node = await kubernetes.node(name);
      // The pods of a node that is down never finish stopping, and they serve nothing that a drain could protect.
      if (!node || kubernetes.whyDown(node)) return;
      await kubernetes.cordon(node);
      const remaining = await evictPods(kubernetes, name, force);
      if (remaining.length > 0) throw new Error(remaining.join('; '));
    });
  await awaitEmpty().catch(async (error: unknown) => {
    if (!force) throw error;
    await deletePods(kubernetes, name);
    await awaitEmpty().catch((stuck: unknown) =>
      console.warn(
        `${name} is not fully drained, but cluster.rollout.force lets the run continue: ${messageOf(stuck)}`,
      ),
    );
  });
}
