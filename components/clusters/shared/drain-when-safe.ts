import { PermanentError, messageOf, waitFor } from '../../../lib/retry';
import type { ClusterContext, NodeRef } from './context';
import { type KubeNode, ControlPlaneClient } from './control-plane-client';
import { quorumStoreOf } from './datastore';
import { deletePods, evictPods } from './evict';
import type { QuorumStore } from './quorum';

/** Waits until the cluster can spare the node, then moves its pods away. A drain that fails uncordons the node. */
export async function drainWhenSafe(context: ClusterContext, subject: NodeRef, permanent: boolean): Promise<void> {
  const kubernetes = new ControlPlaneClient(context, subject.address);
  const store = quorumStoreOf(context, subject.address);
  const isReadOnly = await waitFor(
    `the cluster to be able to spare ${subject.name}`,
    context.healthSeconds,
    async () => {
      const bytes = await store.bytesIfFull?.();
      if (bytes !== undefined) demandRoom(bytes, subject.controlPlane && !permanent ? context.etcdQuotaBytes : 0);
      if (subject.controlPlane) await checkQuorum(store, subject, permanent);
      if (bytes === undefined) await checkOthers(kubernetes, subject);
      return bytes !== undefined;
    },
  );
  // Nothing can be cordoned, evicted or scheduled until every control plane has taken the larger quota.
  if (isReadOnly) return;
  try {
    await drain(kubernetes, subject.name);
  } catch (error) {
    await kubernetes.uncordon(subject.name);
    const remedy = 'It is uncordoned and its machine is untouched. Clear the cause, or set cluster.rollout.force';
    throw new Error(`Can't drain ${subject.name}: ${messageOf(error)}. ${remedy}`, { cause: error });
  }
}

/** A full etcd permits one change: the roll of the control planes that raises its quota. */
function demandRoom(bytes: number, quotaBytes = 0): void {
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
  if (risk && members.length === 1) throw new PermanentError(`${name} can't leave: ${risk}`);
  if (risk) throw new Error(`${risk}; repair or retire that member first`);
}

async function checkOthers(kubernetes: ControlPlaneClient, subject: NodeRef): Promise<void> {
  const nodes = await kubernetes.nodes();
  const own = nodes.find(({ metadata }) => metadata.name === subject.name);
  const whyOut = (node: KubeNode): string | undefined =>
    kubernetes.faultOf(node) ? 'not Ready' : node.spec.unschedulable ? 'cordoned' : undefined;
  if (!own || whyOut(own) || kubernetes.context.force) return;

  const out = nodes.filter(whyOut);
  if (out.length >= (subject.controlPlane ? 1 : kubernetes.context.maxUnavailable)) {
    const names = out.map((node) => `${node.metadata.name} (${whyOut(node)})`).join(', ');
    throw new Error(
      `${names} is out already; repair, uncordon, rebuild or retire it first, or set cluster.rollout.force`,
    );
  }
}

async function drain(kubernetes: ControlPlaneClient, name: string): Promise<void> {
  const { drainSeconds, force } = kubernetes.context;
  const emptied = (): Promise<void> =>
    waitFor('its pods to go', drainSeconds, async () => {
      const node = await kubernetes.node(name);
      // Pods on a node that is down never stop, and have no service left to protect.
      if (!node || kubernetes.faultOf(node)) return;
      await kubernetes.cordon(node);
      const left = await evictPods(kubernetes, name, force);
      if (left.length > 0) throw new Error(left.join('; '));
    });
  await emptied().catch(async (error: unknown) => {
    if (!force) throw error;
    await deletePods(kubernetes, name);
    await emptied().catch((stuck: unknown) => console.warn(`${name}: going on by force: ${messageOf(stuck)}`));
  });
}
