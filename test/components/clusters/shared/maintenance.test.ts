import * as pulumi from '@pulumi/pulumi';
import { EksDistroCluster } from '../../../../components';
import { openEtcd } from '../../../../components/clusters/eks-distro/etcd';
import { drainWhenSafe } from '../../../../components/clusters/shared/drain-when-safe';
import { guardAbsences } from '../../../../components/clusters/shared/maintenance/guard';
import { brokerRefusals, etcdRefusals } from '../../../../components/clusters/shared/maintenance/rules';
import { nodeDeparture, nodeReturn } from '../../../../components/clusters/shared/maintenance/steps';
import { rollGate } from '../../../../components/workloads/rabbitmq/roll-gate';
import { AWAY_ANNOTATION } from '../../../../lib/contracts/maintenance';
import { useFakeCluster } from '../../../support/fake-cluster';
import { ancestors, declare } from '../../../support/program';
import { clusterArgs, clusterSettings, plainNode } from '../../../support/stack';

const fake = useFakeCluster();
const node = (name: string, more = {}): any => ({ name, controlPlane: name.startsWith('cp'), ...more });

describe('the rules', () => {
  const brokers = (...nodes: string[]) => ({
    brokers: nodes.map((name, i) => ({ pod: `mq/mq-${i}`, node: name.replace('!', ''), ready: !name.includes('!') })),
    volumes: nodes.map((name, i) => ({ claim: `mq/data-mq-${i}`, node: name.replace('!', '') })),
  });
  function refusals(more = {}) {
    const away = [node('cp-2', { isLeaving: true }), node('w-2', { isLeaving: true })];
    const usual = { host: 'pve-02', away, disturbed: [], controlPlanes: 3, unhealthy: [] };
    const absences = { ...usual, placement: brokers('w-1', 'w-2', 'w-3'), ...more };
    return [...etcdRefusals(absences), ...brokerRefusals(absences)];
  }
  const disturbing = (name: string, verb: string) => ({ disturbed: [node(name, { verb })] });

  test.each([
    ['one of three members and brokers goes', {}],
    ['a worker without a broker is removed', disturbing('w-4', 'removed')],
    ['a second of five control planes is drained', { controlPlanes: 5, ...disturbing('cp-1', 'drained') }],
    ['no broker is away', { placement: brokers('w-1', 'w-3', 'w-4'), ...disturbing('w-1', 'drained') }],
  ])('have no objection if %s', (_, more) => expect(refusals(more)).toEqual([]));

  test.each([
    [{ controlPlanes: 1 }, 'without cp-2, etcd would lose its majority; first spread'],
    [{ unhealthy: ['cp-3'] }, 'etcd would lose its majority; repair cp-3 first'],
    [{ placement: brokers('w-2') }, "mq/mq would be down, as its only broker's volume is on w-2"],
    [{ placement: brokers('w-1', 'w-2', 'w-3!') }, 'would lose its majority, as mq/mq-2 is not ready'],
    [{ placement: brokers('w-1', 'w-2', 'w-2') }, 'would lose its majority, as mq/mq-2 is on that host too'],
    [disturbing('cp-1', 'drained'), "cp-1 can't be drained while cp-2 is away"],
    [disturbing('cp-4', 'added'), 'etcd changes members only while all are up'],
    [disturbing('w-3', 'rebuilt'), "w-3 can't be rebuilt while mq/mq-1 is away: it runs mq/mq-2"],
  ])('refuse %j', (more, text) => expect(refusals(more)).toEqual([expect.stringContaining(text)]));
});

test('the guard names every edit that needs an absent node', async () => {
  const nodes = [1, 2, 3].map((i) => plainNode(`cp-${i}`, 100 + i, 'control-plane'));
  nodes[1].away = Promise.resolve('pve-02');
  const state = {
    'Charter::test': { minor: 35, releaseNumber: 7, nodes },
    'Firewall::firewall-cp-2': { name: 'cp-2' },
    'Node::test-cp-2': {},
    'Drain::test-cp-1': { revision: 'old', restartRevision: '' },
    'Drain::test-cp-3': { revision: 'new', restartRevision: '' },
  };
  const saved = Object.entries(state).map(([end, outputs]) => [`urn:pulumi:test::p::step:${end}`, { outputs }]);
  const invariants = { minor: 36, releaseNumber: 7, restore: 'monday' };
  const distribution: any = { invariants, openDatastore: openEtcd, revision: () => pulumi.output('new') };
  let refusal: Promise<string>;
  await declare(() => {
    const cluster: any = {
      name: 'test',
      settings: clusterSettings({ nodes }),
      context: pulumi.output(fake.current.context()),
    };
    refusal = guardAbsences(cluster, distribution).catch((error) => error.message);
  }, Object.fromEntries(saved));
  expect((await refusal).split('\n').map((line) => line.replace(/ while .*/, ''))).toEqual([
    "The cluster can't be upgraded",
    "A snapshot can't be restored",
    "The firewall of cp-2 can't be removed",
    "cp-1 can't be drained",
  ]);
});

test.each([
  ['shutdown', 'worker', 'cp'],
  ['cold', 'cp', 'worker'],
])('if the way of their trips is %s, the %s leaves before the %s', async (way, first, second) => {
  const graph = await declare(() => {
    const journey = { trip: { number: 1, way }, declare: (after) => after };
    const relocation = { keepApart: () => undefined, journey: Promise.resolve(journey) };
    const nodes = [
      plainNode('cp', 101, 'control-plane', { relocation }),
      plainNode('worker', 111, 'worker', { relocation }),
    ];
    new EksDistroCluster('test', clusterArgs({ nodes, cni: 'routed' }));
  });
  expect(ancestors(graph, `Departure test-${second}`)).toContain(`Departure test-${first}`);
  expect(ancestors(graph, 'Ready test')).toContain(`Departure test-${second}`);
});

describe('a worker whose host goes into maintenance', () => {
  const depart = (way: string) => {
    const trip = { number: 1, from: 'pve-02', to: 'pve-02', home: 'pve-02', way };
    const inputs: any = { context: fake.current.context(), node: fake.current.subject('worker-2'), trip };
    return nodeDeparture(openEtcd).create(inputs);
  };

  test('is not drained for a live migration', async () => {
    await depart('live');
    expect(fake.current.changes).toEqual([]);
  });

  test("is drained and marked, blocks no other drain, and keeps RabbitMQ's brokers from rolling", async () => {
    const cluster = fake.current;
    cluster.addBrokers(3);
    await depart('shutdown');
    expect(cluster.changes.slice(0, 2)).toEqual(['cordon worker-2', 'evict rabbitmq/rabbitmq-1']);
    expect(cluster.node('worker-2').metadata.annotations[AWAY_ANNOTATION]).toBe('pve-02');

    cluster.setNotReady('worker-2');
    cluster.addPod('rabbitmq/rabbitmq-1', undefined);
    const olds: any = { kubeconfig: cluster.kubeconfig, namespace: 'rabbitmq', name: 'rabbitmq', replicas: 3 };
    const news = { ...olds, revision: 'new' };
    expect(await rollGate.check(news, olds)).toEqual([expect.stringContaining('while rabbitmq-1 is away')]);
    expect(await rollGate.check({ ...news, nodesAway: [] }, olds)).toEqual([]);

    cluster.addNode('worker-4');
    await drainWhenSafe(cluster.context(), openEtcd, cluster.subject('worker-4'), false);
    expect(cluster.changes.at(-1)).toBe('cordon worker-4');
  });

  test('is back only once it is uncordoned and its broker is ready', async () => {
    const cluster = fake.current;
    cluster.addBrokers(3);
    await depart('shutdown');
    const pod = cluster.addPod('rabbitmq/rabbitmq-1', undefined, { labels: { 'app.kubernetes.io/name': 'rabbitmq' } });
    pod.status.conditions[0].status = 'False';
    let beats = 0;
    cluster.objects.set('/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/worker-2', {
      spec: { toJSON: () => ({ renewTime: `${beats++}` }) },
    });
    const context = cluster.context({ healthSeconds: 0.5 });
    const news = { context, node: cluster.subject('worker-2'), isAway: false, isSkipped: false };
    const back = () => nodeReturn(openEtcd).update({ ...news, isAway: true }, news, 'id');

    await expect(back()).rejects.toThrow('rabbitmq/rabbitmq-1 is not ready');
    expect(cluster.node('worker-2')).toEqual(expect.objectContaining({ spec: {} }));
    expect(cluster.node('worker-2').metadata.annotations).toEqual({});
    pod.status.conditions[0].status = 'True';
    await back();
  });
});
