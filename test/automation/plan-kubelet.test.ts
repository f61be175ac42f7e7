import { preview } from './plan-engine';
import { large, planOf } from './plan-previews';

test("a pool's kubelet settings roll that pool alone, and the plan names them", async () => {
  const kubelet = { config: { maxPods: 200 }, extraArgs: { v: 2 } };
  const plan = planOf(await preview(await large(), { 'pools.worker.kubelet': kubelet }));
  const details = ['kubelet --v added', 'kubelet maxPods added'];
  expect(plan.stages.flatMap(({ nodes }) => nodes)).toMatchObject(
    ['worker-01', 'worker-02', 'worker-03'].map((name) => ({ name, action: 'reconfigure', drained: true, details })),
  );
  expect(plan.other).toEqual([]);
});
