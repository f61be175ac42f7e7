import { X509Certificate } from 'node:crypto';
import { parse } from 'yaml';
import * as lab from '../../lab';
import { waitFor } from '../../lib/retry';
import { Cluster } from './support/cluster';
import { RabbitMq } from './support/rabbitmq';
import { deleteVmByHand, inGuest, note, slow, Stack, vms } from './support/stack';

const stack = new Stack('microk8s');
const cluster = new Cluster('microk8s', '192.168.30.220');
const [CP1, CP2, CP3, WORKER1] = [771, 772, 773, 781];
const DATA = '/var/snap/microk8s/current';
const BACKEND = `${DATA}/var/kubernetes/backend`;
const FILES = `-s file://${BACKEND}/cluster.yaml -c ${BACKEND}/cluster.crt -k ${BACKEND}/cluster.key`;
const LIST_MEMBERS = `timeout 20 /snap/microk8s/current/bin/dqlite ${FILES} k8s .cluster`;

/** As `last number of the address, role`. */
async function dqliteMembers(vmId: number) {
  // The client may spend its two seconds on members that have just left.
  const table = await waitFor("dqlite's members", 60, () => inGuest(vmId, LIST_MEMBERS));
  return [...table.matchAll(/\.(\d+):19001\|(\S+)/g)].map(([, host, role]) => `${host} ${role}`).sort();
}

const THREE_VOTERS = ['221 voter', '222 voter', '223 voter'];
const addons = async () => (await cluster.read('get configmaps -n kube-system -o name')).match(/(?<=addon-).*/g);
const versions = async () => Object.values(await cluster.nodes()).map(({ status }) => status.nodeInfo.kubeletVersion);

/** Runs `disrupt` while a control plane that stays writes to dqlite, and returns the longest time without a write. */
async function longestPause(vmId: number, disrupt: () => Promise<unknown>) {
  const write = 'curl -fs -m 2 -X PUT -d x http://127.0.0.1:19002/probe >/dev/null && date +%s >>/root/writes';
  const roles = `${LIST_MEMBERS} | grep -o "...:.*" | sort | xargs >>/root/roles`;
  await inGuest(
    vmId,
    `date +%s >/root/writes; systemd-run --unit probe bash -c 'while sleep 0.5; do ${write}; ${roles}; done'`,
  );
  await disrupt();
  const log = await inGuest(vmId, 'systemctl stop probe; cat /root/writes; date +%s');
  const times = log.split('\n').map(Number);
  const pause = Math.max(...times.slice(1).map((time, i) => time - times[i]));
  note(`dqlite took ${times.length - 2} writes, at most ${pause} s apart`);
  note(await inGuest(vmId, 'uniq /root/roles'));
  return pause;
}

slow('create: one control plane and a true worker, under the identity of the stack', async () => {
  await stack.reset();
  stack.edit(({ pools, cluster: settings }) => {
    pools.cp.count = pools.worker.count = 1;
    Object.assign(settings, { channel: '1.33/stable', addons: ['hostpath-storage'], extraSans: ['api.example.net'] });
    Object.assign(settings, { serviceSubnet: '10.96.0.0/16', serviceAccountIssuer: 'https://issuer.example.net' });
  });
  await stack.up();
  await cluster.expectNodes('micro', ['cp-01', 'worker-01']);

  const [nodes, outputs] = await Promise.all([cluster.nodes(), stack.outputs()]);
  expect(outputs.apiEndpoint).toBe('https://192.168.30.220:16443');
  expect(nodes['micro-worker-01'].metadata.labels).toMatchObject({
    'node.kubernetes.io/microk8s-worker': 'microk8s-worker',
    'topology.kubernetes.io/zone': 'pve-01',
    'topology.kubernetes.io/region': 'micro',
  });
  expect(await dqliteMembers(CP1)).toEqual(['221 voter']);
  const ca = Buffer.from(parse(outputs.kubeconfig).clusters[0].cluster['certificate-authority-data'], 'base64');
  const served = new X509Certificate(await inGuest(CP1, `cat ${DATA}/certs/server.crt`));
  expect(served.verify(new X509Certificate(ca).publicKey)).toBe(true);
  expect(served.subjectAltName).toMatch(/10\.96\.0\.1.*api\.example\.net/);
  const token = await cluster.kubectl('create token default');
  expect(Buffer.from(token.split('.')[1], 'base64url').toString()).toContain('"iss":"https://issuer.example.net"');

  await expect(cluster.kubectl('get secrets --as nobody')).rejects.toThrow(/forbidden/);
  await cluster.kubectl('create secret generic planted --from-literal key=planted-value');
  const stored = '/snap/microk8s/current/bin/etcdctl get /registry/secrets/default/planted';
  expect(await inGuest(CP1, stored)).toContain('k8s:enc:secretbox');
  expect(await addons()).toEqual(['dns', 'hostpath-storage']);
  expect(await inGuest(WORKER1, 'snap list microk8s')).toContain('1.33/stable classic,held');
});

slow('the preview refuses a skipped minor version, a downgrade, and another distribution', async () => {
  const refusal = (change: object) => stack.refusal((config) => Object.assign(config.cluster, change));
  expect(await refusal({ channel: '1.35/stable' })).toMatch(/skips a minor version; upgrade to channel 1.34\/stable/);
  expect(await refusal({ channel: '1.32/stable' })).toMatch(/1.33\/stable to 1.32\/stable is a downgrade/);
  const eks = { distribution: 'eks-distro', release: '1-33-9', cni: 'routed', channel: undefined, addons: undefined };
  const output = await refusal(eks);
  expect(output).toMatch(/distribution can't change from microk8s to eks-distro/);
  expect(output).not.toMatch(/^\s+at .*\.ts:\d+/m);
});

slow('add: two control planes and a worker join, no token is left, and add-ons follow the list', async () => {
  stack.edit(({ pools, cluster: settings }) => {
    [pools.cp.count, pools.worker.count] = [3, 2];
    settings.addons = ['metallb:192.168.30.240-192.168.30.245'];
  });
  await stack.up();
  await cluster.expectNodes('micro', ['cp-01', 'cp-02', 'cp-03', 'worker-01', 'worker-02']);
  expect(await dqliteMembers(CP1)).toEqual(THREE_VOTERS);
  expect(await addons()).toEqual(['dns', 'metallb']);
  expect(await inGuest(CP1, `cat ${DATA}/credentials/cluster-tokens.txt`)).toMatch(/^\s*$/);
  const logs = await Promise.all([CP1, CP2, WORKER1].map((vmId) => inGuest(vmId, 'cat /var/log/proxmox-eksd/*')));
  const everything = [...logs, stack.transcript, await stack.export('--show-secrets')].join();
  expect(everything).not.toMatch(/[0-9a-f]{32}\/[0-9a-f]{12}/);
  await cluster.deployWeb();
  await cluster.spreadWeb();
  await cluster.expectPodsToTalk();
});

slow('upgrade: every node is drained and refreshed in turn, and no write is lost', async () => {
  stack.edit((config) => (config.cluster.channel = '1.34/stable'));
  const steps = await stack.plan();
  expect(steps.filter((step) => step.startsWith('update Drain'))).toHaveLength(5);
  expect(steps.filter((step) => !step.startsWith('update'))).toEqual([]);
  note(JSON.stringify(await cluster.probed(() => stack.up())));
  expect(await versions()).toEqual(Array(5).fill('v1.34.3'));
  await cluster.expectNodes('micro', ['cp-01', 'cp-02', 'cp-03', 'worker-01', 'worker-02']);
  expect(await dqliteMembers(CP1)).toEqual(THREE_VOTERS);
});

slow('the founder, once its VM is gone, joins again and founds nothing', async () => {
  await deleteVmByHand(CP1);
  await stack.up('--refresh');
  expect(await dqliteMembers(CP1)).toEqual(THREE_VOTERS);
  expect(await inGuest(CP1, '/snap/bin/microk8s kubectl get secret planted -o jsonpath={.data.key} | base64 -d')).toBe(
    'planted-value',
  );
  await cluster.expectNodes('micro', ['cp-01', 'cp-02', 'cp-03', 'worker-01', 'worker-02']);
});

slow('remove: a worker is drained, and three control planes become one while dqlite keeps its majority', async () => {
  await cluster.spreadWeb();
  stack.edit(({ pools }) => (pools.cp.count = pools.worker.count = 1));
  expect(await longestPause(CP1, () => stack.up())).toBeLessThan(20);
  await cluster.expectNodes('micro', ['cp-01', 'worker-01']);
  expect(await dqliteMembers(CP1)).toEqual(['221 voter']);
  expect([...(await vms()).keys()].filter((vmId) => [CP2, CP3, 782].includes(vmId))).toEqual([]);
  await cluster.kubectl('rollout status deployment/web --timeout 120s');
});

slow('a flag that the API server refuses is taken back, and undoing the edit mends the run', async () => {
  const output = await stack.trying(
    (config) => (config.cluster.apiServer = { extraArgs: { 'audit-policy-file': '/etc/missing.yaml' } }),
    () => stack.failedUp(),
  );
  expect(output).toMatch(/micro-cp-01: step "configure" failed[^]*back on its earlier settings/);
  await stack.up();
  await cluster.expectNodes('micro', ['cp-01', 'worker-01']);
});

slow('the timer renews certificates that near their end, and no others', async () => {
  const serial = () => inGuest(CP1, `openssl x509 -noout -serial -in ${DATA}/certs/server.crt`);
  const renew = () => inGuest(CP1, 'systemctl start proxmox-eksd-renew-certificates');
  const before = await serial();
  await renew();
  expect(await serial()).toBe(before);
  const short = 'openssl req -x509 -days 100 -subj /CN=x -key front-proxy-client.key -out front-proxy-client.crt';
  await inGuest(CP1, `cd ${DATA}/certs; ${short}`);
  await renew();
  expect(await serial()).not.toBe(before);
  await lab.waitUntil('the API answers', 90, () => cluster.kubectl('get --raw /readyz').then(Boolean, () => false));
});

slow('destroy leaves no VM', async () => {
  await stack.destroy();
  expect([...(await vms()).keys()].filter((vmId) => vmId >= CP1 && vmId <= 782)).toEqual([]);
});

slow('without workers: a join that was cut short is done anew, and RabbitMQ runs on the cluster', async () => {
  await stack.reset();
  stack.edit(({ pools }) => delete pools.worker);
  await stack.up();
  await inGuest(CP3, 'rm /var/lib/proxmox-eksd/{joined,revision}');
  stack.edit((config) => (config.rabbitmq = { replicas: 1, version: '4.2.5' }));
  // A run that ends during a join has saved neither of these steps.
  await stack.up('--replace', '**:Join::cluster-cp-03', '--replace', '**:Node::cluster-cp-03');
  expect(await inGuest(CP3, 'cat /var/log/proxmox-eksd/join.log')).toMatch(/remove MicroK8s[^]*Successfully joined/);
  expect(await dqliteMembers(CP3)).toEqual(THREE_VOTERS);
  await new RabbitMq(stack, cluster).expectOneCluster(1);
  await stack.destroy();
});
