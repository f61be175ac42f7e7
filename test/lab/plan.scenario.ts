import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { exitCodeOf, makePlan, type Plan, renderMarkdown, renderText } from '../../automation/plan';
import * as lab from '../../lab';
import { Cluster } from './support/cluster';
import { deleteVmByHand, note, proxmox, proxmoxRequest, slow, Stack, vms } from './support/stack';

const stack = new Stack('plan', 'dev');
const cluster = new Cluster('plan', '192.168.30.170');
const [CP, ONE, TWO] = ['plan-cp-01', 'plan-worker-01', 'plan-worker-02'];
const NAMES = { 671: CP, 681: ONE, 682: TWO };

async function plan(...args: string[]): Promise<Plan & { exitCode: number }> {
  const log = `${lab.paths.stateDir}/${stack.name}.events`;
  const env = { PULUMI_DEBUG_COMMANDS: 'true' };
  const { failed, all } = await stack.start(['preview', '--event-log', log, ...args], { env });
  const lines = readFileSync(log, 'utf8').trim().split('\n');
  const events = lines.map((line) => JSON.parse(line));
  const made = makePlan({ stack: stack.name, events, failure: failed ? all : undefined });
  note(renderText(made).replaceAll('\n', '\n    '));
  expect(renderMarkdown(made)).not.toMatch(/PRIVATE KEY|client-key-data|@pve!/);
  // The stand-in plugins have no version.
  const warnings = made.warnings.filter((text) => !text.startsWith('resource plugin '));
  return { ...made, warnings, exitCode: exitCodeOf(made) };
}

async function hostSizes() {
  const sizes = {};
  for (const { node, config } of [...(await vms()).values()].filter(({ vmid }) => vmid in NAMES)) {
    const size = (sizes[node] ??= { cores: 0, memoryGiB: 0, diskGiB: 0 });
    size.cores += Number(config.cores);
    size.memoryGiB += Number(config.memory) / 1024;
    for (const [key, line] of Object.entries(config)) {
      if (/^scsi\d/.test(key)) size.diskGiB += Number(/size=(\d+)G/.exec(`${line}`)[1]);
    }
  }
  return sizes;
}

/** The nodes that Kubernetes shows cordoned during `work`, in order, and how many were so at once. */
async function cordonsDuring(work: Promise<unknown>) {
  let isDone = false;
  const finished = work.finally(() => (isDone = true));
  finished.catch(() => undefined);
  const columns = 'custom-columns=T:.type,N:.object.metadata.name,U:.object.spec.unschedulable';
  const cordoned = new Set<string>();
  let mostOut = 0;
  while (!isDone) {
    // Short watches, since the API goes away with a lone control plane.
    const lines = await cluster
      .kubectl(`get nodes --watch --output-watch-events --no-headers --request-timeout 10s --output ${columns}`)
      .catch((error) => sleep(500, error.stdout));
    const out = new Set<string>();
    for (const [type, name, unschedulable] of lines.split('\n').map((line) => line.split(/\s+/))) {
      if (unschedulable === 'true') cordoned.add(name);
      if (unschedulable === 'true' && type !== 'DELETED') out.add(name);
      else out.delete(name);
      mostOut = Math.max(mostOut, out.size);
    }
  }
  await finished;
  return { cordoned: [...cordoned], mostOut };
}

/** Runs `up`, and tells what Proxmox and Kubernetes saw of it. */
async function observeUp(...args: string[]) {
  const [sizesBefore, nodesBefore, { length: logged }] = [
    await hostSizes(),
    await cluster.nodes(),
    await proxmox.requests(),
  ];
  const cordons = await cordonsDuring(stack.must('up', '--yes', '--skip-preview', ...args));
  const [sizesAfter, nodesAfter, requests] = [await hostSizes(), await cluster.nodes(), await proxmox.requests()];

  const asked = (method: string, pattern: RegExp) =>
    requests.slice(logged).flatMap((request) => {
      const match = request.method === method && request.status === 200 && pattern.exec(request.path);
      return (match && NAMES[`${request.params.newid ?? match[1]}`]) || [];
    });
  const only = (nodes, others) =>
    Object.keys(nodes).filter((name) => nodes[name].metadata.uid !== others[name]?.metadata.uid);
  const version = (node) => node?.status.nodeInfo.kubeletVersion;
  const none = { cores: 0, memoryGiB: 0, diskGiB: 0 };
  return {
    ...cordons,
    cloned: asked('POST', /qemu\/(\d+)\/clone$/),
    joined: only(nodesAfter, nodesBefore),
    restarted: asked('POST', /qemu\/(\d+)\/status\/shutdown$/),
    upgraded: Object.keys(nodesBefore).filter(
      (name) => nodesAfter[name] && version(nodesBefore[name]) !== version(nodesAfter[name]),
    ),
    deleted: asked('DELETE', /qemu\/(\d+)\/?$/),
    left: only(nodesBefore, nodesAfter),
    hosts: Object.keys({ ...sizesBefore, ...sizesAfter })
      .sort()
      .map((host) => ({ host, before: sizesBefore[host] ?? none, after: sizesAfter[host] ?? none }))
      .filter(({ before, after }) => JSON.stringify(before) !== JSON.stringify(after)),
  };
}

/** The same, as the plan foretells it. */
function foretold({ stages, hosts }: Plan) {
  const nodes = stages.flatMap((stage) => stage.nodes);
  const names = (pick) => nodes.filter(pick).map(({ name }) => name);
  const made = names(({ action }) => ['add', 'rebuild'].includes(action));
  const ended = names(({ action }) => ['remove', 'rebuild'].includes(action));
  return {
    cordoned: names(({ drained }) => drained),
    mostOut: Math.max(0, ...stages.filter((stage) => stage.nodes[0].drained).map(({ atOnce }) => atOnce)),
    cloned: made,
    joined: made,
    restarted: names(({ restarted }) => restarted),
    upgraded: names(({ action }) => action === 'upgrade'),
    deleted: ended,
    left: ended,
    hosts,
  };
}

async function planThenUp(change: (config: any) => unknown) {
  stack.edit(change);
  const planned = await plan();
  const seen = await observeUp();
  expect(seen).toEqual(foretold(planned));
  return { planned, seen };
}

const verdicts = ({ quorum }: Plan) => quorum.map(({ service, verdict }) => `${service} ${verdict}`);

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

    const { planned } = await planThenUp(rebuild(home));
    expect(verdicts(planned)).toEqual(['etcd kept', 'RabbitMQ rabbitmq/rabbitmq lost']);
    expect(planned.dataLoss).toEqual([
      `${home}: root disk (20 GiB)`,
      `RabbitMQ rabbitmq/rabbitmq: every queue and message, as its only broker's volume is on ${home}`,
      `${home}: the node-local volume rabbitmq/data-rabbitmq-0`,
    ]);
    await cluster.kubectl('wait --namespace rabbitmq pod/rabbitmq-0 --for condition=Ready --timeout 300s');
    expect(await rabbitmqctl('list_vhosts')).not.toContain('doomed');

    stack.edit((config) => delete config.rabbitmq);
    expect((await plan()).dataLoss[0]).toMatch(/every queue and message, with the brokers' claims/);
    await stack.must('up', '--yes', '--skip-preview');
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
