import { generateKeyPairSync } from 'node:crypto';
import { existsSync, mkdtempSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import execa from 'execa';
import * as lab from '../../lab';
import { waitFor } from '../../lib/retry';
import { Cluster } from './support/cluster';
import { Node } from './support/node';
import { inGuest, note, slow, Stack } from './support/stack';

const stack = new Stack('bundle', 'dev');
const cluster = new Cluster('bundle', '192.168.30.50');
const [CP, WORKER] = [301, 311];
// The worker also serves as the bastion, at a second address, since no node may have the bastion's.
const BASTION = '192.168.30.69';
const CRICTL = join(lab.paths.mirror, 'github.com/kubernetes-sigs/cri-tools');
const scratch = mkdtempSync(join(tmpdir(), 'bundle-'));
const [IN_ENVIRONMENT, IN_POD, IN_SECRET] = ['environment', 'pod', 'secret'].map((place) => `Pl4nted/${place}+Zq7`);

const cli = (verb: string, ...args: string[]) =>
  lab.exec(['proxmox-eksd', verb, '--stack', stack.name, ...args], {
    reject: false,
    stdin: 'ignore',
    env: { AWS_SECRET_ACCESS_KEY: IN_ENVIRONMENT },
  });

async function bundle() {
  const [folder, started] = [mkdtempSync(join(scratch, 'one-')), Date.now()];
  const file = join(folder, 'support.tar.gz');
  expect(await cli('support-bundle', '--output', file)).toMatchObject({ exitCode: 0, stderr: '' });
  expect(statSync(file).mode & 0o777).toBe(0o600);
  const { stdout } = await execa('tar', ['--extract', '--verbose', '--file', file, '--directory', folder]);
  const read = (path: string) => [path.replace('support-bundle/', ''), readFileSync(join(folder, path), 'utf8')];
  const files: Record<string, string> = Object.fromEntries(stdout.split('\n').map(read));
  note(`${statSync(file).size} bytes in ${Math.round((Date.now() - started) / 1000)} s\n${files['SUMMARY.txt']}`);
  return files;
}

function restoreCrictl() {
  if (existsSync(`${CRICTL}.hidden`)) renameSync(`${CRICTL}.hidden`, CRICTL);
}

beforeAll(async () => {
  await stack.reset();
  stack.edit(({ proxmox, pools }) => {
    proxmox.hosts = ['pve-01', 'pve-02', 'pve-03'];
    pools.cp.count = 3;
  });
});

afterAll(async () => {
  restoreCrictl();
  await stack.destroy();
  rmSync(scratch, { recursive: true });
});

slow('a mirror without crictl makes a cluster, and a bundle can be taken while that run has the lock', async () => {
  renameSync(CRICTL, `${CRICTL}.hidden`);
  const hasBooted = () => inGuest(CP, 'ls /var/log/proxmox-eksd/prepare.log').then(Boolean, () => false);
  const [output, files] = await Promise.all([
    stack.up(),
    lab.waitUntil('cp-01 has booted', 300, hasBooted).then(bundle),
  ]);
  expect(output).toContain('the nodes get no crictl');
  expect(files['SUMMARY.txt']).toMatch(/^Likely cause:\n {2}The cluster: only partly created/);
  expect(files['nodes/eksd-dev-cp-01/steps/prepare.log']).toContain('check the machine');
});

slow('once the mirror has crictl, the nodes get it without a drain, here through a bastion', async () => {
  restoreCrictl();
  const key = join(scratch, 'bastion');
  await execa('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  await inGuest(
    WORKER,
    `ip address add ${BASTION}/32 dev $(ip route show default | cut -d' ' -f5)
    useradd --create-home --password '*' jump
    install -D /dev/stdin ~jump/.ssh/authorized_keys <<<'${readFileSync(`${key}.pub`, 'utf8').trim()}'`,
  );
  await stack.setSecret('bastionPrivateKey', readFileSync(key, 'utf8'));
  const hostKey = await inGuest(WORKER, 'cat /etc/ssh/ssh_host_ed25519_key.pub');
  stack.edit((config) => (config.ssh = { bastion: { host: BASTION, user: 'jump', hostKey } }));
  const running = () => inGuest(CP, 'cat /var/lib/proxmox-eksd/revision; pidof containerd kubelet etcd');
  const before = await running();
  await stack.up();

  expect(await running()).toBe(before);
  expect(await cluster.kubectl('get events --field-selector reason=NodeNotSchedulable --output name')).toBe('');
  expect(await cli('ssh', 'cp-01', 'sudo crictl ps')).toMatchObject({
    stdout: expect.stringContaining('etcd'),
    stderr: '',
  });
  const { stdout, exitCode } = await cli('status', '--monitor');
  expect([stdout.split(':')[0], exitCode]).toEqual(exitCode === 1 ? ['WARNING', 1] : ['OK', 0]);
});

/** Puts the stack's real secrets, and some that it doesn't know, into the logs and objects that a bundle reads. */
async function plantSecrets() {
  const { passphrase, proxmoxToken } = lab.readSecrets();
  const { sshPrivateKey, kubeconfig } = await stack.outputs();
  const stranger = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }) as string;
  const keys = [sshPrivateKey, stranger, readFileSync(join(scratch, 'bastion'), 'utf8')];
  keys.push(await inGuest(CP, 'cat /etc/kubernetes/pki/{ca,sa,etcd/ca,apiserver}.key'));
  const words = [passphrase, proxmoxToken.split('=')[1], IN_ENVIRONMENT, /client-key-data: (\S+)/.exec(kubeconfig)[1]];
  words.push(await inGuest(CP, "sed -n 's/.* secret: //p' /etc/kubernetes/pki/encryption.yaml"));
  const encoded = words.flatMap((word) => [word, encodeURIComponent(word), Buffer.from(word).toString('base64')]);
  const shaped = [await cluster.kubectl('create token default'), 'abcdef.planted123456789'];
  const text = [...keys, ...encoded, ...shaped, 'amqp://app:unkn0wnPassw0rd@mq', 'the planting is done'].join('\n');
  // The log is so long that the bundle's cut falls inside one of the many copies of a key.
  const script = `text=$(cat); systemd-cat --priority warning <<<"$text"
    for i in $(seq 80); do echo "$text"; done >>/var/log/proxmox-eksd/prepare.log`;
  await lab.execInGuest(CP, ['bash', '-euc', script], { input: text });

  const env = [
    { name: 'PLAIN', value: IN_POD },
    { name: 'MISSING', valueFrom: { secretKeyRef: { name: 'planted', key: 'missing' } } },
  ];
  const metadata = { name: 'planted', annotations: { note: IN_POD } };
  await cluster.apply(
    { apiVersion: 'v1', kind: 'Secret', metadata, stringData: { value: IN_SECRET } },
    { apiVersion: 'v1', kind: 'Pod', metadata, spec: { containers: [{ name: 'c', image: 'busybox:stable', env }] } },
  );
  const reason = '{.status.containerStatuses[0].state.waiting.reason}';
  await cluster.kubectl(`wait pod/planted --for jsonpath=${reason}=CreateContainerConfigError --timeout 90s`);
  const keyLines = keys.flatMap((key) => key.split('\n')).filter((line) => line.length > 8 && !line.startsWith('-'));
  return [...keyLines, ...encoded, ...shaped, 'unkn0wnPassw0rd', IN_POD, IN_SECRET];
}

const leaks = (files: Record<string, string>, secrets: string[]) =>
  Object.entries(files).flatMap(([path, text]) =>
    secrets.flatMap((one) => (text.includes(one) ? `${path}: ${one}` : [])),
  );

slow('with a dead node and no etcd majority, the bundle names the cause and holds no planted secret', async () => {
  const secrets = await plantSecrets();
  const whole = await bundle();
  expect(leaks(whole, secrets)).toEqual([]);
  expect(whole['SUMMARY.txt']).not.toContain('Not in this bundle');
  expect(whole['kubernetes/pods-not-running.json']).toContain('CreateContainerConfigError');
  expect(whole['kubernetes/warning-events.json']).toContain("couldn't find key missing");

  await new Node(stack, CP + 1).power('stop');
  await inGuest(CP + 2, 'cd /var/lib/etcd/member/snap; rm db; seq 100000 >db; kill -KILL $(pidof etcd)');
  await waitFor('etcd to fail at its start', 120, async () => {
    const log = await inGuest(CP + 2, 'tail --lines 60 /var/log/pods/kube-system_etcd-*/etcd/*.log');
    expect(log).toMatch(/"level":"(fatal|panic)"/);
  });
  const [files, monitor] = await Promise.all([bundle(), cli('status', '--monitor')]);
  expect(monitor).toMatchObject({ exitCode: 2, stdout: expect.stringMatching(/^CRITICAL: etcd: has lost quorum/) });

  expect(Object.keys(files)[0]).toBe('SUMMARY.txt');
  expect(files['SUMMARY.txt'].split('\n').slice(0, 4)).toEqual([
    'Likely cause:',
    expect.stringMatching(/etcd: has lost quorum.* 1 of 3/),
    expect.stringContaining('eksd-dev-cp-02: its VM is stopped'),
    expect.stringContaining('etcd on eksd-dev-cp-03'),
  ]);
  expect(files['SUMMARY.txt']).toMatch(/Not in this bundle:[^]*The logs of eksd-dev-cp-02/);
  expect(files['SUMMARY.txt']).toMatch(/nodes\/eksd-dev-cp-03\/containers\/etcd-.*failed to open database/);
  // Both commands logged in to the bastion at once, which must not make a running node look unreachable.
  expect(files['SUMMARY.txt']).not.toMatch(/cp-0[13]: .*\[ssh-failed]/);
  expect(files['proxmox/tasks-pve-02.json']).toContain('"qmstop"');
  expect(files['kubernetes/nodes.json']).toContain('eksd-dev-worker-01');
  expect(files['pulumi/runs.json']).toContain('succeeded');
  for (const log of ['journal/warnings.log', 'steps/prepare.log']) {
    expect(files[`nodes/eksd-dev-cp-01/${log}`]).toContain('the planting is done');
  }
  expect(files['nodes/eksd-dev-cp-01/steps/prepare.log']).toMatch(/^\[earlier lines are left out]/);
  expect(leaks(files, secrets)).toEqual([]);
});
