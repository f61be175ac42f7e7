import { ControlPlaneClient } from '../../../../components/clusters/shared/control-plane-client';
import { kubeletStatus } from '../../../../components/clusters/shared/status';
import { useFakeCluster } from '../../../support/fake-cluster';

const fake = useFakeCluster();

test("a run's cordon is told from a person's, and ends when anybody uncordons the node", async () => {
  const cluster = fake.current;
  const kubernetes = new ControlPlaneClient(cluster.context());
  cluster.node('worker-2').spec.unschedulable = true;
  for (const name of ['cp-2', 'worker-1', 'worker-2']) await kubernetes.cordon(await kubernetes.node(name));
  cluster.node('cp-2').spec.unschedulable = false;

  expect(Object.fromEntries(await kubeletStatus(cluster.context()))).toMatchObject({
    'cp-1': { cordoned: false, cordonedByRun: false },
    'cp-2': { cordoned: false, cordonedByRun: false },
    'worker-1': { cordoned: true, cordonedByRun: true },
    'worker-2': { cordoned: true, cordonedByRun: false },
  });
});
