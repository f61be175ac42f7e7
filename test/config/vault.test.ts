import { checkStack } from '../../config';
import { example, problemsOf } from '../support/stack';

const entry = { path: 'infra/all', field: 'token' };

test('a secret that Vault holds counts as set, in any letter case', () => {
  const stack = { vault: { Secrets: { KubeConfig: entry } }, rabbitmq: {} };
  expect(checkStack('test', stack)).toMatchObject({
    vault: { secrets: { kubeconfig: { ...entry, field: ['token'] } } },
    rabbitmq: {},
  });
});

test('every problem of the section is told at once', () => {
  const secrets = { rancherToken: entry, vaultToken: entry, proxyPassword: { path: 'a/../b', field: [] } };
  expect(problemsOf(() => checkStack('test', { ...example(), rancherToken: true, vault: { secrets } }))).toEqual([
    expect.stringMatching(/^vault.secrets.vaultToken: is "vaultToken"; use proxmoxApiToken or /),
    expect.stringMatching(/^vault.secrets.proxyPassword.path: /),
    expect.stringMatching(/^vault.secrets.proxyPassword.field: is empty/),
    'rancherToken: is set beside vault.secrets.rancherToken; remove one of them',
  ]);
});
