import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseDocument } from 'yaml';
import * as lab from '../../lab';
import { Consumer, pack, scratchFolder } from './support/package';
import { clusterInRancher, setConditions } from './support/rancher';
import { S3, S3_SECRET, s3Objects, startS3 } from './support/s3';
import { slow, Stack, vms } from './support/stack';
import { POSTGRES_URL, startTeamServers, VAULT_ADDRESS } from './support/team';

const folder = scratchFolder();
const env: NodeJS.ProcessEnv = { PULUMI_BACKEND_URL: POSTGRES_URL, PROXMOX_VE_API_TOKEN: '', RANCHER_TOKEN_KEY: '' };
const team = new Consumer(join(folder, 'team'), env);
const stackFile = join(team.dir, 'Pulumi.team.yaml');
const SECRETS = {
  proxmoxApiToken: { path: '/infra/proxmox/', field: ['api_id', 'api_secret'] },
  rancherToken: { path: 'infra/rancher', field: 'token' },
};
let servers: Awaited<ReturnType<typeof startTeamServers>>;
afterAll(() => servers?.stop());

function setInVaultSection(key: string, value: unknown) {
  const document = parseDocument(readFileSync(stackFile, 'utf8'));
  document.setIn(['config', 'proxmox-eksd:vault', key], value);
  team.write('Pulumi.team.yaml', document.toString());
}

async function must(args: string, more = {}) {
  const { failed, all, stdout } = await team.cli(`${args} --stack team`, more);
  expect(failed && all).toBe(false);
  return stdout;
}

async function fillVault() {
  const { vault } = servers;
  const { proxmoxToken, rancherToken } = lab.readSecrets();
  const [id, secret] = proxmoxToken.split('=');
  await vault('kv put -mount=secret infra/proxmox -', JSON.stringify({ api_id: id, api_secret: `${secret}\n` }));
  await vault('kv put -mount=secret infra/rancher token=-', rancherToken);
  await vault('policy write infra -', 'path "secret/data/infra/*" { capabilities = ["read"] }');
  await vault('auth enable approle');
  await vault('write auth/approle/role/pulumi token_policies=infra');
  env.VAULT_SECRET_ID = await vault('write -force -field=secret_id auth/approle/role/pulumi/secret-id');
  return vault('read -field=role_id auth/approle/role/pulumi/role-id');
}

slow('a new stack previews without Vault, and with it tells every secret that it cannot read', async () => {
  [servers] = await Promise.all([startTeamServers(folder), team.install(await pack(folder))]);
  await must('init');
  const vault = { address: VAULT_ADDRESS, caFile: servers.caFile, roleId: await fillVault(), secrets: SECRETS };
  lab.resetStackFile('team', 'dev');
  new Stack('team').edit((config) => {
    config.template.vmId = 9030;
    Object.assign(config.pools.cp, { firstAddress: '192.168.30.131', firstVmId: 631 });
    Object.assign(config.pools.worker, { firstAddress: '192.168.30.135', firstVmId: 635 });
    Object.assign(config.cluster, { name: 'team', vip: '192.168.30.130' });
    Object.assign(config, { vault, rancher: { url: lab.RANCHER_URL, caFile: lab.paths.caFile } });
  });
  copyFileSync(lab.paths.stackFile('team'), stackFile);

  const withoutLogin = await team.cli('plan --stack team', { VAULT_SECRET_ID: '' });
  expect(withoutLogin).toMatchObject({ exitCode: 2, all: expect.stringContaining('Skipped reading from Vault') });
  const refused = await team.cli('plan --stack team', { VAULT_SECRET_ID: 'planted' });
  expect(refused.all).toMatch(/Vault refused the AppRole login/);
  expect(refused.all).not.toContain('planted');

  const [proxmoxApiToken, rancherToken] = [
    { path: 'infra/proxmox', field: 'token' },
    { path: 'infra/none', field: 'a' },
  ];
  setInVaultSection('secrets', { proxmoxApiToken, rancherToken, proxyPassword: { path: 'other', field: 'a' } });
  const { all } = await team.cli('plan --stack team');
  expect(all).toMatch(/proxmoxApiToken.field: is "token"; use one of api_id, api_secret/);
  expect(all).toMatch(/rancherToken.path: .* has no secret/);
  expect(all).toMatch(/proxyPassword.path: .* may not be read/);
  setInVaultSection('secrets', SECRETS);
});

slow('up works by AppRole with the state in PostgreSQL, and a second writer gets the typed error', async () => {
  const first = must('up --yes');
  await lab.waitUntil('the first writer has made a VM', 180, async () => (await vms()).has(631));
  // From another checkout, so that only the backend's lock is in the way.
  const other = new Consumer(join(folder, 'other'), env);
  await lab.exec(['cp', '--archive', '--link', team.dir, other.dir]);
  await lab.exec(['sh', '-c', 'rm -rf Pulumi.team.yaml.lock'], { cwd: other.dir });
  const script = `const { StackClient, StackLockedError } = require('proxmox-eksd/automation');
    new StackClient({ stack: 'team' }).refresh().catch((error) => console.log(error instanceof StackLockedError, error.message));`;
  expect((await other.run(['node', '--eval', script])).all).toMatch(/^true .*locked/);
  await first;

  const { rancherClusterId } = JSON.parse(await must('outputs --json'));
  expect(await clusterInRancher(rancherClusterId)).toMatchObject({ state: 'active' });
  const state = await servers.sql(
    "select convert_from(decode(data->>'data', 'base64'), 'UTF8') from pulumi_state where key like '%stacks/%team.json'",
  );
  expect(state).toContain(rancherClusterId);
  const { proxmoxToken, rancherToken } = lab.readSecrets();
  for (const secret of [proxmoxToken.split('=')[1], rancherToken, env.VAULT_SECRET_ID])
    expect(state).not.toContain(secret);
  await must('doctor');
});

slow('by token there is no change, and without Vault a stack that exists gets no preview', async () => {
  setInVaultSection('roleId', null);
  env.VAULT_TOKEN = await servers.vault('token create -policy=infra -field=token');
  await must('plan');
  const { exitCode, all } = await team.cli('plan --stack team', { VAULT_TOKEN: '' });
  expect({ exitCode, all }).toEqual({ exitCode: 1, all: expect.stringContaining("Vault's login is missing") });
});

slow("the package's example service adds a worker", async () => {
  const program = 'node_modules/proxmox-eksd/examples/add-worker-service.js';
  const service = team.run(['node', program], { STACK: 'team', TOKEN: 'open', PORT: '8130' });
  const curl = [
    'curl',
    '--silent',
    '--retry',
    '20',
    '--retry-connrefused',
    '--header',
    'Authorization: Bearer open',
  ] as const;
  const { stdout } = await lab
    .exec([...curl, '--data', '{}', 'http://127.0.0.1:8130/workers'])
    .finally(() => service.kill());
  await service;
  expect(JSON.parse(stdout).nodes.map(({ name }) => name)).toEqual(['team-cp-01', 'team-worker-01', 'team-worker-02']);
  team.write('kubeconfig', await must('kubeconfig'));
  const wait = 'wait node/team-worker-02 --for condition=Ready --kubeconfig kubeconfig';
  expect(await team.run(['kubectl', ...wait.split(' ')])).toMatchObject({ exitCode: 0 });
});

slow('the state moves to S3, and a destroy there takes the Rancher token that Vault has now', async () => {
  const stopS3 = await startS3();
  const admins = lab.readSecrets().rancherToken;
  try {
    await team.run(['pulumi', 'stack', 'export', '--stack', 'team', '--file', 'state.json']);
    const query = `endpoint=${S3.endpoint}&s3ForcePathStyle=true&region=us-east-1&request_checksum_calculation=when_required`;
    Object.assign(env, { PULUMI_BACKEND_URL: `s3://${S3.bucket}/state?${query}` });
    Object.assign(env, {
      AWS_ACCESS_KEY_ID: S3.accessKeyId,
      AWS_SECRET_ACCESS_KEY: S3_SECRET,
      AWS_EC2_METADATA_DISABLED: 'true',
    });
    await team.run(['pulumi', 'stack', 'init', 'team']);
    await team.run(['pulumi', 'stack', 'import', '--stack', 'team', '--file', 'state.json']);
    await must('plan');
    expect(await s3Objects()).toContain('state/.pulumi/stacks/proxmox-eksd/team.json');

    await servers.vault('kv put -mount=secret infra/rancher token=token-new:renewed');
    await setConditions({ apiTokens: ['token-new:renewed'] });
    await must('destroy --yes');
    expect([631, 635, 636].filter(Map.prototype.has, await vms())).toEqual([]);
  } finally {
    await Promise.all([stopS3(), setConditions({ apiTokens: [admins] })]);
  }
});
