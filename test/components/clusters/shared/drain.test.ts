import { setTimeout as sleep } from 'node:timers/promises';
import { drainWhenSafe } from '../../../../components/clusters/shared/drain-when-safe';
import { openEtcd } from '../../../../components/clusters/eks-distro/etcd';
import { nodeDrain } from '../../../../components/clusters/shared/steps/drain';
import { ADDRESSES, type FakeCluster, useFakeCluster } from '../../../support/fake-cluster';
import { skipPauses } from '../../../support/pauses';

skipPauses();
const fake = useFakeCluster();
let cluster: FakeCluster;
beforeEach(() => void (cluster = fake.current));

const drain = (name: string, context = {}) =>
  drainWhenSafe(cluster.context(context), openEtcd, cluster.subject(name), false);

describe('a drain', () => {
  test("cordons the node, and evicts its pods except for a DaemonSet's", async () => {
    cluster.addPod('shop/web', 'worker-1');
    cluster.addPod('shop/elsewhere', 'worker-2');
    cluster.addPod('shop/agent', 'worker-1', { ownerReferences: [{ kind: 'DaemonSet', controller: true }] });
    await drain('worker-1', { drainSeconds: 10 });
    expect(cluster.changes).toEqual(['cordon worker-1', 'evict shop/web']);
  });

  test('waits on the cordoned node for a pod without a controller to end', async () => {
    cluster.addPod('shop/web', 'worker-1');
    // Rancher's pod has an owner that is no controller.
    const bare = cluster.addPod('shop/helm-operation', 'worker-1', { ownerReferences: [{ kind: 'ClusterRole' }] });
    cluster.onChange = () => void sleep(3000).then(() => (bare.status.phase = 'Succeeded'));
    await drain('worker-1', { drainSeconds: 10 });
    expect(cluster.changes).toEqual(['cordon worker-1', 'evict shop/web']);
  });

  describe('while the controller manager has no leader', () => {
    const lease = { spec: { renewTime: '' } };
    beforeEach(() => {
      lease.spec.renewTime = 'before';
      cluster.objects.set('/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager', lease);
      cluster.addPod('shop/web', 'worker-1');
    });

    test('evicts nothing until there is one, who can take the pod out of its Service', async () => {
      const drained = drain('worker-1', { drainSeconds: 10 });
      await sleep(5000);
      expect(cluster.changes).toEqual([]);
      lease.spec.renewTime = 'after';
      await drained;
      expect(cluster.changes).toEqual(['cordon worker-1', 'evict shop/web']);
    });

    test('goes ahead with a warning if none comes, and at once if it evicts nothing', async () => {
      const warn = jest.spyOn(console, 'warn').mockImplementation();
      await drain('worker-1', { drainSeconds: 10, maxUnavailable: 2 });
      await drain('worker-2', { drainSeconds: 10, maxUnavailable: 2 });
      expect(cluster.changes).toEqual(['cordon worker-1', 'evict shop/web', 'cordon worker-2']);
      expect(warn.mock.calls).toEqual([[expect.stringMatching(/^worker-1 is drained, .* it has no leader$/)]]);
    });
  });

  test.each([
    ['a pod without a controller', { ownerReferences: [] }, 'pod shop/web has no controller to recreate it'],
    ['a budget', {}, "pod shop/web can't be evicted: The disruption budget needs it"],
  ])('that %s blocks says so, and uncordons the node', async (_what, pod, reason) => {
    cluster.addPod('shop/web', 'worker-1', pod);
    cluster.budgeted.add('shop/web');
    await expect(drain('worker-1')).rejects.toThrow(reason);
    expect(cluster.changes).toEqual(['cordon worker-1', 'uncordon worker-1']);
  });

  test('with force evicts a pod without a controller, and deletes one against its budget', async () => {
    cluster.addPod('shop/bare', 'worker-1', { ownerReferences: [] });
    cluster.addPod('shop/web', 'worker-1');
    cluster.budgeted.add('shop/web');
    await drain('worker-1', { force: true });
    expect(cluster.changes).toEqual(['cordon worker-1', 'evict shop/bare', 'delete pods web']);
  });
});

describe('another node', () => {
  test.each([
    ['not Ready', () => cluster.setNotReady('worker-2')],
    ['cordoned', () => (cluster.node('worker-2').spec.unschedulable = true)],
  ])('that is %s counts as unavailable', async (state, takeOutByHand) => {
    takeOutByHand();
    await expect(drain('worker-1')).rejects.toThrow(`worker-2 (${state}) is already unavailable`);
    await expect(drain('cp-1', { maxUnavailable: 2 })).rejects.toThrow('is already unavailable');
    await drain('worker-2');
    expect(cluster.changes).toEqual([]);
    await drain('worker-1', { maxUnavailable: 2 });
    expect(cluster.changes).toEqual(['cordon worker-1']);
  });
});

describe('a control plane', () => {
  test.each([undefined, 1000])(
    'is never taken from a bare majority, even by force (etcd full at %s)',
    async (bytes) => {
      Object.assign(cluster, { fullAtBytes: bytes, down: new Set([ADDRESSES[2]]) });
      await expect(drain('cp-1', { force: true, etcdQuotaBytes: 2000 })).rejects.toThrow(
        'etcd would lose its majority',
      );
      expect(cluster.changes).toEqual([]);
    },
  );

  test('of a full etcd gets a larger quota without a drain, and any other edit is refused', async () => {
    cluster.fullAtBytes = 1000;
    await drain('cp-1', { etcdQuotaBytes: 2000 });
    await expect(drain('cp-1', { etcdQuotaBytes: 1001 })).rejects.toThrow('quota-backend-bytes to 1250 or more');
    await expect(drain('worker-1', { etcdQuotaBytes: 2000 })).rejects.toThrow('etcd is over its quota');
  });
});

describe('after a failed upgrade, a release is judged by what the node runs', () => {
  const release = (text: string) => ({ minor: Number(text.split('-')[1]), number: Number(text.split('-')[2]) });

  test.each([
    ['nothing changed, so it can be undone', '1-34-9', '1-34-9', '1-34-9', undefined],
    ['etcd changed, so it cannot', '1-35-2', '1-34-9', '1-34-9', '1-35-2 to 1-34-9 is a downgrade'],
    ['nothing changed, so the next minor version is too far', '1-34-9', '1-34-9', '1-36-7', 'skips a minor version'],
  ])('%s', async (_case, etcd, apiServer, wanted, refusal) => {
    for (const [name, tag] of Object.entries({ etcd, 'kube-apiserver': apiServer })) {
      cluster.addPod(`kube-system/${name}-cp-1`, 'cp-1', { containers: [{ image: `${name}:v1-eks-${tag}` }] });
    }
    const inputs = (text: string): any => ({
      context: cluster.context(),
      node: cluster.subject('cp-1'),
      release: release(text),
    });
    expect(await nodeDrain(openEtcd).check(inputs(wanted), inputs('1-35-2'))).toEqual(
      refusal ? [expect.stringContaining(refusal)] : [],
    );
  });
});
