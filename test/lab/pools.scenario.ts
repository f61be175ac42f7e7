import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TRY } from '../../components/machines/node-settings/steps';
import * as lab from '../../lab';
import { quote, scriptText } from '../../lib/ssh/script';
import { buildRepository } from '../support/apt-repository';
import { Cluster } from './support/cluster';
import { Node } from './support/node';
import { planChecker } from './support/plan';
import { inGuest, slow, Stack } from './support/stack';

const stack = new Stack('pools', 'dev');
const cluster = new Cluster('pools', '192.168.30.190');
const [CP, ONE, TWO] = [691, 692, 693];
const NAMES = { [CP]: 'pools-cp-01', [ONE]: 'pools-worker-01', [TWO]: 'pools-worker-02' };
const { plan, planThenUp } = planChecker(stack, cluster, NAMES);

// The guests share this machine's kernel, and only the network's sysctls are their own.
const [BACKLOG, BUFFERS] = ['net.core.somaxconn', 'net.ipv4.tcp_rmem'];
const SETTINGS = { packages: ['hello-pool'], sysctls: { [BACKLOG]: 8192, [BUFFERS]: '4096 87380 6291456' } };
const APPLIED = ['8192', '4096\t87380\t6291456', 'hello-pool', 'libhello-pool'];

const REPOSITORY = join(lab.paths.mirror, 'apt.lab.test/debian');
const INDEX = join(REPOSITORY, 'Packages');

const stateOf = async (vmId: number) => {
  const packages = "dpkg --get-selections | awk '/hello-pool.*\\tinstall/ { print $1 }'";
  return (await inGuest(vmId, `sysctl --values ${BACKLOG} ${BUFFERS}; ${packages}`)).split('\n');
};
const loginsTo = (vmId: number) => inGuest(vmId, 'journalctl --unit ssh --grep Accepted --output cat | wc -l');
const daemonsOf = (vmId: number) => inGuest(vmId, 'systemctl show --property=InvocationID containerd kubelet');
const setWorker = (settings: object) => (config) => Object.assign(config.pools.worker, settings);

let index: Buffer;
let original: string[];

slow('a cluster comes up with none of the settings', async () => {
  index = readFileSync(INDEX);
  const packages = [{ Package: 'hello-pool', Depends: 'libhello-pool' }, { Package: 'libhello-pool' }];
  appendFileSync(INDEX, buildRepository(REPOSITORY, packages));
  await stack.reset();
  stack.edit((config) => {
    config.template.vmId = 9090;
    Object.assign(config.cluster, { name: 'pools', vip: cluster.vip });
    Object.assign(config.pools.cp, { firstAddress: '192.168.30.191', firstVmId: CP });
    Object.assign(config.pools.worker, { firstAddress: '192.168.30.192', firstVmId: ONE });
  });
  await stack.must('up', '--yes', '--skip-preview');
  original = await stateOf(ONE);
});

afterAll(async () => {
  if (!index) return;
  writeFileSync(INDEX, index);
  await stack.destroy();
});

slow(
  'a sysctl and a package reach a running pool, with no drain or restart, and no other pool is touched',
  async () => {
    const before = [await loginsTo(CP), await daemonsOf(ONE)];
    const { planned, seen } = await planThenUp(setWorker(SETTINGS));
    expect(planned.other).toEqual([
      `Pool worker, on pools-worker-01: installs hello-pool; sets ${BACKLOG} to 8192; ` +
        `sets ${BUFFERS} to 4096 87380 6291456`,
    ]);
    expect(seen).toMatchObject({ cordoned: [], restarted: [] });
    expect(await stateOf(ONE)).toEqual(APPLIED);
    expect(await stateOf(CP)).toEqual(original);
    expect([await loginsTo(CP), await daemonsOf(ONE)]).toEqual(before);
    await stack.must('preview', '--refresh', '--expect-no-changes');
  },
);

slow('a new node has them before it joins, and keeps them through a boot', async () => {
  const before = await loginsTo(ONE);
  stack.edit(setWorker({ count: 2 }));
  await stack.must('up', '--yes', '--skip-preview');
  expect(await loginsTo(ONE)).toBe(before);
  await inGuest(TWO, 'test /etc/sysctl.d/zz-proxmox-eksd.conf -ot /etc/kubernetes/kubelet.conf');
  const node = new Node(stack, TWO);
  await node.power('stop');
  await node.boot(90);
  expect(await stateOf(TWO)).toEqual(APPLIED);
});

slow('a value that the kernel refuses stops at the first node, which keeps what it had', async () => {
  const before = await loginsTo(TWO);
  const output = await stack.trying(setWorker({ sysctls: { [BACKLOG]: 100, [BUFFERS]: 'large' } }), () =>
    stack.failedUp(),
  );
  expect(output).toContain(`the kernel refuses that value for ${BUFFERS}`);
  expect(await stateOf(ONE)).toEqual(APPLIED);
  expect(await loginsTo(TWO)).toBe(before);
  expect((await plan()).other).toEqual([
    'Pool worker, on pools-worker-01: undoes what a failed run left of other settings',
  ]);
});

slow('a node takes a sysctl back by itself if Pulumi never logs in again', async () => {
  const lists = Object.fromEntries(
    ['NEEDED_PACKAGES', 'NEEDED_MODULES', 'NEEDED_SYSCTLS', 'RIVAL_PACKAGES'].map((name) => [name, ['none']]),
  );
  const text = scriptText(TRY, {
    ...lists,
    MIRROR_CA: '',
    OWNER: 'test',
    WANTED: 'sysctl net.ipv4.tcp_fin_timeout 7\n',
    TRIAL_SECONDS: 8,
  });
  const timeout = 'sysctl --values net.ipv4.tcp_fin_timeout';
  expect(await inGuest(ONE, `bash -s -- node trial <<<${quote(text)}; ${timeout}`)).toBe('7');
  await lab.waitUntil('the sysctl is back', 30, async () => (await inGuest(ONE, timeout)) === '60');
});

slow('a rebuilt node gets them again, and a node that is down can be removed', async () => {
  await new Node(stack, TWO).power('stop');
  stack.edit(setWorker({ count: 1 }));
  expect(await stack.must('up', '--yes', '--skip-preview')).not.toContain('were not undone');
  stack.edit(setWorker({ rebuild: 1 }));
  expect(await stack.up()).not.toContain('were not undone');
  expect(await stateOf(ONE)).toEqual(APPLIED);
});

slow('removing the keys undoes them, and a file of the image has the last word', async () => {
  await inGuest(ONE, `echo '${BACKLOG} = 2000' >/etc/sysctl.d/50-site.conf`);
  const { planned, seen } = await planThenUp(setWorker({ packages: undefined, sysctls: undefined }));
  expect(planned.other).toEqual([
    `Pool worker, on pools-worker-01: restores ${BACKLOG} and ${BUFFERS}; ` +
      `removes hello-pool, unless needed or preinstalled`,
  ]);
  expect(seen).toMatchObject({ cordoned: [], restarted: [] });
  expect(await stateOf(ONE)).toEqual(['2000', original[1]]);
});

slow('a setting for the kubelet rolls that pool alone', async () => {
  const before = await daemonsOf(CP);
  const { seen } = await planThenUp(setWorker({ kubelet: { config: { maxPods: 200 } } }));
  expect(seen).toMatchObject({ cordoned: [NAMES[ONE]], restarted: [] });
  const nodes = await cluster.nodes();
  expect([CP, ONE].map((vmId) => nodes[NAMES[vmId]].status.capacity.pods)).toEqual(['110', '200']);
  expect(await daemonsOf(CP)).toBe(before);
  await stack.must('preview', '--expect-no-changes');
});
