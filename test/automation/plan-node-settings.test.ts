import { preview, settled } from './plan-engine';
import { planOf } from './plan-previews';

const BASE = { rabbitmq: null, 'pools.worker.count': 2 };
const SETTINGS = {
  'pools.worker.packages': ['jq=1.7', 'nfs-common'],
  'pools.worker.kernelModules': ['iscsi_tcp'],
  'pools.worker.sysctls': { 'vm.max_map_count': 262144 },
};
const NONE = Object.fromEntries(Object.keys(SETTINGS).map((key) => [key, null]));
const stackWith = (edits: object) =>
  settled('microk8s', { ...BASE, ...edits }, /RabbitMqHa|LocalStorage|providers:kubernetes/);

test("a pool's first settings change nothing but their own steps", async () => {
  const { other, stages, resources } = planOf(await preview(await stackWith({}), SETTINGS));
  expect(other).toEqual([
    'Pool worker, on worker-01, worker-02: installs jq=1.7 and nfs-common; loads iscsi_tcp; ' +
      'sets vm.max_map_count to 262144',
  ]);
  expect(stages).toEqual([]);
  expect(resources.filter(({ type }) => !type.includes('Settings'))).toEqual([]);
});

describe('with settings', () => {
  let stack;
  beforeAll(async () => (stack = await stackWith(SETTINGS)));

  test('an edit names only what differs', async () => {
    const edits = { 'pools.worker.packages': ['nfs-common', 'jq'], 'pools.worker.sysctls': { 'vm.swappiness': 1 } };
    expect(planOf(await preview(stack, edits)).other).toEqual([
      'Pool worker, on worker-01, worker-02: no longer pins jq; sets vm.swappiness to 1; restores vm.max_map_count',
    ]);
  });

  test('their removal is undone on the nodes that stay', async () => {
    expect(planOf(await preview(stack, { ...NONE, 'pools.worker.count': 1 })).other).toEqual([
      'Pool worker, on worker-01: restores vm.max_map_count; no longer loads iscsi_tcp; ' +
        'removes jq and nfs-common, unless needed or preinstalled',
    ]);
  });
});
