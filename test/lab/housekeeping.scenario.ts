// One node's etcd is backed up and defragmented, and its operator finds out what to upgrade to.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import * as lab from '../../lab';
import { Cluster, etcdctl } from './support/cluster';
import { planChecker } from './support/plan';
import { OLD_API, policy, SERVE_OLD_API } from './support/removed-api';
import { inGuest, slow, Stack } from './support/stack';

const stack = new Stack('keep', 'dev');
const cluster = new Cluster('keep', '192.168.30.50');
const CP = 301;
const file = join(lab.paths.stateDir, "today's copy.db");

async function cli(...args: string[]) {
  const { stdout } = await lab.exec(['proxmox-eksd', ...args, '--stack', stack.name, '--json'], {
    reject: false,
  });
  return JSON.parse(stdout);
}

afterAll(() => stack.transcript && stack.destroy());

slow('a new cluster has a snapshot that holds its nodes', async () => {
  await stack.reset();
  stack.edit((config) => {
    delete config.pools.worker;
    const etcd = { extraArgs: { 'quota-backend-bytes': 32 * 2 ** 20 } };
    Object.assign(config.cluster, { release: '1-33-9', apiServer: SERVE_OLD_API, etcd });
  });
  await stack.must('up', '--yes', '--skip-preview');
  expect(await inGuest(CP, 'grep -lac /registry/minions/eksd-dev-cp-01 /var/lib/proxmox-eksd/snapshots/*')).toMatch(
    /^\S+eksd-dev-cp-01-\w+\.db$/,
  );
});

slow('status warns near the quota, and the timer gives the space back', async () => {
  const member = async () => JSON.parse(await etcdctl(CP, 'endpoint status --write-out json'))[0].Status;
  while ((await member()).dbSize < 26.5 * 2 ** 20) {
    await etcdctl(CP, `put /filler/$SRANDOM < <(head -c 800000 /dev/zero | tr '\\0' x)`);
  }
  const { warnings } = await cli('status');
  expect(warnings).toContainEqual(expect.objectContaining({ code: 'etcd-near-quota', node: 'eksd-dev-cp-01' }));

  await etcdctl(CP, 'del --prefix /filler/');
  await etcdctl(CP, `compaction --physical ${(await member()).header.revision}`);
  await lab.waitUntil('etcd counts the pages as free', 60, async () => (await member()).dbSizeInUse < 10 * 2 ** 20);
  await inGuest(CP, 'systemctl is-active proxmox-eksd-defragment.timer; systemctl start proxmox-eksd-defragment');
  expect((await member()).dbSize).toBeLessThan(10 * 2 ** 20);
  expect(await inGuest(CP, 'journalctl --unit proxmox-eksd-defragment')).toContain('Defragmented the member at');
});

slow('releases and the plan say what an upgrade takes', async () => {
  await cluster.apply(policy('old'));
  const upgrade = (config) => (config.cluster.release = '1-34-10');
  const [releases, plan] = await stack.trying(upgrade, () =>
    Promise.all([cli('releases'), planChecker(stack, cluster, {}).plan()]),
  );
  expect(releases).toMatchObject({
    present: '1-33-9',
    configured: '1-34-10',
    reachable: [{ release: '1-34-10', kubernetes: 'v1.34.3', needs: [] }],
  });
  expect(plan.warnings[0]).toMatch(new RegExp(`removes ValidatingAdmissionPolicy in ${OLD_API}[^]*old \\(by`));
});

slow('the copy of a snapshot can be restored', async () => {
  await cluster.kubectl('create secret generic earlier');
  expect(await cli('backup', '--output', file)).toMatchObject({ node: 'eksd-dev-cp-01', file });
  expect(statSync(file).mode & 0o777).toBe(0o600);
  await cluster.kubectl('create secret generic later');
  stack.edit((config) => (config.cluster.restore = { file }));
  await stack.up();
  expect(await cluster.read('get secrets --output name')).toBe('secret/earlier');
});
