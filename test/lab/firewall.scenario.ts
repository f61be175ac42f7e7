import * as lab from '../../lab';
import { Cluster } from './support/cluster';
import { RabbitMq } from './support/rabbitmq';
import { inGuest, proxmoxRequest, slow, Stack, vms } from './support/stack';

const stack = new Stack('firewall', 'prod');
const cluster = new Cluster('firewall', '192.168.30.100');
const rabbit = new RabbitMq(stack, cluster);

const [CP, WORKER] = ['192.168.30.101', '192.168.30.111'];
const [CLIENT, STRANGER, NEIGHBOUR] = ['192.168.10.12', '192.168.10.13', '192.168.30.250'];
const TARGETS = {
  ssh: `${WORKER}:22`,
  api: `${cluster.vip}:6443`,
  etcd: `${CP}:2379`,
  kubelet: `${WORKER}:10250`,
  amqp: `${WORKER}:30672`,
};

/** The targets that take a connection from this address. */
async function openTo(source: string) {
  const probe = async (target: string) => {
    const options = [
      '--interface',
      source,
      '--max-time',
      '2',
      '--write-out',
      '%{num_connects}',
      '--output',
      '/dev/null',
    ];
    return (await lab.exec(['curl', '--silent', ...options, `http://${target}`], { reject: false })).stdout === '1';
  };
  const names = await Promise.all(Object.entries(TARGETS).map(async ([name, target]) => (await probe(target)) && name));
  return names.filter(Boolean);
}

const setFirewall = (firewall?: object) => stack.edit((config) => (config.firewall = firewall));
const RULES = { ssh: lab.GATEWAY, api: CLIENT, nodePorts: [CLIENT, lab.GATEWAY] };

slow('a cluster with RabbitMQ comes up behind the firewall, which lets in only what is listed', async () => {
  await lab.exec(['ip', 'address', 'replace', `${NEIGHBOUR}/32`, 'dev', 'lo']);
  await stack.reset({ workloads: true });
  stack.edit((config) => {
    delete config.rancher;
    config.pools.cp.count = config.pools.worker.count = 1;
    Object.assign(config.rabbitmq, { replicas: 1, service: { type: 'NodePort', nodePorts: { amqps: 30672 } } });
  });
  setFirewall(RULES);
  await stack.up();

  expect(await openTo(lab.GATEWAY)).toEqual(['ssh', 'api', 'etcd', 'amqp']);
  expect(await openTo(CLIENT)).toEqual(['api', 'amqp']);
  expect([await openTo(STRANGER), await openTo(NEIGHBOUR)]).toEqual([[], []]);
  await rabbit.loaded('orders', async () => undefined);
});

slow('a new worker joins, nothing runs on the other, and its rules outlast a boot', async () => {
  const lastLogin = () => inGuest(411, 'journalctl --unit ssh --grep Accepted --output cat | wc -l');
  const before = await lastLogin();
  stack.edit(({ pools }) => (pools.worker.count = 2));
  await stack.up();
  expect(await lastLogin()).toBe(before);
  await cluster.expectNodes('eksd-prod', ['cp-01', 'worker-01', 'worker-02']);
  await cluster.deployWeb();
  await cluster.spreadWeb();
  await cluster.expectPodsToTalk();

  const status = `/nodes/${(await vms()).get(412).node}/qemu/412/status`;
  for (const action of ['stop', 'start']) await proxmoxRequest('POST', `${status}/${action}`);
  const hasRules = () =>
    inGuest(412, 'iptables --table mangle --check PREROUTING --jump PROXMOX-EKSD').then(
      () => true,
      () => false,
    );
  await lab.waitUntil('the rules are back', 60, hasRules);
});

slow('rules that would lock Pulumi out are refused, and change nothing', async () => {
  setFirewall({ ssh: STRANGER });
  expect(await stack.failedUp()).toContain(`which sees it as ${lab.GATEWAY}; add that address to firewall.ssh`);
  expect(await openTo(STRANGER)).toEqual([]);
});

slow('turning it off opens the nodes, and turning it on again touches nothing else', async () => {
  setFirewall(undefined);
  await stack.up();
  expect(await openTo(STRANGER)).toEqual(Object.keys(TARGETS));
  setFirewall(RULES);
  expect((await stack.plan()).filter((step) => !/^create (Node)?Firewall /.test(step))).toEqual([]);
  await stack.destroy();
});
