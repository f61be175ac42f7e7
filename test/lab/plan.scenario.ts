import * as lab from '../../lab';
import { entriesIn } from '../support/refusal';
import { Cluster } from './support/cluster';
import { planChecker, verdicts } from './support/plan';
import { deleteVmByHand, proxmox, proxmoxRequest, slow, Stack } from './support/stack';

const stack = new Stack('plan', 'dev');
const cluster = new Cluster('plan', '192.168.30.170');
const [CP, ONE, TWO] = ['plan-cp-01', 'plan-worker-01', 'plan-worker-02'];
const NAMES = { 671: CP, 681: ONE, 682: TWO };
const { plan, foretold, observeUp, planThenUp } = planChecker(stack, cluster, NAMES);

/** The same edit, with the entries of `allowDataLoss` that its refusal asks for. */
async function consented(change) {
  const allowDataLoss = entriesIn(await stack.refusal(change));
  expect(allowDataLoss).not.toEqual([]);
  return (config) => change(Object.assign(config, { allowDataLoss }));
}

beforeAll(async () => {
  await stack.reset();
  stack.edit((config) => {
    config.proxmox.hosts = ['pve-01', 'pve-02'];
    config.template.vmId = 9070;
    Object.assign(config.cluster, { name: 'plan', vip: cluster.vip, release: '1-33-9' });
    Object.assign(config.pools.cp, { firstAddress: '192.168.30.171', firstVmId: 671 });
    Object.assign(config.pools.worker, { firstAddress: '192.168.30.181', firstVmId: 681 });
  });
  await stack.must('up', '--yes', '--skip-preview');
});

afterAll(() => stack.destroy());

describe('the plan agrees with what `up` then does', () => {
  slow('for a new worker', async () => {
    const { planned, seen } = await planThenUp(({ pools }) => (pools.worker.count = 2));
    expect(seen).toMatchObject({ joined: [TWO], cordoned: [], hosts: [{ host: 'pve-02' }] });
    expect(planned).toMatchObject({ exitCode: 2, dataLoss: [], other: [], warnings: [] });
    expect(verdicts(planned)).toEqual(['etcd kept']);
  });

  slow('for more memory', async () => {
    const { planned, seen } = await planThenUp(({ pools }) => (pools.cp.memory = pools.worker.memory = '5GiB'));
    expect(seen).toMatchObject({ cordoned: [CP, ONE, TWO], restarted: [CP, ONE, TWO], mostOut: 1 });
    expect(planned).toMatchObject({ exitCode: 2, dataLoss: [], other: [], warnings: [] });
    expect(verdicts(planned)).toEqual(['etcd lost']);
  });

  slow('for an upgrade', async () => {
    const { planned, seen } = await planThenUp((config) => (config.cluster.release = lab.DEFAULT_RELEASE));
    expect(seen).toMatchObject({ cordoned: [CP, ONE, TWO], upgraded: [CP, ONE, TWO], restarted: [], hosts: [] });
    expect(planned).toMatchObject({ exitCode: 2, dataLoss: [], other: [], warnings: [] });
  });

  slow("for a rebuild of a lone broker's worker, whose messages go", async () => {
    stack.edit((config) => (config.rabbitmq = { replicas: 1, version: '4.2.5', memory: '1GiB' }));
    await stack.must('up', '--yes', '--skip-preview');
    const rabbitmqctl = (args: string) =>
      cluster.kubectl(`exec --namespace rabbitmq rabbitmq-0 -- rabbitmqctl ${args}`);
    await rabbitmqctl('add_vhost doomed');
    const home = (await cluster.get('pod --namespace rabbitmq rabbitmq-0')).spec.nodeName;
    const rebuild = (name: string) => (config) => (config.pools.worker.members = { [name.at(-1)]: { rebuild: 1 } });

    const elsewhere = await stack.trying(rebuild(home === ONE ? TWO : ONE), plan);
    expect(verdicts(elsewhere)).toEqual(['etcd kept', 'RabbitMQ rabbitmq/rabbitmq kept']);
    expect(elsewhere.dataLoss).toHaveLength(1);

    const { planned } = await planThenUp(await consented(rebuild(home)));
    expect(verdicts(planned)).toEqual(['etcd kept', 'RabbitMQ rabbitmq/rabbitmq lost']);
    expect(planned.dataLoss).toEqual([
      `${home}: root disk (20 GiB)`,
      `RabbitMQ rabbitmq/rabbitmq: every queue and message, as its only broker's volume is on ${home}`,
      `${home}: the node-local volume rabbitmq/data-rabbitmq-0`,
    ]);
    await cluster.kubectl('wait --namespace rabbitmq pod/rabbitmq-0 --for condition=Ready --timeout 300s');
    expect(await rabbitmqctl('list_vhosts')).not.toContain('doomed');

    stack.edit(await consented((config) => delete config.rabbitmq));
    expect((await plan()).dataLoss[0]).toMatch(/every queue and message, with the brokers' claims/);
    await stack.must('up', '--yes', '--skip-preview');
    stack.edit((config) => delete config.allowDataLoss);
  });

  slow('for drift, which only a refresh finds', async () => {
    expect(await plan('--refresh')).toMatchObject({ exitCode: 0, drift: [] });
    await proxmox.migrate(681, 'pve-02');
    await proxmoxRequest('PUT', '/nodes/pve-01/qemu/671/config', { onboot: 0 });
    await deleteVmByHand(682);
    const planned = await plan('--refresh');
    expect(planned).toMatchObject({ exitCode: 2, dataLoss: [] });
    expect(planned.drift).toEqual([
      `VM ${CP}: onBoot: true → false`,
      `VM ${ONE} has moved from pve-01 to pve-02`,
      `VM ${TWO} is gone`,
    ]);
    const { cloned, restarted, deleted, hosts } = await observeUp('--refresh');
    expect({ cloned, restarted, deleted, hosts }).toEqual({
      cloned: [TWO],
      restarted: [],
      deleted: [],
      hosts: planned.hosts,
    });
    expect(foretold(planned)).toMatchObject({ cloned: [TWO], cordoned: [] });
  });

  slow('for a worker that is removed', async () => {
    const { planned, seen } = await planThenUp(({ pools }) => {
      pools.worker.retired = [2];
    });
    expect(seen).toMatchObject({ cordoned: [TWO], left: [TWO], deleted: [TWO] });
    expect(planned).toMatchObject({ exitCode: 3, dataLoss: [`${TWO}: root disk (20 GiB)`], other: [] });
  });

  slow('for no change, and for one that is refused', async () => {
    expect(await plan()).toMatchObject({ exitCode: 0, resources: [], warnings: [] });
    const refused = await stack.trying(({ pools }) => (pools.worker.disk = '19GiB'), plan);
    expect(refused).toMatchObject({ exitCode: 1, errors: [expect.stringContaining("can't shrink from 20GiB")] });
  });
});
