import { openEtcd } from '../../../../components/clusters/eks-distro/etcd';
import { volumeLosses } from '../../../../components/clusters/shared/local-volumes';
import { clusterMember } from '../../../../components/clusters/shared/steps/member';
import { findWorkloadPlacement } from '../../../../components/clusters/shared/workload-placement';
import { rememberConsent } from '../../../../lib/data-loss/consent';
import { rememberDiskPlan } from '../../../../lib/data-loss/disk-plans';
import { toProvider } from '../../../../lib/pulumi/lifecycle';
import { ADDRESSES, type FakeCluster, useFakeCluster } from '../../../support/fake-cluster';
import { entriesIn, failureOf } from '../../../support/refusal';
import { skipPauses } from '../../../support/pauses';

skipPauses();
const fake = useFakeCluster();
let cluster: FakeCluster;
beforeEach(() => void (cluster = fake.current));

const CLAIM = '/api/v1/namespaces/shop/persistentvolumeclaims/data';

function remove(name: string, allowDataLoss: string[] = [], context = {}, incarnation = '') {
  rememberConsent(allowDataLoss);
  const node = cluster.subject(name);
  const login = { host: node.address, user: 'ops', privateKey: '' };
  return clusterMember(openEtcd).delete(
    { context: cluster.context(context), node, login, incarnation, result: '' },
    'id',
  );
}

test('a control plane is drained, leaves etcd, and only then Kubernetes', async () => {
  await remove('cp-2');
  expect(cluster.changes).toEqual(['cordon cp-2', `remove member ${ADDRESSES[1]}`, 'delete nodes cp-2']);
});

test('a dead control plane is removed without a drain, and the last one is never removed', async () => {
  cluster.down.add(ADDRESSES[2]);
  cluster.setNotReady('cp-3');
  await remove('cp-3');
  await remove('cp-2');
  await expect(remove('cp-1')).rejects.toThrow('it is the last etcd member');
  expect(cluster.members).toEqual([ADDRESSES[0]]);
  expect(cluster.changes).not.toContain('cordon cp-3');
});

test('a new login is saved, so that a later removal has it', async () => {
  const olds = { login: { privateKey: 'old' }, incarnation: 'a', inputKeys: ['login'] };
  const diff = await toProvider(clusterMember(openEtcd) as any).diff('id', olds, {
    login: { privateKey: 'new' },
    incarnation: 'a',
  });
  expect(diff).toEqual({ changes: true, replaces: [] });
});

describe('a node with a local volume', () => {
  beforeEach(() => cluster.addVolume('shop/data', { node: 'worker-1' }));

  test('is not removed without consent, even by force, while other nodes are', async () => {
    expect(await failureOf(remove('worker-1', [], { force: true }))).toContain(
      'claim shop/data would be deleted with worker-1',
    );
    expect(cluster.changes).toEqual([]);
    await remove('worker-2');
    expect(cluster.node('worker-2')).toBeUndefined();
  });

  test('is removed with consent, and leaves an unbound PVC that the consent does not cover', async () => {
    const entries = entriesIn(await failureOf(remove('worker-1')));
    cluster.addPod('shop/finished', 'worker-1', {
      volumes: [{ persistentVolumeClaim: { claimName: 'data' } }],
    }).status.phase = 'Succeeded';
    await remove('worker-1', entries, { healthSeconds: 10 });
    const { metadata, spec } = cluster.objects.get(CLAIM);
    expect([metadata.annotations, spec.volumeName, spec.storageClassName]).toEqual([
      { own: 'kept' },
      undefined,
      'node-local',
    ]);
    expect([...cluster.objects.keys()].filter((path) => /persistentvolumes|pods/.test(path))).toEqual([]);

    cluster.addNode('worker-1');
    cluster.addVolume('shop/data', { node: 'worker-1' });
    await expect(remove('worker-1', entries)).rejects.toThrow('claim shop/data would be deleted');
  });

  test('stays, uncordoned, if it gets the volume just before its cordon', async () => {
    cluster.onChange = (change) => change === 'cordon worker-2' && cluster.addVolume('shop/late', { node: 'worker-2' });
    await expect(remove('worker-2')).rejects.toThrow('claim shop/late would be deleted');
    expect(cluster.changes).toEqual(['cordon worker-2', 'uncordon worker-2']);
  });
});

test('a rebuilt node keeps the volume on its kept disk bound, even if an old entry permits its loss', async () => {
  cluster.addVolume('shop/data', { node: 'worker-1', path: '/data/pvc-1' });
  const [claim, entries] = [cluster.objects.get(CLAIM), entriesIn(await failureOf(remove('worker-1')))];
  rememberDiskPlan({ origin: { incarnation: 'rebuilt' }, incarnation: 'rebuilt', mounts: { '/data': true } } as any);
  for (const allowed of [[], entries]) {
    cluster.addNode('worker-1');
    await remove('worker-1', allowed, {}, 'rebuilt');
    expect([cluster.node('worker-1'), cluster.objects.get(CLAIM)]).toEqual([undefined, claim]);
  }
});

describe("brokers' volumes", () => {
  const lost = async (wiped: object) =>
    volumeLosses(await findWorkloadPlacement(cluster.context()), { rebuilt: [], removed: [], ...wiped }).map(
      ({ entry }) => entry.match(/\d(?=@)/)[0],
    );

  test.each([
    [1, { rebuilt: ['worker-1'] }, ['0']],
    [3, { removed: ['worker-2'] }, []],
    [3, { rebuilt: ['worker-1', 'worker-2', 'worker-3'] }, []],
    [3, { removed: ['worker-1', 'worker-3'] }, ['0', '2']],
  ])('of %i, with %j, need consent for %j', async (replicas, wiped, expected) => {
    cluster.addBrokers(replicas);
    expect(await lost(wiped)).toEqual(expected);
  });

  test('of another installation count as any other volume', async () => {
    for (const pod of cluster.addBrokers(3)) pod.metadata.labels = {};
    expect(await lost({ removed: ['worker-2'] })).toEqual(['1']);
  });

  test('one of three is deleted only while the other two are ready', async () => {
    const [, second] = cluster.addBrokers(3);
    second.status.conditions[0].status = 'False';
    await expect(remove('worker-1', [], { force: true })).rejects.toThrow('leaves 1 of 3 brokers');
    second.status.conditions[0].status = 'True';
    await remove('worker-1', [], { drainSeconds: 10 });
    expect(cluster.changes).toEqual(['cordon worker-1', 'evict rabbitmq/rabbitmq-0', 'delete nodes worker-1']);
  });
});
