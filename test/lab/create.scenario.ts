import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import * as lab from '../../lab';
import { MIRRORED_REGISTRIES } from '../../lab/stacks/overrides';
import { Cluster, etcdctl, etcdMembers } from './support/cluster';
import { inGuest, leftovers, note, proxmox, proxmoxRequest, Stack, vms } from './support/stack';

const stack = new Stack('prod');
const cluster = new Cluster('prod', '192.168.30.100');
const NODES = ['cp-01', 'cp-02', 'cp-03', 'worker-01', 'worker-02', 'worker-03'];
const WRONG_PASSWORD = 'planted-wrong-password-4711';
const { proxmoxToken, registryPassword } = lab.readSecrets();
const passwords = (password: string) =>
  JSON.stringify(Object.fromEntries(MIRRORED_REGISTRIES.map((name) => [name, password])));

beforeAll(async () => {
  await stack.reset();
  stack.edit((config) => (config.cluster.release = '1-36-7'));
  await stack.setSecret('proxmoxApiToken', proxmoxToken);
});

test("a VMID that is someone else's is refused in the preview, and that VM is left alone", async () => {
  await proxmox.createVm({ vmid: 412, node: 'pve-01' });
  const stranger = (await vms()).get(412);

  const refusal = await stack.refusal((config) => (config.proxmox.imageDatastore = 'local-lvm'));
  expect(refusal).toMatch(/error: ProxmoxTemplate "template" has a problem:\s+- proxmox.imageDatastore: .*pvesm set/);
  expect(refusal).toMatch(/firstVmId: VMID 412 belongs to VM "stranger" on pve-01/);
  await proxmox.clearRequests();
  expect(await stack.failedUp()).not.toMatch(/^\s+at .*\.ts:\d+|error serializing/m);
  expect((await proxmox.requests()).filter(({ method }) => method !== 'GET')).toEqual([]);
  await stack.destroy();

  expect([...(await vms()).values()]).toEqual([stranger]);
  await proxmoxRequest('DELETE', '/nodes/pve-01/qemu/412');
});

test('a clone that fails half way stops the run', async () => {
  await stack.setSecret('registryPasswords', passwords(WRONG_PASSWORD));
  await proxmox.failNext({ method: 'PUT', path: '/qemu/401/config$', times: 10, status: 400 });
  expect(await stack.failedUp()).toMatch(/injected fault/);
  expect((await vms()).get(401).config.ipconfig0).toBeUndefined();
  await proxmox.clearFaults();
});

test('the next run clones it anew, and its own failure names the node, the step and the cause', async () => {
  const output = await stack.failedUp();
  expect(output).toMatch(/eksd-prod-cp-0\d: step "prepare" failed while trying to pull the control plane's images/);
  expect(output).toMatch(/401 Unauthorized/);
  expect((await vms()).get(401).config.ipconfig0).toContain('192.168.30.101/24');
});

test('the next run carries on to six Ready nodes and three etcd members', async () => {
  await stack.setSecret('registryPasswords', passwords(registryPassword));
  await stack.up();
  await cluster.expectNodes('eksd-prod', NODES);
  expect(await etcdMembers(401)).toEqual(['eksd-prod-cp-01', 'eksd-prod-cp-02', 'eksd-prod-cp-03']);
});

test('each node is labelled with its host, region and role, as the outputs say', async () => {
  const [nodes, outputs, machines] = await Promise.all([cluster.nodes(), stack.outputs(), vms()]);
  expect(outputs.apiEndpoint).toBe('https://192.168.30.100:6443');
  expect(outputs.nodes.map(({ zone }) => zone)).toEqual(['pve-01', 'pve-02', 'pve-03', 'pve-01', 'pve-02', 'pve-03']);
  for (const { name, vmId, role, address } of outputs.nodes) {
    expect(nodes[name].metadata.labels).toMatchObject({
      'topology.kubernetes.io/zone': machines.get(vmId).node,
      'topology.kubernetes.io/region': 'eksd-prod',
      [`node-role.kubernetes.io/${role}`]: '',
    });
    expect(parse(outputs.ansibleInventory).all.hosts[name].ansible_host).toBe(address);
  }
});

test('pods on different nodes reach each other by Service name', async () => {
  await cluster.deployWeb();
  await cluster.expectPodsToTalk();
});

test("the nodes run the default containerd, and every system pod the release's images", async () => {
  for (const { status } of Object.values(await cluster.nodes()))
    expect(status.nodeInfo.containerRuntimeVersion).toBe('containerd://2.3.4');
  const images = (await cluster.get('pods --namespace kube-system')).items.map(({ spec }) => spec.containers[0].image);
  expect(images.length).toBeGreaterThanOrEqual(20);
  for (const image of images) expect(image).toMatch(/^public\.ecr\.aws\/eks-distro\/.+-eks-1-36-7$/);
});

test('Secrets are encrypted in etcd, and no join token outlives its join', async () => {
  await cluster.kubectl('create secret generic planted --from-literal key=plain-to-see');
  const stored = await etcdctl(402, 'get /registry/secrets/default/planted');
  expect(stored).toContain('k8s:enc:secretbox:v1:key1');
  expect(stored).not.toContain('plain-to-see');
  await lab.waitUntil('no bootstrap token is left', 120, async () => {
    return (
      (await cluster.get('secrets --namespace kube-system --field-selector type=bootstrap.kubernetes.io/token')).items
        .length === 0
    );
  });
});

test('a second run changes nothing, and nor does one with a refresh', async () => {
  await proxmox.clearRequests();
  await stack.must('up', '--yes', '--skip-preview', '--expect-no-changes');
  await stack.must('up', '--yes', '--skip-preview', '--refresh', '--expect-no-changes');
  await stack.must('preview', '--expect-no-changes');
  expect((await proxmox.requests()).filter(({ method }) => method !== 'GET')).toEqual([]);
});

test('no secret is in the output of any run, or in plain state', async () => {
  const [plain, open] = [await stack.export(), await stack.export('--show-secrets')];
  const encryptionKey = await inGuest(401, "sed -n 's/.*secret: //p' /etc/kubernetes/pki/encryption.yaml");
  const caKey = await inGuest(401, 'sed -n 2p /etc/kubernetes/pki/ca.key');
  const { kubeconfig, sshPrivateKey } = await stack.outputs();
  const secrets = [
    proxmoxToken.split('=')[1],
    registryPassword,
    encryptionKey,
    caKey,
    sshPrivateKey.split('\n')[3],
    parse(kubeconfig).users[0].user['client-key-data'],
    /tlsBootstrapToken: \w+\.(\w+)/.exec(open)[1],
  ];
  for (const secret of secrets) {
    expect(open).toContain(secret);
    expect(plain).not.toContain(secret);
    expect(stack.transcript).not.toContain(secret);
  }
  expect(plain + stack.transcript).not.toMatch(new RegExp(`PRIVATE KEY|${WRONG_PASSWORD}`));
});

test("every step after the first contact pins the node's host key", async () => {
  const key = '/etc/ssh/ssh_host_ed25519_key';
  const pinned = JSON.parse(await stack.export('--show-secrets'))
    .deployment.resources.filter(({ urn }) => /::(cluster-)?worker-01-(guest|prepare|join|configure)$/.test(urn))
    .map(({ inputs }) => JSON.parse(inputs.connection.plaintext).hostKey);
  const live = await inGuest(411, `cut -d' ' -f1,2 ${key}.pub`);
  expect(pinned.map((value) => (value.plaintext ? JSON.parse(value.plaintext) : value))).toEqual([
    live,
    live,
    live,
    live,
  ]);
});

test("the API answers within 20 s after the VIP's holder loses power", async () => {
  const addresses = await Promise.all([401, 402, 403].map((vmId) => inGuest(vmId, 'ip -brief address')));
  const holders = [401, 402, 403].filter((_, i) => addresses[i].includes(cluster.vip));
  expect(holders).toHaveLength(1);

  const { apiGap } = await cluster.probed(async () => {
    await sleep(4000);
    await proxmoxRequest('POST', `/nodes/${(await vms()).get(holders[0]).node}/qemu/${holders[0]}/status/stop`);
    await sleep(25_000);
  });
  note(`The API was away for ${apiGap} s`);
  expect(apiGap).toBeLessThan(20);
});

test('destroy leaves no VM, disk or file, even with a dead node and a budget that allows no eviction', async () => {
  await cluster.budget(2);
  await stack.destroy();
  expect(await leftovers()).toEqual([]);
});
