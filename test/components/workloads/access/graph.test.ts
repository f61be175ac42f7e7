import { parse } from 'yaml';
import * as pulumi from '@pulumi/pulumi';
import * as eksd from '../../../../components';
import { checkStack } from '../../../../config';
import { stateOf } from '../../../lib/kubernetes/state';
import { ancestors, declare } from '../../../support/program';
import { example, KUBECONFIG, problemsOf } from '../../../support/stack';

const OIDC = { issuer: 'https://id.example.net/', clientId: 'kubernetes' };
const VIEW = { role: 'view' };

describe('the stack file', () => {
  function stack(access, oidc?: object) {
    const sections = example('dev');
    return checkStack('The stack', { ...sections, access, cluster: { ...sections.cluster, oidc } });
  }

  test('takes entries as people type them, and keeps the groups from the cluster', () => {
    const groups = { '/Dev Team': VIEW };
    const { parsed, clusterStage } = stack(
      { 'Alice Smith': { Role: 'Cluster Admin', namespaces: 'Shop, web' } },
      { ...OIDC, groups },
    );
    expect(parsed.access).toEqual({ 'alice smith': { role: 'cluster-admin', namespaces: ['shop', 'web'] } });
    expect(clusterStage).toMatchObject({ oidc: { groups } });
    expect((clusterStage.cluster as any).oidc).toEqual(OIDC);
  });

  test.each([
    [{ ops: { role: 'viewer' } }, /^access.ops.role: .*use view or edit/],
    [{ ops: 'view' }, /^access.ops: must be a mapping, with role/],
    [{ ops: { ...VIEW, namespace: 'shop' } }, /^access.ops.namespace: .*namespaces/],
    [{ ops: { ...VIEW, namespaces: [] } }, /^access.ops.namespaces: is empty/],
    [{ ops: { ...VIEW, Namespaces: null } }, /^access.ops.namespaces: is empty/],
    [{ ops: { ...VIEW, namespaces: ['*'] } }, /leave out `namespaces`/],
    [{ ops: { ...VIEW, namespaces: ['proxmox-eksd-access'] } }, /holds everyone's account/],
    [{ ops: VIEW, Ops: VIEW }, /repeats "ops"/],
    [{ a_b: VIEW, 'a-b': VIEW }, /a-b would get the account a-b, which a_b has/],
    [{ default: VIEW }, /^access.default: /],
    [{ zoë: VIEW }, /ASCII/],
  ])('refuses %j', (access, message) => {
    expect(problemsOf(() => stack(access))).toEqual([expect.stringMatching(message)]);
  });

  test.each([
    [{ 'oidc:dev': VIEW }, /^cluster.oidc.groups.oidc:dev: starts with oidc:/],
    [{ dev: { ...VIEW, namespaces: '' } }, /^cluster.oidc.groups.dev.namespaces: is empty/],
  ])('refuses the groups %j', (groups, message) => {
    expect(problemsOf(() => stack(undefined, { ...OIDC, groups }))).toEqual([expect.stringMatching(message)]);
  });
});

describe('the component', () => {
  let access: eksd.ClusterAccess;
  const program = (args) => () => {
    const cluster = new eksd.ExistingCluster('cluster', { kubeconfig: KUBECONFIG });
    const namespacesFrom = [new eksd.LocalStorage('storage', { cluster })];
    access = new eksd.ClusterAccess('access', { cluster, namespacesFrom, ...args });
  };

  test('only the step that gives roles waits for other workloads', async () => {
    const users = { ops: { role: 'edit', namespaces: ['web', 'shop', 'web'] }, ci: VIEW };
    const declared = await declare(program({ users, oidc: { ...OIDC, prefix: 'sso', groups: { Dev: VIEW } } }));
    expect(declared.get('AccessAccounts access').inputs.grants).toEqual([
      { kind: 'user', name: 'ci', role: 'view' },
      { kind: 'user', name: 'ops', role: 'edit', namespaces: ['shop', 'web'] },
      { kind: 'group', name: 'sso:Dev', role: 'view' },
    ]);
    expect(declared.get('AccessAccounts access').secretInputs).toEqual(['kubeconfig']);
    expect([...ancestors(declared, 'AccessAccounts access')]).not.toContain('Deployment storage');
    expect([...ancestors(declared, 'AccessRoles access')]).toContain('Deployment storage');
  });

  test('a renamed stack keeps the label of its accounts', async () => {
    const first = await declare(program({ users: {} }));
    const state = stateOf(first);
    state[first.get('AccessAccounts access').urn].outputs.owner = 'former';
    expect((await declare(program({ users: {} }), state)).get('AccessRoles access').inputs.owner).toBe('former');
  });

  test('OIDC without groups declares no step, and its kubeconfig is no secret', async () => {
    const declared = await declare(program({ oidc: { ...OIDC, scopes: 'openid email' } }));
    expect(declared.has('AccessAccounts access')).toBe(false);
    expect(await pulumi.isSecret(access.oidcKubeconfig)).toBe(false);
    const text: string = await new Promise((resolve) => access.oidcKubeconfig.apply(resolve));
    expect(text).not.toContain('planted');
    expect(parse(text).users[0].user.exec.args.join(' ')).toBe(
      'oidc-login get-token --oidc-issuer-url=https://id.example.net/ --oidc-client-id=kubernetes ' +
        '--oidc-extra-scope=email',
    );
  });
});
