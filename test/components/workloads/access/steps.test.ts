import { parse } from 'yaml';
import { createLogin } from '../../../../components/workloads/access/login';
import { accessAccounts, accessRoles } from '../../../../components/workloads/access/steps';
import { deleteNamespace } from '../../../../lib/kubernetes/namespace';
import { SavedStack } from '../../../../lib/pulumi/saved-stack';
import { skipPauses } from '../../../support/pauses';
import { KUBECONFIG } from '../../../support/stack';
import { fakeApi, user } from './fixture';

skipPauses();

let cluster: ReturnType<typeof fakeApi>;
beforeEach(() => void (cluster = fakeApi()));

const inputs = (grants, owner = 'ours') => ({ kubeconfig: KUBECONFIG, owner, grants });

/** Runs both steps, and returns what the state would hold. */
async function up(olds, grants, owner?: string) {
  const news = inputs(grants, owner);
  cluster.changes.length = 0;
  const result = await (olds ? accessAccounts.update(olds, news, '') : accessAccounts.create(news));
  await accessRoles.create(news);
  const saved = { ...news, ...result };
  expect(await needsUpdate(saved)).toBe(false);
  return saved;
}

const needsUpdate = async (saved) =>
  (await accessAccounts.needsUpdate(saved, saved)) || accessRoles.needsUpdate(saved, saved);
const withoutDigest = (text: string) => text.replace(/:[0-9a-f]{8}$/, '');
const changes = () => cluster.changes.map(withoutDigest);
const names = () => [...cluster.objects.values()].map(({ metadata }) => withoutDigest(metadata.name));

test('the old role goes before the new one comes, and the account stays', async () => {
  const first = await up(undefined, [user('ops', 'admin')]);
  const second = await up(first, [user('ops', 'view', 'shop')]);
  expect(changes()).toEqual(['delete proxmox-eksd:ops:admin', 'create shop', 'create proxmox-eksd:ops:view']);
  expect(second.uids).toEqual(first.uids);
});

test('a removal outlasts the token cache, and a name that returns after a failed run gets a new account', async () => {
  const saved = await up(undefined, [user('ops')]);
  const started = Date.now();
  await up(saved, []);
  expect(changes()).toEqual(['delete proxmox-eksd:ops:view', 'delete ops']);
  expect(Date.now() - started).toBeGreaterThan(10_000);

  expect(await needsUpdate(saved)).toBe(true);
  expect((await up(saved, [user('ops')])).uids.ops).not.toBe(saved.uids.ops);
});

test('what a killed run made goes when its edit is undone, and so does a subject added by hand', async () => {
  const saved = await up(undefined, [user('ops')]);
  const before = names();
  await up(saved, [user('ops'), user('ci'), { ...user('oidc:/Dev Team'), kind: 'group' }]);
  [...cluster.objects.values()].find(({ roleRef }) => roleRef).subjects.push({ kind: 'User', name: 'eve' });
  expect(await needsUpdate(saved)).toBe(true);
  await up(saved, saved.grants);
  expect(names()).toEqual(before);
  expect(JSON.stringify([...cluster.objects.values()])).not.toContain('eve"');
});

test('an account that a snapshot brings back is replaced', async () => {
  const first = await up(undefined, [user('ops')]);
  const snapshot = [...cluster.objects];
  const returned = await up({ ...first, uids: {} }, [user('ops')]);
  for (const [path, object] of snapshot) cluster.objects.set(path, object);
  expect(await needsUpdate(returned)).toBe(true);
  expect((await up(returned, [user('ops')])).uids.ops).not.toBe(first.uids.ops);
});

test('two stacks share a cluster but no name, and the last to go leaves only the listed namespaces', async () => {
  const ours = await up(undefined, [user('ops', 'view', 'shop')]);
  expect(await accessAccounts.check(inputs([user('ops')], 'theirs'), undefined)).toEqual([
    expect.stringMatching(/account of ops .* not this stack's/),
  ]);
  const theirs = await up(undefined, [user('ci')], 'theirs');
  await deleteNamespace(cluster.api, 'shop');
  await accessAccounts.delete(theirs, '');
  expect(await needsUpdate(ours)).toBe(false);
  await accessAccounts.delete(ours, '');
  expect(names()).toEqual(['shop']);
});

test('a cluster without RBAC gets no new role, but can lose one', async () => {
  cluster.isRbacOff = true;
  const [one, two] = [inputs([user('ops')]), inputs([user('ci'), user('ops')])];
  expect(await accessAccounts.check(two, one)).toEqual([expect.stringContaining('microk8s enable rbac')]);
  expect(await accessAccounts.check(one, two)).toEqual([]);
});

test('another cluster replaces the steps, and new credentials do not', () => {
  const replaces = (from: string, to: string) =>
    accessAccounts.replaces(inputs([]), { ...inputs([]), kubeconfig: KUBECONFIG.replace(from, to) });
  expect([replaces('Y2E=', 'Y2I='), replaces('planted', 'renewed')]).toEqual([true, false]);
});

describe('a login', () => {
  const published = KUBECONFIG.replace(
    "'https://127.0.0.1:6443'",
    "'https://api.example.net', proxy-url: 'socks5://admin:planted@localhost:1080'",
  );

  async function login(request, change = () => undefined) {
    const outputs = await up(undefined, [user('alice@example.net', 'view', 'no'), user('ci', 'edit', 'a', 'b')]);
    change();
    const step = { type: 'proxmox-eksd:AccessAccounts', inputs: outputs, outputs };
    return createLogin(
      new SavedStack([step, { type: 'pulumi:pulumi:Stack', outputs: { kubeconfig: published } }]),
      request,
    );
  }

  test("has the public endpoint, the proxy and the only namespace, and nothing of the admin's", async () => {
    const { kubeconfig, username } = await login({ user: ' Alice@Example.net' });
    expect(username).toBe('system:serviceaccount:proxmox-eksd-access:alice-at-example.net');
    expect(parse(kubeconfig, { version: '1.1' })).toMatchObject({
      clusters: [{ cluster: { server: 'https://api.example.net', 'proxy-url': 'socks5://localhost:1080' } }],
      users: [{ user: { token: 'for-28800-s' } }],
      contexts: [{ context: { namespace: 'no' } }],
    });
    expect(kubeconfig).not.toContain('planted');
  });

  test('has no default namespace if there are several', async () => {
    const { kubeconfig } = await login({ user: 'ci', ttl: '1 day' });
    expect(kubeconfig).toContain('for-86400-s');
    expect(kubeconfig).not.toContain('namespace');
  });

  test.each([
    [{ user: 'bob', ttl: '9m' }, /user: bob has no access; use one of alice@example.net, ci,.*\n.*ttl: is too short/],
    [{ user: 'ci', ttl: '366d' }, /ttl: is too long/],
    [{ user: 'ci', ttl: '8' }, /ttl: .*with its unit/],
    [{ user: '' }, /user: /],
  ])('is refused for %j', (request, message) => expect(login(request)).rejects.toThrow(message));

  test.each([
    [() => cluster.objects.clear(), /no longer has the account of ci/],
    [() => void (cluster.isRbacOff = true), /Turn RBAC on/],
  ])('is refused if the cluster has changed (%#)', (change, message) =>
    expect(login({ user: 'ci' }, change)).rejects.toThrow(message),
  );
});
