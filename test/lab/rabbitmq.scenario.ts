import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import * as lab from '../../lab';
import { entriesIn } from '../support/refusal';
import { BROKEN_CONFIG } from './support/broker';
import { Cluster } from './support/cluster';
import { killUpWhen } from './support/killed-run';
import { RabbitMq } from './support/rabbitmq';
import { inGuest, leftovers, note, proxmox, slow, Stack, vms } from './support/stack';

const site = new Stack('site');
const stack = new Stack('site-rabbitmq');
const cluster = new Cluster('site', '192.168.30.150');
const rabbit = new RabbitMq(stack, cluster);

const { REFERENCE_DATA, ALL_SCENARIOS } = process.env;
const slowWithData = REFERENCE_DATA ? slow : test.skip;
const ORDERS = (members: number) => [`orders quorum ${members}`, `orders.failed quorum ${members}`];
const PASSWORD = 'p@ss/w#rd $(planted) "4711" é';

const edit = (change: (rabbitmq: any) => unknown) => stack.edit(({ rabbitmq }) => void change(rabbitmq));
const podIds = async () => (await rabbit.pods()).map(({ metadata }) => metadata.uid);
const memberOf = (nodeName: string) => Number(nodeName.slice(-2));

const containerIds = async () => (await rabbit.pods()).map(({ status }) => status.containerStatuses[0].containerID);
const users = async () => (await rabbit.ctl('list_users')).map(({ user }) => user).sort();
const apply = () => stack.must('up', '--yes', '--skip-preview');

/** The example's definitions, with more entries. */
function define(more: object) {
  const definitions = JSON.parse(readFileSync('rabbitmq-definitions.json', 'utf8'));
  for (const [section, entries] of Object.entries(more)) (definitions[section] ??= []).push(...entries);
  edit((rabbitmq) => (rabbitmq.definitions = definitions));
}

/** The login in the Secret of the app `orders`, as `task` takes it. */
async function appLogin() {
  const { data } = await cluster.get('secret rabbitmq-orders --namespace shop');
  const { username, password, pathname } = new URL(atob(data.url));
  return { username, password, pathname };
}

/** Checks that it takes under two minutes, and what it leaves. */
async function destroy(expected: string[] = []) {
  const started = Date.now();
  await stack.destroy();
  note(`destroy took ${Math.round((Date.now() - started) / 1000)} s`);
  expect(Date.now() - started).toBeLessThan(120_000);
  const left = await cluster.kubectl('get pvc,pv,storageclasses,namespaces --all-namespaces --output name');
  const ours = left.split('\n').filter((name) => !/^namespace\/(default|kube-.*)$/.test(name));
  expect(ours.map((name) => name.replace(/\/pvc-.*/, ''))).toEqual(expected);
}

describe('a workload stack, joined to its cluster by a StackReference', () => {
  test("refuses a stranger's StorageClass, and after a killed run makes three brokers in three zones", async () => {
    await site.reset();
    if (ALL_SCENARIOS) site.edit((config) => (config.cluster.release = '1-33-9'));
    await site.up();
    await stack.reset({ workloads: true });
    if (ALL_SCENARIOS) edit((rabbitmq) => (rabbitmq.version = '4.1.3'));
    const metadata = { name: 'node-local' };
    await cluster.apply({
      apiVersion: 'storage.k8s.io/v1',
      kind: 'StorageClass',
      metadata,
      provisioner: 'example.net/disks',
    });
    expect(await stack.mustFail('preview')).toMatch(/StorageClass node-local exists already/);
    await cluster.kubectl('delete storageclass node-local');

    // Killed while it waits for an image that never comes, so the next run takes over a Deployment that differs.
    const hasProvisioner = () =>
      cluster.kubectl('get deployment provisioner --namespace node-local-storage').then(Boolean);
    await stack.trying(
      (config) => (config.storage = { local: { image: 'docker.io/library/busybox:missing' } }),
      () => killUpWhen(stack, 'the provisioner is created', hasProvisioner),
    );
    await stack.up();

    await rabbit.expectOneCluster();
    expect(await rabbit.queues()).toEqual(ORDERS(3));
    await rabbit.loaded('orders', async () => undefined);
    expect(new Set((await rabbit.pods()).map(({ spec }) => spec.nodeName)).size).toBe(3);
    expect((await rabbit.ctl('list_users')).map(({ user }) => user)).toEqual(['admin']);
    expect(await cluster.kubectl('exec rabbitmq-0 -n rabbitmq -- id -u')).toBe('999');
    const { password } = new URL((await stack.outputs()).amqpUrl);
    expect(stack.transcript + (await stack.export())).not.toMatch(new RegExp(`${password}|client-key-data`));
  });

  test('a queue and an app come under load, and go again, with no broker restarted and no message lost', async () => {
    const before = await containerIds();
    define({ queues: [{ name: 'invoices' }], users: [{ name: 'clerk', password: 'planted' }] });
    edit((rabbitmq) => (rabbitmq.apps = { orders: { namespace: 'shop', vhost: 'shop' } }));
    await rabbit.loaded('orders', apply);
    expect(await rabbit.queues()).toEqual(['invoices quorum 3', ...ORDERS(3)]);
    const first = await appLogin();
    expect((await stack.outputs()).rabbitmqApps.orders.password).toBe(first.password);
    await Promise.all([rabbit.task('redeliver', 'own', first), rabbit.task('redeliver', 'invoices')]);

    define({});
    edit(({ apps }) => (apps.orders.rotate = 1));
    const refusal = await stack.failedUp();
    expect(refusal).toContain('queue "invoices" would be deleted, with its 1 message');
    stack.edit((config) => (config.allowDataLoss = entriesIn(refusal)));
    await apply();
    expect([await rabbit.queues(), await users()]).toEqual([ORDERS(3), ['admin', 'orders']]);
    const second = await appLogin();
    await expect(rabbit.task('drain', 'own', first)).rejects.toThrow(/ACCESS.REFUSED/);
    expect(await rabbit.task('redeliver', 'own', second)).toBe(30);

    edit((rabbitmq) => delete rabbitmq.apps);
    await stack.up();
    await expect(rabbit.task('drain', 'own', second)).rejects.toThrow(/ACCESS.REFUSED/);
    expect(await rabbit.queues('shop')).toEqual(['own quorum 3']);
    expect(await cluster.kubectl('get namespaces --output name')).not.toContain('shop');
    expect(await containerIds()).toEqual(before);
    const secrets = new RegExp(`planted|password_hash|${first.password}|${second.password}`);
    expect(stack.transcript + (await stack.export())).not.toMatch(secrets);
  });

  slow('a broker that restarts, in its pod or in a new one, brings back nothing that was removed', async () => {
    const gone = { queues: [{ name: 'gone' }], users: [{ name: 'clerk', password: 'planted' }] };
    define(gone);
    await apply();
    await cluster.kubectl('delete pod rabbitmq-2 --namespace rabbitmq');
    await rabbit.expectOneCluster();
    define({});
    await apply();

    const before = await containerIds();
    await cluster.kubectl('exec rabbitmq-2 -n rabbitmq -- rabbitmqctl stop').catch(() => undefined);
    await lab.waitUntil('the container restarts', 120, async () => (await containerIds())[2] !== before[2]);
    await rabbit.expectOneCluster();
    await cluster.kubectl('delete pod rabbitmq-1 --namespace rabbitmq');
    await rabbit.expectOneCluster();
    expect([await rabbit.queues(), await users()]).toEqual([ORDERS(3), ['admin']]);
    await stack.must('preview', '--refresh', '--expect-no-changes', '--diff');
  });

  slow('4.1 → 4.2 rolls under load, and leaves every feature flag on', async () => {
    edit((rabbitmq) => (rabbitmq.version = '4.2.5'));
    await rabbit.loaded('orders', () => stack.up());
    expect(await cluster.kubectl('exec rabbitmq-1 -n rabbitmq -- rabbitmqctl version')).toBe('4.2.5');
    const flags = await rabbit.ctl('list_feature_flags name state stability');
    expect(flags.filter(({ state, stability }) => state !== 'enabled' && stability !== 'experimental')).toEqual([]);
  });

  slow("no confirmed message is lost when the leader's host loses power, and then one is cut off", async () => {
    const leadersHost = async () =>
      (await cluster.nodes())[await rabbit.leadersNode('orders')].metadata.labels['topology.kubernetes.io/zone'];
    const nft = (input: string) => lab.exec(['nft', '--file', '-'], { input });

    const { confirmed } = await rabbit.loaded('orders', async (confirms) => {
      const first = await leadersHost();
      await proxmox.powerOffHost(first);
      await confirms(4).finally(() => proxmox.powerOnHost(first));
      await rabbit.expectOneCluster();

      const second = await leadersHost();
      const macs = [...(await vms()).values()].flatMap(({ node, config }) =>
        node === second ? (/([0-9A-F]{2}:){5}[0-9A-F]{2}/i.exec(config.net0)?.[0] ?? []) : [],
      );
      const inside = `{ ${macs.join(', ')} }`;
      await nft(`table bridge cut {
        chain between { type filter hook forward priority 0; ether saddr ${inside} ether daddr != ${inside} drop; ether saddr != ${inside} ether daddr ${inside} drop; }
        chain from { type filter hook input priority 0; ether saddr ${inside} drop; }
        chain to { type filter hook output priority 0; ether daddr ${inside} drop; }
      }`);
      try {
        await lab.waitUntil(`Kubernetes misses ${second}`, 120, async () =>
          (
            await cluster.kubectl(`get nodes --selector topology.kubernetes.io/zone=${second}`).catch(() => '')
          ).includes('NotReady'),
        );
        await confirms(4);
      } finally {
        await nft('delete table bridge cut');
      }
      await rabbit.expectOneCluster();
      await confirms(2);
    });
    expect(confirmed).toBeGreaterThanOrEqual(10_000);
    expect(await rabbit.queues()).toEqual(ORDERS(3));
  });

  slow('nor through an upgrade of the cluster', async () => {
    const before = await podIds();
    site.edit((config) => (config.cluster.release = '1-34-9'));
    const { confirmed } = await rabbit.loaded('orders', () => site.up());
    expect(confirmed).toBeGreaterThanOrEqual(10_000);
    await rabbit.expectOneCluster();
    expect((await podIds()).filter((id) => before.includes(id))).toEqual([]);
  });

  slow('nor through a rebuild of every worker, which empties each volume in turn', async () => {
    await cluster.kubectl(
      'exec rabbitmq-0 -n rabbitmq -- rabbitmqctl eval rabbit_amqqueue:declare(rabbit_misc:r(<<"/">>,queue,<<"log">>),true,false,[{<<"x-queue-type">>,longstr,<<"stream">>}],none,<<"test">>).',
    );
    site.edit(({ pools }) => (pools.worker.rebuild = 1));
    const { confirmed } = await rabbit.loaded('orders', () => site.up().then(() => rabbit.expectOneCluster()));
    expect(confirmed).toBeGreaterThanOrEqual(10_000);
    expect(await rabbit.queues()).toEqual(['log stream 3', ...ORDERS(3)]);
    await stack.must('preview', '--refresh', '--expect-no-changes', '--diff');
  });

  slow('a broker whose worker is retired gets a new volume from the next run', async () => {
    const member = memberOf((await rabbit.pods())[1].spec.nodeName);
    site.edit(({ pools: { worker } }) =>
      Object.assign(worker, { count: worker.count + 1, retired: [worker.retired ?? [], member].flat() }),
    );
    await site.up();
    expect(await stack.plan()).toEqual(['update Claim rabbitmq-1', 'update Brokers rabbitmq']);
    expect(await stack.up()).toMatch(/The volume of rabbitmq-1 was on .*, which has left the cluster/);
    expect(await rabbit.queues()).toEqual(['log stream 3', ...ORDERS(3)]);
  });

  test('what would cost data or the majority is refused in the preview, all at once', async () => {
    const nodeSelector = { 'topology.kubernetes.io/zone': 'pve-01' };
    const refusal = await stack.refusal(({ rabbitmq }) =>
      Object.assign(rabbitmq, { version: '4.4.0', name: 'other', nodeSelector }),
    );
    expect(await stack.refusal(({ rabbitmq }) => (rabbitmq.replicas = 1))).toMatch(
      /replicas can't go down from 3 to 1/,
    );
    for (const reason of [
      /3 brokers need 3 zones .* only in pve-01;/,
      /4\.2\.5 to 4\.4\.0 is too far/,
      /name can't change/,
    ]) {
      expect(refusal).toMatch(reason);
    }
  });

  slow('a larger volume restarts nothing, and a smaller one is refused', async () => {
    const before = await podIds();
    edit((rabbitmq) => (rabbitmq.volume = '20GiB'));
    expect((await stack.plan()).filter((step) => !/^update (Claim|Brokers)/.test(step))).toEqual([]);
    await stack.up();
    const { items } = await cluster.get('pvc --namespace rabbitmq');
    expect(items.map(({ spec }) => spec.resources.requests.storage)).toEqual(['20Gi', '20Gi', '20Gi']);
    expect(await podIds()).toEqual(before);
    expect(await stack.refusal(({ rabbitmq }) => (rabbitmq.volume = '15GiB'))).toMatch(
      /can't shrink from 20GiB to 15GiB/,
    );
  });

  slow('a setting that RabbitMQ refuses can be undone, and leaves the brokers the files that they mount', async () => {
    const failure = await stack.trying(
      ({ rabbitmq }) => Object.assign(rabbitmq, { config: BROKEN_CONFIG, definitions: undefined }),
      () => stack.failedUp(),
    );
    expect(failure).toMatch(/rabbitmq-2 keeps failing/);
    await stack.up();

    await rabbit.expectOneCluster();
    const files = await cluster.get(
      'configmaps,secrets --namespace rabbitmq --selector app.kubernetes.io/name=rabbitmq',
    );
    for (const { spec } of await rabbit.pods()) {
      const mounted = spec.volumes.flatMap(({ configMap, secret }) => configMap?.name ?? secret?.secretName ?? []);
      expect(files.items.map(({ metadata }) => metadata.name)).toEqual(mounted);
    }
  });

  slow('a setting that RabbitMQ refuses stops at the first broker; mended, and with 5 brokers, all roll', async () => {
    await rabbit.loaded('orders', async () => {
      const before = await podIds();
      edit((rabbitmq) => (rabbitmq.config = BROKEN_CONFIG));
      expect(await stack.failedUp()).toMatch(/rabbitmq-2 keeps failing[^]*dhfile/);
      expect((await podIds()).slice(0, 2)).toEqual(before.slice(0, 2));

      edit((rabbitmq) => Object.assign(rabbitmq, { replicas: 5, config: { heartbeat: 30 } }));
      await stack.up();
    });
    await rabbit.expectOneCluster(5);
    expect(await rabbit.queues()).toEqual(['log stream 5', ...ORDERS(5)]);
  });

  test('destroy leaves no claim, volume or namespace, even with a broker that hangs', async () => {
    const workers = (await site.outputs()).nodes.filter(({ role }) => role === 'worker');
    await inGuest(workers[0].vmId, 'pkill --signal STOP --exact beam.smp');
    await destroy();
    for (const { vmId } of workers)
      expect(await inGuest(vmId, 'find /var/lib/proxmox-eksd-volumes -mindepth 2')).toBe('');
  });
});

describe('up again', () => {
  const file = (name: string) => join(REFERENCE_DATA, `definitions-${name}.json`);
  const SCOUT = [
    'bybit-stream stream 3',
    'chatbot-queue quorum 3',
    'collector-queue quorum 3',
    'crypto-scout-stream stream 3',
    'dlx-queue quorum 3',
  ];
  const MIRRORED = ['1', '2', 'lazy-persistent-1', 'lazy-transient-1'].map((name) => `wr-vary-load-${name} quorum 3`);

  async function bootWith(settings: object) {
    await stack.reset({ workloads: true });
    edit((rabbitmq) => Object.assign(rabbitmq, settings));
    return stack.up();
  }

  slowWithData('boots an export of 3.7 with a mirroring policy, behind TLS', async () => {
    const service = { type: 'NodePort', nodePorts: { amqps: 30672 } };
    expect(await bootWith({ definitions: file('3.7.0-ha-mode'), tls: true, service })).toMatch(/replaced mirroring/);
    expect(await rabbit.queues()).toEqual(expect.arrayContaining(MIRRORED));
    await rabbit.loaded('wr-vary-load-1', async () => undefined);
    const { listeners } = await rabbit.ctl('status');
    expect(listeners.map(({ port }) => port).sort()).toEqual([15671, 15692, 25672, 5671]);
  });

  slowWithData('boots an export of 4.1 whose vhost says classic', async () => {
    await bootWith({ definitions: file('4.1.4-crypto-scout') });
    expect(await rabbit.queues()).toEqual(SCOUT);
  });

  slow('makes a lone broker through a kubeconfig that logs in by a helper program, as those of EKS do', async () => {
    await cluster.kubectl(
      'create clusterrolebinding helper --clusterrole cluster-admin --serviceaccount default:default',
    );
    const apiVersion = 'client.authentication.k8s.io/v1beta1';
    const answer = join(lab.paths.stateDir, 'credential.json');
    writeFileSync(
      answer,
      JSON.stringify({
        apiVersion,
        kind: 'ExecCredential',
        status: { token: await cluster.kubectl('create token default') },
      }),
    );
    const kubeconfig = parse((await site.outputs()).kubeconfig);
    kubeconfig.users[0].user = { exec: { apiVersion, command: 'cat', args: [answer] } };

    await stack.reset({ workloads: true });
    await stack.setSecret('kubeconfig', stringify(kubeconfig));
    stack.edit((config) => {
      delete config.clusterStack;
      config.rabbitmq.replicas = 1;
    });
    await stack.up();
    expect(await rabbit.queues()).toEqual(ORDERS(1));
  });

  slowWithData('boots that export as Windows saves it', async () => {
    const definitions = join(lab.paths.stateDir, 'from windows.json');
    const text = readFileSync(file('4.1.4-crypto-scout'), 'utf8').replaceAll('\n', '\r\n');
    writeFileSync(definitions, `\uFEFF// Edited\r\n${text}`, 'utf16le');
    await bootWith({ definitions });
    expect(await rabbit.queues()).toEqual(SCOUT);
  });

  slow('a new password and new definitions are applied, and keepData carries the queues over a destroy', async () => {
    await stack.setSecret('rabbitmqPassword', PASSWORD);
    edit((rabbitmq) => Object.assign(rabbitmq, { keepData: true, definitions: './rabbitmq-definitions.json' }));
    await stack.up();
    await rabbit.loaded('orders', async () => undefined);
    expect(await rabbit.queues()).toEqual(ORDERS(3));
    expect(stack.transcript + (await stack.export())).not.toContain('planted');

    const claims = [0, 1, 2].map((ordinal) => `persistentvolumeclaim/data-rabbitmq-${ordinal}`);
    await destroy([...claims, ...Array(3).fill('persistentvolume'), 'namespace/rabbitmq']);
    edit((rabbitmq) => Object.assign(rabbitmq, { keepData: false, definitions: undefined }));
    await stack.up();
    expect(await rabbit.queues()).toEqual(expect.arrayContaining(ORDERS(3)));
  });

  test('and both stacks go, the workloads first', async () => {
    await destroy();
    await site.destroy();
    expect(await leftovers()).toEqual([]);
  });
});

slow('one stack makes the cluster and the brokers, and its destroy is not held up by a dead node', async () => {
  const prod = new Stack('prod');
  await prod.reset({ workloads: true });
  prod.edit(({ pools }) => (pools.cp.count = 1));
  await prod.up();
  expect(await new RabbitMq(prod, new Cluster('prod', '192.168.30.100')).queues()).toEqual(ORDERS(3));
  await lab.execInGuest(412, ['systemctl', 'stop', 'kubelet']);
  await prod.destroy();
  expect(await leftovers()).toEqual([]);
});
