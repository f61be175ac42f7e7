import { createHash } from 'node:crypto';
import { linkSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import execa from 'execa';
import * as lab from '../../lab';
import { etcdctl } from './support/cluster';
import { inGuest, note, proxmox, proxmoxRequest, slow, Stack, vms } from './support/stack';

const stack = new Stack('inspect', 'dev');
const [CP, WORKER, STRANGER] = [690, 695, 699];
const MIRROR = join(lab.paths.mirror, 'only-listed');
const scratch = mkdtempSync(join(tmpdir(), 'inspect-'));
const temporary = join(scratch, 'tmp');

function cli(verb: string, args: string[] = [], options: execa.Options = {}) {
  const env = { TMPDIR: temporary, ANSIBLE_HOME: join(scratch, 'ansible'), ANSIBLE_SSH_ARGS: '-C', LC_ALL: 'C.UTF-8' };
  return lab.exec(['proxmox-eksd', verb, '--stack', stack.name, ...args], {
    reject: false,
    input: '',
    ...options,
    env: { ...env, ...options.env },
  });
}

async function json(verb: string, ...args: string[]) {
  const { stdout, exitCode } = await cli(verb, ['--json', ...args]);
  return { exitCode, ...JSON.parse(stdout) };
}

/** Told not to check host keys, which the inventory overrules. */
async function ping(pattern = 'all') {
  const { stdout, stderr } = await cli('with-keys', ['--', 'ansible', pattern, '-m', 'ping', '--one-line'], {
    env: { ANSIBLE_HOST_KEY_CHECKING: 'False' },
  });
  return (stdout || stderr)
    .split('\n')
    .filter((line) => line.includes(' | '))
    .map((line) => line.match(/^\S+ \| \w+/)[0])
    .sort();
}

const power = async (vmId: number, action: string) =>
  proxmoxRequest('POST', `/nodes/${(await vms()).get(vmId).node}/qemu/${vmId}/status/${action}`);

beforeAll(async () => {
  mkdirSync(temporary);
  if ((await execa('which', ['ansible'], { reject: false })).failed) {
    await execa('bash', ['lab/runtime/install-packages.sh', 'ansible-core', 'openssh-client']);
  }
  await stack.reset();
  stack.edit(({ proxmox: site, template, pools, cluster }) => {
    site.hosts = ['pve-02'];
    template.vmId = 9080;
    Object.assign(pools.cp, { firstAddress: '192.168.30.191', firstVmId: CP });
    Object.assign(pools.worker, { firstAddress: '192.168.30.195', firstVmId: WORKER });
    Object.assign(cluster, { name: 'look', vip: '192.168.30.190' });
  });
});

afterAll(async () => {
  await stack.destroy();
  for (const folder of [MIRROR, scratch]) rmSync(folder, { recursive: true, force: true });
});

test('before the first up, doctor names a missing privilege, a wrong datastore and a taken VMID', async () => {
  await proxmox.createVm({ vmid: STRANGER, node: 'pve-01' });
  const mistakes = ({ proxmox: site, pools }) => {
    site.imageDatastore = 'local-lvm';
    pools.worker.firstVmId = STRANGER;
  };
  const { exitCode, stdout } = await stack
    .trying(mistakes, () => cli('doctor'))
    .finally(() => proxmoxRequest('DELETE', `/nodes/pve-01/qemu/${STRANGER}`));
  expect(stdout).toContain('lacks Datastore.Allocate, Datastore.AllocateTemplate on /storage/local-lvm');
  expect(stdout).toContain('pveum acl modify /storage/local-lvm --users');
  expect(stdout).toContain(`proxmox.imageDatastore: "local-lvm" doesn't take import content`);
  expect(stdout).toContain('pools.worker.firstVmId: VMID 699 belongs to VM "stranger" on pve-01');
  expect(exitCode).toBe(1);
});

slow('a mirror with only the listed files makes a cluster, which has just the listed images and plugins', async () => {
  const listed = await json('artifacts');
  expect(listed).toMatchObject({ exitCode: 0, complete: true });
  rmSync(MIRROR, { recursive: true, force: true });
  for (const { path, checksum } of listed.files) {
    mkdirSync(dirname(join(MIRROR, path)), { recursive: true });
    linkSync(join(lab.paths.mirror, path), join(MIRROR, path));
    if (checksum)
      expect(
        `sha256:${createHash('sha256')
          .update(readFileSync(join(MIRROR, path)))
          .digest('hex')}`,
      ).toBe(checksum);
  }
  stack.edit(({ mirrors }) => (mirrors.artifacts += '/only-listed'));
  await stack.must('up', '--yes', '--skip-preview');

  const pulled = await inGuest(CP, '/usr/local/bin/ctr --namespace k8s.io images list --quiet | grep -v sha256:');
  expect(pulled.split('\n').sort()).toEqual(listed.images.map(({ image }) => image).sort());
  const installed = await inGuest(CP, "sed -n 's/^Commandline:.* install //p' /var/log/apt/history.log | tail -n 1");
  expect(listed.aptPackages).toEqual(expect.arrayContaining(installed.split(' ')));
  const providers = JSON.parse(await stack.export()).deployment.resources.flatMap(({ type, inputs }) =>
    type.startsWith('pulumi:providers:') && inputs?.version ? `${type.split(':')[2]} ${inputs.version}` : [],
  );
  expect(providers.sort()).toEqual(listed.plugins.map(({ name, version }) => `${name} ${version}`).sort());
});

slow("doctor doesn't take the stack's own VMs for another's, and status finds all well", async () => {
  await inGuest(CP, 'systemctl start proxmox-eksd-snapshot');
  const [diagnosis, found] = await Promise.all([json('doctor'), json('status')]);
  expect(diagnosis).toMatchObject({ problems: [], exitCode: 0, capacity: [{ neededGiB: 0 }, { neededGiB: 0 }] });
  expect(found).toMatchObject({
    problems: [],
    exitCode: 0,
    nodes: ['look-cp-01', 'look-worker-01'].map((name) => ({
      name,
      host: 'pve-02',
      vm: 'running',
      kubernetes: 'Ready',
    })),
    etcd: [{ node: 'look-cp-01', role: 'leader' }],
    certificates: [{ holder: 'look-cp-01' }, { name: 'kubeconfig' }, { name: 'CA' }],
    snapshots: [{ file: await inGuest(CP, 'ls /var/lib/proxmox-eksd/snapshots | tail -n 1') }],
  });
  expect((Date.parse(found.certificates[0].expires) - Date.now()) / 86_400_000).toBeCloseTo(365, 0);
});

slow('Ansible reaches every node through the inventory', async () => {
  expect(await ping()).toEqual(['look-cp-01 | SUCCESS', 'look-worker-01 | SUCCESS']);
});

slow("ssh passes input, words and the command's exit code, and leaves nothing behind", async () => {
  const words = ['sh', '-c', 'hostname; cat; echo "$1"; exit 7', 'sh', "it's $HOME *"];
  expect(await cli('ssh', ['worker-01', '--', ...words], { input: 'typed\n' })).toMatchObject({
    stdout: "look-worker-01\ntyped\nit's $HOME *",
    exitCode: 7,
  });
  expect(readdirSync(temporary).filter((name) => name.startsWith('eksd-'))).toEqual([]);
});

slow('no key is in a file, and the agent ends with the command line, even a killed one', async () => {
  for (const signal of ['TERM', 'KILL']) {
    const script = `! grep -rl 'PRIVATE KEY' "\${SSH_AUTH_SOCK%/*}" && ssh-add -l && echo "$SSH_AUTH_SOCK" && kill -${signal} $PPID && exec sleep 2`;
    const { stdout } = await cli('with-keys', ['--', 'sh', '-c', script]);
    expect(stdout).toContain('ED25519');
    const env = { SSH_AUTH_SOCK: stdout.split('\n').at(-1) };
    await lab.waitUntil(
      'the agent has ended',
      15,
      async () => (await execa('ssh-add', ['-l'], { env, reject: false })).exitCode === 2,
    );
  }
});

slow('a node with another host key is refused by ssh and by Ansible', async () => {
  const key = '/etc/ssh/ssh_host_ed25519_key';
  await inGuest(WORKER, `mv ${key} ${key}.pub /root; ssh-keygen -q -t ed25519 -N '' -f ${key}; systemctl restart ssh`);
  try {
    expect(await json('ssh', 'worker-01', 'true')).toMatchObject({
      exitCode: 255,
      stderr: expect.stringContaining('Host key verification failed'),
    });
    expect(await ping()).toEqual(['look-cp-01 | SUCCESS', 'look-worker-01 | UNREACHABLE']);
  } finally {
    await inGuest(WORKER, 'mv /root/ssh_host_ed25519_key* /etc/ssh; systemctl restart ssh');
  }
});

describe('with three control planes, a broker, a bastion and a rotated key', () => {
  slow('ssh and Ansible go through the bastion, and status finds all well', async () => {
    const key = join(scratch, 'bastion');
    await execa('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
    const publicKey = readFileSync(`${key}.pub`, 'utf8').trim();
    await inGuest(
      WORKER,
      `useradd --create-home --password '*' jump; install -D /dev/stdin ~jump/.ssh/authorized_keys <<<'${publicKey}'`,
    );
    // No node may have the bastion's address, so the worker gets a second one.
    await inGuest(WORKER, "ip address add 192.168.30.199/32 dev $(ip route show default | cut -d' ' -f5)");
    await stack.setSecret('bastionPrivateKey', readFileSync(key, 'utf8'));
    const hostKey = await inGuest(WORKER, 'cat /etc/ssh/ssh_host_ed25519_key.pub');
    stack.edit((config) => {
      config.proxmox.hosts = ['pve-02', 'pve-01', 'pve-03'];
      config.pools.cp.count = 3;
      config.ssh = { rotate: 1, bastion: { host: '192.168.30.199', user: 'jump', hostKey } };
      config.rabbitmq = { replicas: 1, version: '4.2.5', cpu: '100m' };
      // `status` logs in fourteen times at once, and all four nodes share this machine's cores.
      config.cluster.rollout = { healthTimeout: '10m' };
    });
    await stack.must('up', '--yes', '--skip-preview');

    expect((await cli('ssh', ['cp-03', 'echo $SSH_CLIENT'])).stdout).toMatch(/^192\.168\.30\.195 /);
    expect(await ping('control_plane:&pool_cp')).toEqual([1, 2, 3].map((number) => `look-cp-0${number} | SUCCESS`));
    const found = await json('status');
    expect(found).toMatchObject({
      problems: [],
      brokers: [{ name: 'rabbitmq-0', node: 'look-worker-01', version: '4.2.5' }],
    });
    expect(found.nodes.map(({ host }) => host)).toEqual(['pve-01', 'pve-02', 'pve-02', 'pve-03']);
    expect(found.etcd.map(({ role }) => role).sort()).toEqual(['follower', 'follower', 'leader']);
    note((await cli('status')).stdout);
  });

  slow('status shows the rest when an API server hangs and a VM is off, and when etcd has no majority', async () => {
    await inGuest(CP, 'kill -STOP $(pidof kube-apiserver)');
    await power(CP + 1, 'stop');
    // That may have been the leader.
    await lab.waitUntil('etcd has a leader', 60, () =>
      etcdctl(CP, 'endpoint health').then(
        () => true,
        () => false,
      ),
    );
    const one = await json('status');
    const subjects = one.problems.map(({ subject }) => subject);
    expect(subjects).toEqual(
      expect.arrayContaining(['look-cp-02', 'The API server on look-cp-01', 'etcd on look-cp-02']),
    );
    expect(one.etcd.map(({ fault }) => Boolean(fault))).toEqual([false, true, false]);
    expect(one.nodes.find(({ role }) => role === 'worker').kubernetes).toBe('Ready');
    expect(one.snapshots.map(({ node }) => node)).toEqual(['look-cp-01', 'look-cp-03']);

    await power(CP + 2, 'stop');
    const started = Date.now();
    const two = await json('status');
    note(`status took ${Math.round((Date.now() - started) / 1000)} s\n${(await cli('status')).stdout}`);
    expect(two.exitCode).toBe(1);
    expect(two.nodes.map(({ vm }) => vm)).toEqual(['stopped', 'running', 'running', 'stopped']);
    expect(two.etcd).toMatchObject([1, 2, 3].map(() => ({ role: 'follower', fault: expect.any(String) })));
    expect(two.snapshots).toMatchObject([{ node: 'look-cp-01' }]);
  });
});
