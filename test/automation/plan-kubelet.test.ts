import { preview, settled } from './plan-engine';
import { large, planOf, small } from './plan-previews';

test("a pool's kubelet settings roll that pool alone, and the plan names them", async () => {
  const kubelet = { config: { maxPods: 200 }, extraArgs: { v: 2 } };
  const plan = planOf(await preview(await large(), { 'pools.worker.kubelet': kubelet }));
  const details = ['kubelet --v added', 'kubelet maxPods added'];
  expect(plan.stages.flatMap(({ nodes }) => nodes)).toMatchObject(
    ['worker-01', 'worker-02', 'worker-03'].map((name) => ({ name, action: 'reconfigure', drained: true, details })),
  );
  expect(plan.other).toEqual([]);
});

describe('serving certificates', () => {
  const ON = { 'cluster.kubeletServingCertificates': true };

  test('are turned on without a drain', async () => {
    expect(planOf(await preview(await small(), ON))).toMatchObject({
      stages: [],
      other: [expect.stringMatching(/: the kubelets get serving certificates .*no node is drained\)$/)],
    });
  });

  test('are turned off without a drain', async () => {
    const stack = await settled('eks-distro', { ...ON, operators: null, operatorPasswords: null }, /Operator/);
    expect(planOf(await preview(stack, { 'cluster.kubeletServingCertificates': false }))).toMatchObject({
      stages: [],
      other: [expect.stringMatching(/: the kubelets go back to self-signed certificates .*no node is drained\)$/)],
    });
  });
});
