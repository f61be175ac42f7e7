import * as lab from '../../lab';
import { Cluster, etcdMembers } from './support/cluster';
import { planChecker, verdicts } from './support/plan';
import { RabbitMq } from './support/rabbitmq';
import { note, slow, Stack } from './support/stack';

const stack = new Stack('plan-ha', 'prod');
const cluster = new Cluster(stack.name, '192.168.30.100');
const rabbit = new RabbitMq(stack, cluster);
const CONTROL_PLANES = ['ha-cp-01', 'ha-cp-02', 'ha-cp-03'];
const WORKERS = ['ha-worker-01', 'ha-worker-02', 'ha-worker-03'];
const NODES = [...CONTROL_PLANES, ...WORKERS];
const VM_NAMES = {
  ...Object.fromEntries([401, 402, 403, 411, 412, 413].map((vmId, i) => [vmId, NODES[i]])),
  414: 'ha-worker-04',
};
const BOTH_KEPT = ['etcd kept', 'RabbitMQ rabbitmq/rabbitmq kept'];
const { planThenUp } = planChecker(stack, cluster, VM_NAMES);

const cli = (...args: string[]) => lab.exec(['proxmox-eksd', ...args, '-s', stack.name], { all: true });

/** Runs the command line's `up` in a pseudo-terminal. `scriptreplay` plays the two files that this leaves. */
async function upAtTerminal(recording: string) {
  const files = `${lab.paths.stateDir}/${recording}`;
  const command = `stty cols 110 rows 40; env -u CI TERM=xterm proxmox-eksd up --yes -s ${stack.name}`;
  const logs = ['--log-out', `${files}.terminal`, '--log-timing', `${files}.timing`];
  return (await lab.exec(['script', '--quiet', '--return', ...logs, '--command', command])).stdout;
}

const brokerIds = async () => (await rabbit.pods()).map(({ metadata }) => metadata.uid);
const brokerOn = async (node: string) =>
  (await rabbit.pods()).find(({ spec }) => spec.nodeName === node).metadata.name as string;

/** The queues are declared in the definitions, so only a vhost that was added later shows that the data has survived. */
async function expectDataAndQuorum() {
  await rabbit.expectOneCluster();
  expect(await rabbit.ctl('list_vhosts')).toContainEqual({ name: 'precious' });
  expect(await etcdMembers(401)).toEqual(CONTROL_PLANES);
}

afterAll(() => stack.destroy());

describe('with three control planes and three brokers, the plan agrees with what `up` then does', () => {
  slow('for the creation, which a terminal shows live', async () => {
    await stack.reset({ workloads: true });
    stack.edit((config) => {
      delete config.rancher;
      Object.assign(config.cluster, { name: 'ha', release: '1-33-9' });
    });
    const screen = await upAtTerminal('creation');
    expect(screen).toContain('6 nodes added');
    expect(screen).toMatch(/cp-02: joining the cluster \(node 2 of 6\)/);
    expect(screen).toMatch(/\d+ of \d+ steps done/);
    expect(screen).not.toMatch(/Dial \d+|pulumi-nodejs/);
    await cluster.kubectl('exec rabbitmq-0 -n rabbitmq -- rabbitmqctl add_vhost precious');
    await expectDataAndQuorum();
  });

  slow('for a move between a checkout and the package', async () => {
    const inPackage = (await stack.export())
      .replaceAll('load(\\"tsx/cjs\\");', '')
      .replaceAll('./components/providers', 'proxmox-eksd/providers');
    expect(inPackage).toContain('proxmox-eksd/providers');
    await lab.pulumi(['stack', 'import', '--stack', stack.name], { input: inPackage });
    const brokers = await brokerIds();
    const { planned } = await planThenUp(() => undefined);
    expect(planned).toMatchObject({ stages: [], quorum: [], dataLoss: [], other: [expect.stringMatching(/location/)] });
    expect(new Set(planned.resources.map(({ operation }) => operation))).toEqual(new Set(['update']));
    expect(await brokerIds()).toEqual(brokers);
    expect(await stack.export()).not.toContain('proxmox-eksd/providers');
  });

  slow('for a resize, which a log shows line by line', async () => {
    let log = '';
    const { planned, seen } = await planThenUp(
      ({ pools }) => (pools.cp.memory = pools.worker.memory = '5GiB'),
      async () => (log = (await cli('up', '--yes')).all),
    );
    note(log.replaceAll('\n', '\n    '));
    expect(seen).toMatchObject({ cordoned: NODES, restarted: NODES, upgraded: [], mostOut: 1 });
    expect(planned).toMatchObject({ exitCode: 2, dataLoss: [], other: [] });
    expect(verdicts(planned)).toEqual(BOTH_KEPT);
    expect(log.match(/\S+: draining \(.*\)/g)).toEqual(
      NODES.map((name, i) => `${name.slice('ha-'.length)}: draining (node ${i + 1} of 6)`),
    );
    await expectDataAndQuorum();
  });

  slow('for an upgrade', async () => {
    const { planned, seen } = await planThenUp(
      (config) => (config.cluster.release = lab.DEFAULT_RELEASE),
      () => upAtTerminal('upgrade'),
    );
    expect(seen).toMatchObject({ cordoned: NODES, upgraded: NODES, restarted: [], mostOut: 1, hosts: [] });
    expect(planned).toMatchObject({ exitCode: 2, dataLoss: [], other: [] });
    expect(verdicts(planned)).toEqual(BOTH_KEPT);
    await expectDataAndQuorum();
  });

  slow("for a rebuild of a control plane and of a broker's worker", async () => {
    const broker = await brokerOn('ha-worker-01');
    const { planned, seen } = await planThenUp(({ pools }) => {
      pools.cp.members = { 2: { rebuild: 1 } };
      pools.worker.members = { 1: { rebuild: 1 } };
    });
    const rebuilt = ['ha-cp-02', 'ha-worker-01'];
    expect(seen).toMatchObject({ cordoned: rebuilt, deleted: rebuilt, joined: rebuilt, mostOut: 1 });
    expect(planned).toMatchObject({ exitCode: 3, other: [] });
    expect(verdicts(planned)).toEqual(BOTH_KEPT);
    expect(planned.dataLoss).toContain(`ha-worker-01: the node-local volume rabbitmq/data-${broker}`);
    expect(planned.dataLoss.join()).toContain('quorum queues have copies on the others');
    await expectDataAndQuorum();
  });

  slow('for a restore', async () => {
    await cluster.kubectl('create configmap earlier');
    const { snapshot } = JSON.parse((await cli('backup', '--json')).stdout);
    await cluster.kubectl('create configmap later');
    const { planned, seen } = await planThenUp((config) => (config.cluster.restore = { node: snapshot }));
    expect(seen).toMatchObject({ cordoned: [], deleted: [], restarted: [], joined: CONTROL_PLANES.slice(1) });
    expect(planned).toMatchObject({ exitCode: 3, other: [], dataLoss: [expect.stringContaining(snapshot)] });
    expect(verdicts(planned)).toEqual(['etcd lost']);
    expect(await cluster.read('get configmaps earlier later --ignore-not-found --output name')).toBe(
      'configmap/earlier',
    );
    await expectDataAndQuorum();

    const afterwards = await planThenUp((config) => delete config.cluster.restore);
    expect(afterwards.planned).toMatchObject({ stages: [], quorum: [], dataLoss: [] });
  });

  slow("for the retirement of a broker's worker", async () => {
    const broker = await brokerOn('ha-worker-03');
    const { planned, seen } = await planThenUp(({ pools: { worker } }) =>
      Object.assign(worker, { count: 4, retired: [3], members: { ...worker.members, 4: { host: 'pve-03' } } }),
    );
    expect(seen.joined).toEqual(['ha-worker-04']);
    expect(seen).toMatchObject({ cordoned: ['ha-worker-03'], left: ['ha-worker-03'], deleted: ['ha-worker-03'] });
    expect(planned).toMatchObject({ exitCode: 3, other: [] });
    expect(verdicts(planned)).toEqual(BOTH_KEPT);
    expect(planned.quorum[1].reason).toContain(`2 of 3 brokers stay up; rabbitmq/${broker} can't start`);
    const running = (await rabbit.pods()).filter(({ status }) => status.phase === 'Running');
    expect(running.map(({ metadata }) => metadata.name)).toEqual(
      ['rabbitmq-0', 'rabbitmq-1', 'rabbitmq-2'].filter((name) => name !== broker),
    );

    await planThenUp(() => undefined);
    expect(await brokerOn('ha-worker-04')).toBe(broker);
    await expectDataAndQuorum();
  });
});
