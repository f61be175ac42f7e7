import * as lab from '../../lab';
import { Cluster } from './support/cluster';
import { clusterInRancher, rancher, setConditions, setOwners } from './support/rancher';
import { note, slow, Stack } from './support/stack';

const site = new Stack('rancher-site', 'dev');
const stack = new Stack('rancher', 'site-rabbitmq');
const cluster = new Cluster('rancher-site', '192.168.30.140');

const USER_TOKENS = { 'token-owner:planted': 'u-owner', 'token-other:planted': 'u-other' };
const STOCK = { userTokens: {}, faults: [], pageSize: 1000, namespaceFinalizers: false, makesDefaultToken: true };
const SECTION = { url: lab.RANCHER_URL, caFile: lab.paths.caFile, name: 'imported' };
const AGENT = 'deployment cattle-cluster-agent --namespace cattle-system';

const edit = (settings: object) => stack.edit((config) => Object.assign(config.rancher, settings));
const clusterId = async () => (await stack.outputs()).rancherClusterId;
const expectNoChange = () => stack.must('up', '--yes', '--skip-preview', '--refresh', '--expect-no-changes');

async function reset(target: Stack, sections = {}) {
  await target.reset();
  const clusterStack = `organization/proxmox-eksd/${site.name}`;
  target.edit((config) => Object.assign(config, { clusterStack, rancher: { ...SECTION }, ...sections }));
}

async function expectImported() {
  const id = await clusterId();
  expect(await clusterInRancher(id)).toMatchObject({ state: 'active', driver: 'imported' });
  return id;
}

/** Checks that nothing of Rancher's is left, on either side, and that namespaces work. */
async function destroy() {
  const [id, started] = [await clusterId(), Date.now()];
  await stack.destroy();
  note(`destroy took ${Math.round((Date.now() - started) / 1000)} s`);
  expect(await clusterInRancher(id)).toMatchObject({ type: 'error' });
  const kinds = 'namespaces,clusterroles,clusterrolebindings,validatingwebhookconfigurations,jobs';
  expect(await cluster.kubectl(`get ${kinds} --output name`)).not.toMatch(/cattle|proxy-(clusterrole|role)|node-local/);
  expect(await cluster.kubectl('get namespaces --output json')).not.toContain('cattle.io');
  await cluster.kubectl('create namespace probe --dry-run=server');
}

beforeAll(async () => {
  await site.reset();
  site.edit((config) => {
    config.template.vmId = 9040;
    config.pools = { cp: { ...config.pools.cp, firstAddress: '192.168.30.141', firstVmId: 641 } };
    Object.assign(config.cluster, { name: 'imported', vip: cluster.vip });
  });
  await site.must('up', '--yes', '--skip-preview');
  await setConditions({ cleanupSeconds: 2 });
});

afterAll(async () => {
  await setConditions({ ...STOCK, cleanupSeconds: 60 });
  await site.destroy();
});

test('a standard user imports through late rights, paging, 429, 503 and a lost reply, after a name was refused', async () => {
  const strangers = await Promise.all([...'abc'].map((name) => rancher('POST', '/v3/clusters', { name })));
  for (const { id } of strangers) await setOwners(id, ['u-owner']);
  await setConditions({ pageSize: 1, userTokens: USER_TOKENS });
  await reset(stack);
  await stack.setSecret('rancherToken', 'token-owner:planted');
  expect(await stack.refusal((config) => (config.rancher.name = 'C'))).toMatch(/rancher.name is "c", which .* has/);

  await setConditions({
    faults: [429, 503, undefined].map((status) => ({ method: 'POST', path: '/v3/clusters', status })),
  });
  await stack.must('up', '--yes', '--skip-preview');
  await expectImported();
  expect((await rancher('GET', '/v3/clusters')).pagination.total).toBe(4);
  for (const { id } of strangers) await rancher('DELETE', `/v3/clusters/${id}`);
});

test('Rancher rewriting its agent and rotating its tokens changes nothing, and no token shows', async () => {
  const tokens = await rancher('POST', `/lab/rotate/${await clusterId()}`);
  await lab.waitUntil(
    'Rancher has rewritten its agent twice',
    60,
    async () => (await cluster.get(AGENT)).metadata.generation > 2,
  );
  await expectNoChange();
  expect((await cluster.get(AGENT)).metadata.generation).toBe(3);
  expect(await stack.export('--show-secrets')).not.toMatch(new RegExp(tokens.join('|')));
  expect(stack.transcript + (await stack.export())).not.toMatch(new RegExp(`${tokens.join('|')}|client-key-data`));
});

test('a destroy leaves nothing, and importing again works', async () => {
  const first = await clusterId();
  await destroy();
  await stack.must('up', '--yes', '--skip-preview');
  expect(await expectImported()).not.toBe(first);
});

slow("neither a proxy's 403 nor another user's token makes a refresh or a destroy forget the cluster", async () => {
  const id = await clusterId();
  await setConditions({ faults: [{ method: 'GET', path: '/v3/', status: 403, isLasting: true }] });
  const blocked = await stack.start(['refresh', '--yes', '--skip-preview']);
  await setConditions({ faults: [], userTokens: { 'token-other:planted': 'u-other' } });
  expect(blocked.all).toMatch(/Did not refresh the import: .* other than Rancher/);

  for (const command of ['refresh', 'destroy']) {
    const env = { RANCHER_TOKEN_KEY: 'token-other:planted' };
    const { failed, all } = await stack.start([command, '--yes', '--skip-preview'], { env });
    expect(failed && all).toContain(`user u-other may not see cluster ${id}`);
  }
  await setConditions({ userTokens: USER_TOKENS });
  await stack.up('--refresh');
  expect(await expectImported()).toBe(id);
});

slow(
  "a user who lost access to the cluster can't cut its agent off, and imports again once it is deleted",
  async () => {
    const first = await clusterId();
    await setOwners(first, []);
    const { failed, all } = await stack.start(['up', '--yes', '--skip-preview', '--refresh']);
    expect(failed && all).toContain(`still registered in Rancher as ${first}`);
    expect(await clusterInRancher(first)).toMatchObject({ state: 'active' });

    await rancher('DELETE', `/v3/clusters/${first}`);
    await stack.up();
    expect(await expectImported()).not.toBe(first);
  },
);

slow('labels, description and agent environment apply in place, and a refresh finds an edit in Rancher', async () => {
  const id = await clusterId();
  edit({ description: 'Hall 2', labels: { tier: 'gold' } });
  await stack.must('config', 'set', '--secret', '--path', 'rancher.agentEnv.NO_PROXY', '.svc,planted');
  await stack.up();
  await lab.waitUntil('the agent has the variable', 60, async () =>
    JSON.stringify(await cluster.get(AGENT)).includes('.svc,planted'),
  );
  await rancher('PUT', `/v3/clusters/${id}`, { ...(await clusterInRancher(id)), description: 'by hand' });
  await stack.up('--refresh');
  expect(await clusterInRancher(id)).toMatchObject({ description: 'Hall 2', labels: { tier: 'gold' } });
  expect(stack.transcript + (await stack.export())).not.toContain('planted');
});

slow("a second stack can't take the cluster from the first, nor its destroy harm it", async () => {
  const second = new Stack('rancher-second', 'site-rabbitmq');
  await reset(second, { rancher: { ...SECTION, name: 'second' } });
  expect(await second.failedUp()).toContain('a Rancher agent that this stack did not install');
  await second.destroy();
  await expectImported();
});

slow(
  "a cluster deleted in Rancher is imported again after a refresh, and outlives Rancher's late clean-up",
  async () => {
    const first = await clusterId();
    await setConditions({ cleanupSeconds: 60 });
    await rancher('DELETE', `/v3/clusters/${first}`);
    await stack.up('--refresh');
    await setConditions({ cleanupSeconds: 2 });
    expect(await cluster.kubectl('get jobs --output name')).toBe('');
    expect(await expectImported()).not.toBe(first);
  },
);

slow('an agent that was deleted is put back after a refresh', async () => {
  const id = await clusterId();
  await cluster.kubectl(`delete ${AGENT} --cascade=foreground`);
  await stack.up('--refresh');
  expect(await expectImported()).toBe(id);
});

slow('with finalizers on namespaces and a dead agent and webhook, a destroy still ends', async () => {
  await setConditions({ namespaceFinalizers: true });
  await cluster.kubectl('wait namespace/cattle-system --for jsonpath={.metadata.finalizers[0]}');
  await cluster.kubectl('delete deployments --all --namespace cattle-system --cascade=foreground');
  await expect(cluster.kubectl('create namespace probe')).rejects.toThrow('failed calling webhook');
  await destroy();
});

slow('401: a destroy uses the renewed token, and workloads go while the agent clears their finalizers', async () => {
  const admins = lab.readSecrets().rancherToken;
  await setConditions({ apiTokens: [admins, 'token-old:planted'], makesDefaultToken: false });
  await reset(stack, { storage: {} });
  await stack.setSecret('rancherToken', 'token-old:planted');
  await stack.up();
  await cluster.kubectl('wait namespace/node-local-storage --for jsonpath={.metadata.finalizers[0]}');

  await setConditions({ apiTokens: [admins, 'ext/token-new:planted'], makesDefaultToken: true });
  const withoutVariable = (...args: string[]) =>
    stack.start([...args, '--yes', '--skip-preview'], { env: { RANCHER_TOKEN_KEY: '' } });
  expect((await withoutVariable('refresh')).all).toContain("Rancher's API token has expired");
  await stack.setSecret('rancherToken', 'ext/token-new:planted');
  const { failed, all } = await withoutVariable('destroy');
  expect(failed && all).toBe(false);
  expect(all).not.toContain('planted');
  expect(await cluster.kubectl('get namespaces --output name')).not.toMatch(/cattle|node-local/);
});

slow("a timeout shows Rancher's conditions and the agent's last words, and the next run mends it", async () => {
  await setConditions({ settings: { 'server-url': `https://${lab.GATEWAY}:8444` } });
  await reset(stack, { rancher: { ...SECTION, timeout: '20s' } });
  const output = await stack.failedUp().finally(() => setConditions({ settings: { 'server-url': lab.RANCHER_URL } }));
  expect(output).toMatch(/waited 20 s for Rancher[^]*Provisioned=Unknown[^]*last said[^]*connection refused/);
  edit({ timeout: '5m' });
  await stack.up();
  await expectImported();
});

test('the last destroy leaves nothing either', () => destroy());
