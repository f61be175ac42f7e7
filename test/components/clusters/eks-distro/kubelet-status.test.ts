import { stuckSigningRequests } from '../../../../components/clusters/eks-distro/kubelet-status';
import { stepType } from '../../../../lib/contracts/names';
import { SavedStack } from '../../../../lib/pulumi/saved-stack';
import { useFakeCluster } from '../../../support/fake-cluster';

const fake = useFakeCluster();

test('a request is stuck after two minutes, unless a later one has it or it is abandoned', async () => {
  const cluster = fake.current;
  const approved = { conditions: [{ type: 'Approved' }] };
  const requests: [node: string, minutes: number, status: object][] = [
    ['cp-1', 1, {}],
    ['cp-2', 5, { ...approved, certificate: 'issued' }],
    ['cp-2', 20, {}],
    ['worker-1', 1, {}],
    ['worker-1', 16, {}],
    ['worker-1', 25, { ...approved, certificate: 'issued' }],
    ['worker-2', 3, approved],
    ['worker-3', 3, { conditions: [{ type: 'Denied' }] }],
    ['cp-3', 90, {}],
  ];
  for (const [i, [node, minutes, status]] of requests.entries()) {
    const metadata = { name: `csr-${i}`, creationTimestamp: new Date(Date.now() - minutes * 60_000).toISOString() };
    // The fake takes every field selector for one of a node's name.
    const spec = { username: `system:node:${node}`, nodeName: 'kubernetes.io/kubelet-serving' };
    cluster.objects.set(`/apis/certificates.k8s.io/v1/certificatesigningrequests/csr-${i}`, { metadata, spec, status });
  }

  const turnedOn = new SavedStack([{ type: stepType('ServingSwitch') }]);
  expect(Object.fromEntries(await stuckSigningRequests(turnedOn, cluster.context()))).toEqual({
    'worker-1': expect.stringMatching(/proxmox-eksd-approver.* "csr-4" is not approved/),
    'worker-2': expect.stringMatching(/kube-controller-manager has not signed it/),
    'worker-3': expect.stringMatching(/is marked Denied/),
  });
  expect((await stuckSigningRequests(new SavedStack(), cluster.context())).size).toBe(0);
});
