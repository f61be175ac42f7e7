// People's logins, from `access` and from a real OIDC provider, on a cluster of one node.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import * as lab from '../../lab';
import { Cluster } from './support/cluster';
import { startOidcProvider } from './support/oidc';
import { planChecker } from './support/plan';
import { inGuest, leftovers, slow, Stack } from './support/stack';

const stack = new Stack('dev');
const cluster = new Cluster('dev', '192.168.30.50');
const CP = 301;
const { plan } = planChecker(stack, cluster, {});
const OPS = { role: 'view', namespaces: ['shop'] };
const NAME = 'system:serviceaccount:proxmox-eksd-access:ops';

const cli = (name: string, ...args: string[]) =>
  lab.exec(['proxmox-eksd', ...args, '--stack', name], { reject: false, input: '' });

let files = 0;

/** Returns a kubectl with this kubeconfig, which gives its errors as its output. */
function kubectlWith(kubeconfig: string) {
  const file = join(lab.paths.stateDir, `login-${++files}`);
  writeFileSync(file, kubeconfig);
  const options = { env: { KUBECONFIG: file }, reject: false, all: true, input: '' };
  return async (args: string) => (await lab.exec(['kubectl', ...args.split(' ')], options)).all;
}

async function logIn(user: string, name = stack.name) {
  const { stdout, stderr } = await cli(name, 'kubeconfig', '--user', user, '--ttl', '2h');
  const expires = Date.parse(/expires at (\S+)\./.exec(stderr)?.[1] ?? stderr);
  expect(Math.round((expires - Date.now()) / 600_000)).toBe(12);
  expect(stdout).not.toContain('client-key-data');
  return kubectlWith(stdout);
}

const auditLog = () => inGuest(CP, 'cat /var/log/kubernetes/audit/*.log');

let provider: Awaited<ReturnType<typeof startOidcProvider>>;
let [ops, ci]: ReturnType<typeof kubectlWith>[] = [];

afterAll(() => provider?.stop());

slow('a viewer reads and does not write, and the audit log has its name but no Secret', async () => {
  provider = await startOidcProvider();
  await stack.reset();
  stack.edit((config) => {
    const groups = { '/Developers': { role: 'edit', namespaces: ['shop'] } };
    const oidc = { issuer: provider.issuer, clientId: 'kubernetes', caFile: provider.caFile, groups };
    Object.assign(config.cluster, { audit: true, oidc });
    config.pools.worker.count = 0;
    config.access = { Ops: OPS, 'ci@example.net': { role: 'edit' } };
  });
  await stack.up();
  [ops, ci] = await Promise.all([logIn('ops'), logIn('ci@example.net')]);

  expect(await ci('create configmap prices --namespace shop')).toBe('configmap/prices created');
  expect(await ci('create secret generic card --namespace shop --from-literal pin=planted')).toContain('created');
  expect(await ci('get secret card --namespace shop --output yaml')).toContain(btoa('planted'));
  expect(await ops('get configmap prices --output name')).toBe('configmap/prices');
  for (const args of ['delete configmap prices', 'get secret card', 'get pods --namespace kube-system']) {
    expect(await ops(args)).toContain('(Forbidden)');
  }
  expect(await ci('create token ops --namespace proxmox-eksd-access')).toContain('only a cluster admin may');

  const log = await auditLog();
  const seen = log
    .split('\n')
    .map((line) => JSON.parse(line))
    .filter(({ user }) => user.username === NAME)
    .map(({ verb, objectRef, responseStatus }) => `${verb} ${objectRef?.name} ${responseStatus?.code}`);
  expect(seen).toEqual(expect.arrayContaining(['get prices 200', 'delete prices 403', 'get card 403']));
  expect(log).not.toMatch(new RegExp(`planted|${btoa('planted')}|eyJhbGci`));
});

slow("a token of the OIDC provider logs in, with its group's role", async () => {
  const kubeconfig = parse((await cli(stack.name, 'kubeconfig', '--oidc')).stdout);
  kubeconfig.users[0].user = { token: await provider.logIn(kubeconfig.users[0].user.exec.args) };
  const alice = kubectlWith(stringify(kubeconfig));
  expect(JSON.parse(await alice('auth whoami --output json')).status.userInfo).toMatchObject({
    username: 'oidc:alice',
    groups: ['oidc:/Developers', 'oidc:system:masters', 'system:authenticated'],
  });
  expect(await alice('create configmap notes --namespace shop')).toBe('configmap/notes created');
  expect(await alice('create configmap notes --namespace default')).toContain('forbidden');

  stack.edit((config) => (config.cluster.oidc.groups['/Developers'].role = 'view'));
  expect(await plan('--refresh')).toMatchObject({
    stages: [],
    other: ['Access: the group oidc:/Developers goes from edit in shop to view in shop'],
  });
});

slow('the `up` that removes an entry locks it out, also if its name or an older snapshot comes back', async () => {
  const { snapshot } = JSON.parse((await cli(stack.name, 'backup', '--json')).stdout);
  stack.edit(({ access }) => delete access.Ops);
  await stack.must('up', '--yes', '--skip-preview');
  expect(await ops('get configmap prices')).toContain('(Unauthorized)');
  expect((await cli(stack.name, 'kubeconfig', '--user', 'ops')).stderr).toContain('use one of ci@example.net');

  stack.edit(({ access }) => (access.ops = OPS));
  await stack.must('up', '--yes', '--skip-preview');
  expect(await ops('get configmap prices')).toContain('(Unauthorized)');
  expect(await (await logIn('ops'))('get configmap prices --output name')).toBe('configmap/prices');

  stack.edit((config) => (config.cluster.restore = { node: snapshot }));
  await stack.up();
  expect(await ops('get configmap prices')).toContain('(Unauthorized)');
  expect(await ci('get configmap prices --namespace shop --output name')).toBe('configmap/prices');
  const rights = await cluster.kubectl('auth can-i --list --namespace shop --as x --as-group oidc:/Developers');
  expect(rights.match(/^(configmaps|secrets) /gm)).toEqual(['configmaps ']);
});

slow("a workload stack has entries of its own, and its destroy leaves the other stack's and the data", async () => {
  const team = new Stack('team', 'site-rabbitmq');
  await team.reset();
  team.edit((config) => {
    delete config.storage;
    Object.assign(config, { clusterStack: stack.name, access: { lead: { role: 'admin', namespaces: ['team'] } } });
  });
  await team.must('up', '--yes', '--skip-preview');
  const lead = await logIn('lead', team.name);
  expect(await lead('create configmap kept')).toBe('configmap/kept created');

  await team.destroy();
  expect(await lead('get configmap kept')).toContain('(Unauthorized)');
  expect(await ci('get configmap kept --namespace team --output name')).toBe('configmap/kept');
  await stack.destroy();
  expect(await leftovers()).toEqual([]);
});
