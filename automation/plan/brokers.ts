import { isDeepStrictEqual } from 'node:util';
import type { Cluster } from './clusters';
import { VM_GONE, wipes } from './nodes';
import { componentType, type Resource, type Resources, stepType } from './resources';
import type { NodeChange, Quorum } from './types';
import { count, groupBy, nameList } from './words';

interface GateInputs {
  readonly namespace: string;
  readonly name: string;
  readonly replicas: number;
  readonly force: boolean;
}

interface Broker {
  readonly pod: string;
  /** What happens to the node that it runs on, and to the one that holds its volume. */
  readonly host?: NodeChange;
  readonly store?: NodeChange;
}

/** A RabbitMqHa that is there before the run and after it, in this stack or on its cluster. */
interface BrokerSet {
  readonly service: string;
  readonly replicas: number;
  readonly rolls: boolean;
  readonly rollsByForce: boolean;
  /** Undefined if the cluster couldn't be asked. */
  readonly brokers?: readonly Broker[];
}

function liveBrokers({ tenants, changes }: Cluster): Broker[] {
  const changeOf = (node?: string): NodeChange | undefined => changes.find(({ name }) => name === node);
  return (tenants?.brokers ?? []).map(({ pod, node }) => {
    const volume = tenants?.volumes.find(({ claim }) => claim === pod.replace('/', '/data-'));
    return { pod, host: changeOf(node), store: changeOf(volume?.node) };
  });
}

function isRolled(resources: Resources, gate: Resource<GateInputs>): boolean {
  const set = resources.beside<{ spec?: { template?: unknown } }>(gate, 'StatefulSet');
  if (set?.operation !== 'update') return set?.operation === 'replace';
  return gate.operation === 'update' || !isDeepStrictEqual(set.before?.spec?.template, set.after?.spec?.template);
}

function brokerSets(resources: Resources, clusters: readonly Cluster[]): BrokerSet[] {
  const live = groupBy(clusters.flatMap(liveBrokers), ({ pod }) => `RabbitMQ ${pod.replace(/-\d+$/, '')}`);
  const sets = new Map<string, BrokerSet>();
  for (const [service, brokers] of live) {
    sets.set(service, { service, replicas: brokers.length, rolls: false, rollsByForce: false, brokers });
  }
  for (const gate of resources.ofType<GateInputs>(stepType('Gate'))) {
    const { before, after } = gate;
    if (!before) continue;
    const service = `RabbitMQ ${before.namespace}/${before.name}`;
    const rolls = isRolled(resources, gate);
    const rollsByForce = rolls && after?.force === true;
    if (after)
      sets.set(service, { service, replicas: before.replicas, rolls, rollsByForce, brokers: live.get(service) });
    else sets.delete(service);
  }
  return [...sets.values()];
}

type Finding = [Quorum['verdict'], string];

function judgeLone({ rolls, brokers }: BrokerSet, drains: boolean): Finding {
  const { host, store } = brokers?.[0] ?? {};
  if (store?.action === 'remove') return ['lost', `its only broker is left without a node when ${store.name} goes`];
  if (rolls) return ['lost', 'its only broker is down while it restarts'];
  if (host?.drained) return ['lost', `its only broker is down when ${host.name} is drained`];
  if (!brokers && drains) return ['at-risk', 'its only broker is down if it runs on a node that is drained'];
  return ['kept', 'no broker is touched'];
}

function judge(set: BrokerSet, drains: boolean, force: boolean): Finding {
  const { replicas, rolls, brokers } = set;
  const gone = brokers?.filter(({ store }) => store?.details.includes(VM_GONE)).length ?? 0;
  if (gone * 2 > replicas)
    return ['lost', `the volumes of ${gone} of ${count(replicas, 'broker')} went with their VMs`];
  if (replicas === 1) return judgeLone(set, drains);
  const stranded = (brokers ?? []).filter(({ store }) => store?.action === 'remove').map(({ pod }) => pod);
  const evicted = brokers?.filter(({ host }) => host?.drained).length ?? (drains ? replicas : 0);
  const homeless = `${nameList(stranded)} can't start until you add a worker in the same zone and run up again`;

  if (stranded.length > 1 && !force) {
    return ['at-risk', `${nameList(stranded)} lose their nodes, so the disruption budget stops the run at the second`];
  }
  if (stranded.length * 2 > replicas) return ['lost', `${stranded.length} of ${replicas} brokers lose their volumes`];
  if (force && evicted > 1) return ['at-risk', 'cluster.rollout.force lets drains override the disruption budget'];
  if (set.rollsByForce) return ['at-risk', 'force restarts brokers even while another is down'];
  if (stranded.length > 0) return ['kept', `${replicas - stranded.length} of ${replicas} brokers stay up; ${homeless}`];
  if (gone > 0) return ['kept', `${replicas - gone} of ${replicas} brokers still hold the queues, and refill the rest`];
  if (!rolls && evicted === 0) return ['kept', 'no broker is touched'];
  return ['kept', `brokers restart one at a time, so ${replicas - 1} of ${replicas} stay up`];
}

export function brokerQuorum(resources: Resources, clusters: readonly Cluster[]): Quorum[] {
  const changes = clusters.flatMap((cluster) => cluster.changes);
  const drains = changes.some(({ drained }) => drained);
  const force = clusters.some(({ rollout }) => rollout.force);
  return brokerSets(resources, clusters)
    .filter(({ rolls }) => rolls || changes.length > 0)
    .map((set) => {
      const [verdict, reason] = judge(set, drains, force);
      return { service: set.service, verdict, reason };
    });
}

/** What brokers lose with the nodes that hold their volumes. */
export function brokerLosses(resources: Resources, clusters: readonly Cluster[]): string[] {
  const mayLose =
    resources.ofType(componentType('LocalStorage')).length > 0 && clusters.some(({ changes }) => changes.some(wipes));
  return brokerSets(resources, clusters).flatMap(({ service, replicas, brokers }) => {
    const all = `${service}: every queue and message`;
    if (!brokers) return mayLose && replicas === 1 ? `${all}, if its only broker is on one of these nodes` : [];
    const wiped = brokers.filter(({ store }) => wipes(store));
    if (wiped.length === 0) return [];
    if (replicas === 1) return `${all}, as its only broker's volume is on ${wiped[0]?.store?.name}`;
    return `${service}: the classic queues of ${count(wiped.length, 'broker')}; quorum queues have copies on the others`;
  });
}
