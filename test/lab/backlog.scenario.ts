import * as lab from '../../lab';
import { Cluster } from './support/cluster';
import { RabbitMq } from './support/rabbitmq';
import { inGuest, note, slow, Stack } from './support/stack';

const stack = new Stack('backlog', 'dev');
const cluster = new Cluster('backlog', '192.168.30.50');
const rabbit = new RabbitMq(stack, cluster);

slow('a backlog blocks its publisher before the kubelet evicts, and drains afterwards', async () => {
  await stack.reset();
  stack.edit((config) => {
    // The kubelet's own thresholds, on small disks of the node's own. The volumes share the kubelet's.
    delete config.cluster.kubelet.config.evictionHard;
    delete config.pools.worker;
    config.pools.cp.dataDisks = ['kubelet', 'containerd'].map((name) => ({ size: '5GiB', mount: `/var/lib/${name}` }));
    config.storage = { local: { path: '/var/lib/kubelet/volumes' } };
    const service = { type: 'NodePort', nodePorts: { amqps: 30672 } };
    config.rabbitmq = {
      version: '4.2.5',
      replicas: 1,
      memory: '768MiB',
      service,
      definitions: { queues: [{ name: 'backlog' }] },
    };
  });
  await stack.up();
  const { kubeletconfig } = JSON.parse(await cluster.read('get --raw /api/v1/nodes/eksd-dev-cp-01/proxy/configz'));
  expect(kubeletconfig.evictionHard).toMatchObject({ 'nodefs.available': '10%', 'imagefs.available': '15%' });
  const podIds = async () => (await cluster.get('pods --all-namespaces')).items.map(({ metadata }) => metadata.uid);
  const before = await podIds();

  let confirmed = 0;
  await lab.waitUntil('the disk alarm blocks the publisher', 900, async () => {
    const result = await rabbit.task('flood', 'backlog');
    confirmed += result.confirmed;
    return result.reason.includes('disk');
  });
  // The kubelet looks at its disks every ten seconds.
  await inGuest(301, 'sleep 25');
  const [size, free] = (await inGuest(301, 'df --output=size,avail /var/lib/kubelet | tail -n 1'))
    .trim()
    .split(/\s+/)
    .map(Number);
  note(`blocked after ${confirmed} MiB, with ${Math.round((100 * free) / size)}% of the disk free`);
  // On a node with one disk, the threshold for images is the one that counts.
  expect(free / size).toBeGreaterThan(0.15);
  expect(await cluster.read('get events --all-namespaces')).not.toMatch(/Evict|NodeHasDiskPressure/);
  expect(await podIds()).toEqual(before);

  expect(await rabbit.task('drain', 'backlog')).toBeGreaterThanOrEqual(confirmed);
  await lab.waitUntil('the alarm ends', 180, async () => (await rabbit.ctl('status')).alarms.length === 0);
  await rabbit.loaded('backlog', async () => undefined);
  await stack.destroy();
});
