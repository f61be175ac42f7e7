// Each kind of edit fails before and after its first effect. It is then undone, or else finished as its message says.
import { execFileSync } from 'node:child_process';
import { renameSync } from 'node:fs';
import * as lab from '../../lab';
import { BROKEN_CONFIG } from './support/broker';
import { Cluster, etcdctl, etcdMembers } from './support/cluster';
import { RabbitMq } from './support/rabbitmq';
import { inGuest, leftovers, note, proxmox, proxmoxRequest, slow, Stack, vms } from './support/stack';

const stack = new Stack('undo', 'prod');
const cluster = new Cluster('undo', '192.168.30.100');
const CONTROL_PLANES = ['cp-01', 'cp-02', 'cp-03'];
const CRASHING_FLAGS = { extraArgs: { 'egress-selector-config-file': '/etc/kubernetes/pki/missing.yaml' } };

const fail = (change: (config: any) => unknown) => stack.trying(change, () => stack.failedUp());
const cordoned = async () =>
  Object.values(await cluster.nodes()).flatMap(({ metadata, spec }) => (spec.unschedulable ? metadata.name : []));
const quota = (mebibytes: number) => (config) =>
  (config.cluster.etcd = { extraArgs: { 'quota-backend-bytes': mebibytes * 2 ** 20 } });
const failAt = (method: string, path: string) => proxmox.failNext({ method, path, times: 100 });

/** Applies the stack file as it now is, and checks that the cluster is whole and the next plan empty. */
async function expectRecovery() {
  await proxmox.clearFaults();
  await stack.up();
  await cluster.expectNodes('eksd-prod', [...CONTROL_PLANES, 'worker-01', 'worker-02']);
  expect(await etcdMembers(402)).toEqual(CONTROL_PLANES.map((name) => `eksd-prod-${name}`));
}

// The tests share one cluster, which the first that runs makes.
beforeEach(async () => {
  await proxmox.clearFaults();
  if (stack.transcript) return;
  await stack.reset();
  stack.edit(({ pools }) => (pools.worker.count = 2));
  stack.edit(quota(64));
  await stack.up();
  await cluster.deployWeb();
});

slow('growing a disk', async () => {
  const grow = (size: string) => (config) => (config.pools.worker.disk = size);
  expect(await stack.refusal(grow('4000GiB'))).toMatch(/disk: is 4000GiB, but "local-lvm" on pve-01 has room for/);

  await failAt('PUT', '/resize$');
  expect(await fail(grow('100GiB'))).toContain('injected fault');
  await expectRecovery();

  await failAt('PUT', '/412/resize$');
  await fail(grow('100GiB'));
  const refusal = await stack.mustFail('preview');
  expect(refusal).toMatch(/worker-01: disk scsi0 can't shrink from 100GiB to 80GiB; set it back/);
  expect(refusal).not.toMatch(/worker-02: disk/);
  stack.edit(grow('100GiB'));
  await expectRecovery();
});

slow('growing a pool', async () => {
  for (const path of ['/clone$', '/413/status/start$']) {
    await failAt('POST', path);
    expect(await fail(({ pools }) => (pools.worker.count = 3))).toContain('injected fault');
    await expectRecovery();
    expect((await vms()).has(413)).toBe(false);
  }
});

slow('resizing', async () => {
  const resize = ({ pools }) => (pools.worker.members = { 1: { cores: 6 } });
  await failAt('PUT', '/411/config$');
  await fail(resize);
  expect(await cordoned()).toEqual([]);
  await expectRecovery();

  await failAt('POST', '/411/status/start$');
  expect(await fail(resize)).toContain('VM 411 is stopped; undo or correct the edit');
  await expectRecovery();
  expect((await vms()).get(411)).toMatchObject({ running: true, config: { cores: '8' } });
});

slow('a node that an operator has cordoned counts as out', async () => {
  await cluster.kubectl('cordon eksd-prod-worker-01');
  const failure = await fail((config) => {
    config.pools.worker.members = { 2: { cores: 6 } };
    config.cluster.rollout = { healthTimeout: '5s' };
  });
  expect(failure).toContain('eksd-prod-worker-01 (cordoned) is already unavailable');
  expect(await cordoned()).toEqual(['eksd-prod-worker-01']);
  await cluster.kubectl('uncordon eksd-prod-worker-01');
  await expectRecovery();
});

slow('changing flags and registries', async () => {
  // These values pass the preview's checks, and only the programs' own parsers refuse them.
  for (const [server, name, flag, value] of [
    ['apiServer', 'kube-apiserver', 'disabled-metrics', 'a"b'],
    ['kubelet', 'kubelet', 'allowed-unsafe-sysctls', 'net.a"b'],
  ]) {
    const failure = await fail(
      ({ cluster: settings }) => (settings[server] = { ...settings[server], extraArgs: { [flag]: value } }),
    );
    expect(failure).toMatch(new RegExp(`${name} refuses its extraArgs: .*${flag}`));
  }
  expect(await fail(({ mirrors }) => (mirrors.registries['public.ecr.aws'].username = 'nobody'))).toMatch(/401/);
  expect(await cordoned()).toEqual([]);
  await expectRecovery();

  const started = Date.now();
  expect(await fail((config) => (config.cluster.apiServer = CRASHING_FLAGS))).toMatch(
    /kube-apiserver keeps exiting[^]*missing\.yaml/,
  );
  note(
    `the crashing API server was rolled back, and the run ended, after ${Math.round((Date.now() - started) / 1000)} s`,
  );
  expect(Date.now() - started).toBeLessThan(200_000);
  await expectRecovery();
});

slow('upgrading', async () => {
  const upgrade = (config) => (config.cluster.release = '1-34-10');
  const tag = execFileSync('find', [
    lab.paths.stateDir,
    '-path',
    '*/guests',
    '-prune',
    '-o',
    '-path',
    '*/kube-apiserver/_manifests/tags/*-1-34-10',
    '-print',
  ])
    .toString()
    .trim();
  renameSync(tag, `${tag}-hidden`);
  expect(await fail(upgrade).finally(() => renameSync(`${tag}-hidden`, tag))).toMatch(/kube-apiserver.*not found/);
  expect(await cordoned()).toEqual([]);
  await expectRecovery();

  // The node is drained, and fails at its snapshot with all its pods still on the former release.
  const snapshots = '/var/lib/proxmox-eksd/snapshots';
  await inGuest(401, `rm -rf ${snapshots}; touch ${snapshots}`);
  await fail(upgrade).finally(() => inGuest(401, `rm ${snapshots}`));
  expect(await cordoned()).toEqual(['eksd-prod-cp-01']);
  await expectRecovery();

  // The new etcd stays when the API server is rolled back, so the only way is forward.
  await fail((config) => upgrade(config) && (config.cluster.apiServer = CRASHING_FLAGS));
  expect(await stack.mustFail('preview')).toMatch(
    /1-34-10 to 1-34-9 is a downgrade.*correct its cause and run it again/,
  );
  stack.edit(upgrade);
  await expectRecovery();
});

describe.each([
  ['rebuilding', ({ pools }) => (pools.worker.members = { 2: { rebuild: 1 } }), 'POST', '/clone$'],
  ['retiring', ({ pools }) => (pools.worker.retired = [2]), 'DELETE', '/qemu/412$'],
])('%s', (_name, change, method, path) => {
  slow('a node', async () => {
    await cluster.spreadWeb();
    const machine = await inGuest(412, 'cat /etc/machine-id');
    await cluster.budget(2);
    expect(await fail((config) => change(config) && (config.cluster.rollout = { drainTimeout: '5s' }))).toContain(
      "can't be evicted",
    );
    await cluster.budget(1);
    await expectRecovery();
    expect(await inGuest(412, 'cat /etc/machine-id')).toBe(machine);

    await failAt(method, path);
    expect(await fail(change)).toContain('injected fault');
    expect(Object.keys(await cluster.nodes())).not.toContain('eksd-prod-worker-02');
    await expectRecovery();
  });
});

slow('restoring', async () => {
  const node = await inGuest(
    401,
    'systemctl start proxmox-eksd-snapshot; ls /var/lib/proxmox-eksd/snapshots | grep ^eksd | tail -n 1',
  );
  const restore = (config) => (config.cluster.restore = { node });
  await cluster.kubectl('create secret generic later');

  await proxmoxRequest('POST', '/nodes/pve-03/qemu/403/status/stop');
  expect(await stack.refusal(restore)).toMatch(/restore needs every control plane, and eksd-prod-cp-03 doesn't answer/);
  await fail(restore);
  expect(await cluster.read('get secrets --output name')).toBe('secret/later');
  await proxmoxRequest('POST', '/nodes/pve-03/qemu/403/status/start');
  await expectRecovery();

  // Every control plane is stopped, and then the first one can't start.
  const kubeadm = '/usr/local/bin/kubeadm';
  await inGuest(
    401,
    `mv ${kubeadm}{,.real}; printf '#!/bin/sh\\n[ "$1" != init ] && exec ${kubeadm}.real "$@"' >${kubeadm}; chmod +x ${kubeadm}`,
  );
  await fail(restore).finally(() => inGuest(401, `mv ${kubeadm}{.real,}`));
  const refusal = await stack.failedUp();
  expect(refusal).toContain(`is not finished. Set it back to {"node":"${node}"}`);

  stack.edit((config) => (config.cluster.restore = JSON.parse(/\{"node":"before-restore-.*?\}/.exec(refusal)[0])));
  await expectRecovery();
  expect(await cluster.read('get secrets --output name')).toBe('secret/later');
  stack.edit((config) => delete config.cluster.restore);
  await expectRecovery();
});

slow('etcd over its quota is mended by raising it', async () => {
  await lab.waitUntil('etcd is full', 300, async () => {
    await etcdctl(401, `put /filler/$RANDOM < <(head -c 1000000 /dev/zero | tr '\\0' x)`).catch(() => undefined);
    return (await etcdctl(401, 'alarm list')).includes('NOSPACE');
  });

  expect(await fail((config) => (config.cluster.scheduler = { extraArgs: { v: 1 } }))).toMatch(
    /etcd is over its quota.*quota-backend-bytes to \d+/,
  );
  stack.edit(quota(2048));
  await expectRecovery();
  expect(await etcdctl(401, 'alarm list')).toBe('');
  await cluster.kubectl('create configmap written-afterwards');
});

slow('rolling the brokers', async () => {
  const rabbit = new RabbitMq(stack, cluster);
  const service = { type: 'NodePort', nodePorts: { amqps: 30672 } };
  stack.edit(
    (config) =>
      (config.rabbitmq = { version: '4.2.5', replicas: 1, service, definitions: { queues: [{ name: 'orders' }] } }),
  );
  await stack.up();
  expect(await rabbit.task('redeliver', 'orders')).toBe(30);

  const [before] = await rabbit.pods();
  expect(await fail(({ rabbitmq }) => (rabbitmq.version = '4.2.99'))).toContain('no broker was restarted');
  // Without the key, the brokers keep the version that they reached, and not the default or the failed one.
  stack.edit(({ rabbitmq }) => delete rabbitmq.version);
  await expectRecovery();
  expect((await rabbit.pods()).map(({ metadata }) => metadata.uid)).toEqual([before.metadata.uid]);

  expect(await fail(({ rabbitmq }) => (rabbitmq.config = BROKEN_CONFIG))).toContain('rabbitmq-0 keeps failing');
  await expectRecovery();
  expect(await cluster.read('exec rabbitmq-0 -n rabbitmq -- rabbitmqctl version')).toBe('4.2.5');
  expect(await rabbit.task('drain', 'orders')).toBe(1);
});

slow('and the cluster goes', async () => {
  await stack.destroy();
  expect(await leftovers()).toEqual([]);
});
