import { waitFor } from '../../lib/retry';
import * as lab from '../../lab';
import { Cluster } from './support/cluster';
import { HaProxy } from './support/haproxy';
import { expectFullMesh } from './support/mesh';
import { Node } from './support/node';
import { inGuest, leftovers, note, proxmox, proxmoxRequest, slow, Stack } from './support/stack';

const [NAME, ADDRESS] = ['lb.example.net', '192.168.10.20'];
// The port differs from the API servers' own, so that a mix-up of the two shows.
const ENDPOINT = `${NAME}:7443`;
const CONTROL_PLANES = ['cp-01', 'cp-02', 'cp-03'];

const stack = new Stack('load-balancer', 'prod');
const cluster = new Cluster('load-balancer', ADDRESS);
const haProxy = new HaProxy(ADDRESS);

// The output exists only after the first run, so the first configuration comes from the stack file's addresses.
const FIRST_CONFIGURATION = {
  endpoint: ENDPOINT,
  backends: CONTROL_PLANES.map((name, i) => ({
    name: `eksd-prod-${name}`,
    address: `192.168.30.${101 + i}`,
    port: 6443,
  })),
  healthCheck: { protocol: 'https', path: '/readyz', status: 200 },
};

const expectHealthy = (names: string[]) =>
  waitFor(`HAProxy to use ${names.join(', ')}`, 180, async () =>
    expect(await haProxy.healthy()).toEqual(names.map((name) => `eksd-prod-${name}`)),
  );

afterAll(async () => {
  await haProxy.stop();
  await proxmox.setDnsRecords(NAME, []);
});

slow('a cluster comes up behind HAProxy, with no keepalived, and its output describes that set-up', async () => {
  await proxmox.setDnsRecords(NAME, [ADDRESS]);
  await haProxy.start(FIRST_CONFIGURATION);
  await stack.reset();
  stack.edit((config) => {
    delete config.cluster.vip;
    config.cluster.endpoint = ENDPOINT;
    config.pools.worker.count = 1;
    config.firewall = { ssh: lab.GATEWAY, api: ADDRESS };
  });
  await stack.up();

  const { apiLoadBalancer } = await stack.outputs();
  expect(apiLoadBalancer).toEqual(FIRST_CONFIGURATION);
  await haProxy.start(apiLoadBalancer);
  await expectHealthy(CONTROL_PLANES);
  expect(await cluster.read('cluster-info')).toContain(`https://${ENDPOINT}`);
  await cluster.expectNodes('eksd-prod', [...CONTROL_PLANES, 'worker-01']);
  for (const vmId of [401, 402, 403]) expect(await inGuest(vmId, 'pgrep keepalived || true')).toBe('');
  expect(await inGuest(411, 'cat /etc/kubernetes/kubelet.conf')).toContain(`https://${ENDPOINT}`);
});

slow('the API takes writes, and the worker runs a new pod, while the first control plane has no power', async () => {
  await proxmoxRequest('POST', '/nodes/pve-01/qemu/401/status/stop');
  const stopped = Date.now();
  try {
    await waitFor('a write', 60, () => cluster.kubectl('create configmap survivor --request-timeout 3s'));
    note(`the API took a write ${Math.round((Date.now() - stopped) / 1000)} s after the power cut`);
    await expectHealthy(['cp-02', 'cp-03']);
    await cluster.kubectl('run survivor --image busybox:stable --restart Never -- true');
    await cluster.read('wait pod/survivor --for jsonpath={.status.phase}=Succeeded --timeout 50s');
    await cluster.kubectl('delete pod survivor');
  } finally {
    await proxmoxRequest('POST', '/nodes/pve-01/qemu/401/status/start');
  }
  await expectHealthy(CONTROL_PLANES);
  await cluster.expectNodes('eksd-prod', [...CONTROL_PLANES, 'worker-01']);
  await stack.must('preview', '--refresh', '--expect-no-changes', '--diff');
});

slow('a worker joins through HAProxy, and control planes that leave also leave the output', async () => {
  stack.edit(({ pools }) => {
    pools.worker.count = 2;
    pools.cp.count = 1;
  });
  await stack.up();
  expect((await stack.outputs()).apiLoadBalancer.backends).toEqual(FIRST_CONFIGURATION.backends.slice(0, 1));
  await cluster.expectNodes('eksd-prod', ['cp-01', 'worker-01', 'worker-02']);
  await expectFullMesh(cluster);
});

slow('a control plane takes a new flag behind HAProxy, and status notices when HAProxy is gone', async () => {
  stack.edit((config) => (config.cluster.apiServer = { extraArgs: { 'event-ttl': '2h' } }));
  await stack.up();
  const node = new Node(stack, 401);
  expect(await node.problems()).toEqual([]);
  await haProxy.stop();
  expect(await node.problems()).toContainEqual(expect.stringMatching(/^The load balancer: /));
  await stack.destroy();
  expect(await leftovers()).toEqual([]);
});
