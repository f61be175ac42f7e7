import { Hopeless, messageOf, waitFor } from '../core/wait';
import type { ClusterContext, Subject } from './context';
import { datastoreOf } from './datastore';
import { deletePods, evictPods } from './evict';
import { DRAINED, Kubernetes } from './kubernetes';
import type { Datastore } from './quorum';

/** Waits until the cluster can spare the node, then moves its pods away. A drain that fails uncordons the node. */
export async function takeOut(context: ClusterContext, subject: Subject, forGood: boolean): Promise<void> {
  const kubernetes = new Kubernetes(context, subject.address);
  const store = datastoreOf(context, subject.address);
  await waitFor(`the cluster to be able to spare ${subject.name}`, context.healthSeconds, async () => {
    if (subject.controlPlane) await checkQuorum(store, subject, forGood);
    await checkOthers(kubernetes, subject);
  });
  try {
    await drain(kubernetes, subject.name);
  } catch (error) {
    await kubernetes.uncordon(subject.name);
    const remedy = 'It is uncordoned and its machine is untouched. Clear the cause, or set cluster.rollout.force';
    throw new Error(`Can't drain ${subject.name}: ${messageOf(error)}. ${remedy}`, { cause: error });
  }
}

async function checkQuorum(store: Datastore, { name, address }: Subject, forGood: boolean): Promise<void> {
  const members = await store.members();
  const risk = store.risk(members, address, forGood);
  if (risk && members.length === 1) throw new Hopeless(`${name} can't leave: ${risk}`);
  if (risk) throw new Error(`${risk}; repair or retire that member first`);
}

async function checkOthers(kubernetes: Kubernetes, subject: Subject): Promise<void> {
  const nodes = await kubernetes.nodes();
  const own = nodes.find(({ metadata }) => metadata.name === subject.name);
  if (!own || kubernetes.faultOf(own) || own.metadata.annotations?.[DRAINED] || kubernetes.context.force) return;

  const out = nodes.filter((node) => kubernetes.faultOf(node) ?? node.metadata.annotations?.[DRAINED]);
  if (out.length >= (subject.controlPlane ? 1 : kubernetes.context.maxUnavailable)) {
    const names = out.map(({ metadata }) => metadata.name).join(', ');
    throw new Error(`${names} is out already; repair, rebuild or retire it first, or set cluster.rollout.force`);
  }
}

async function drain(kubernetes: Kubernetes, name: string): Promise<void> {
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
