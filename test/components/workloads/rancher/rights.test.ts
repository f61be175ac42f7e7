import { setTimeout as sleep } from 'node:timers/promises';
import { fetchManifest, refuseLiveImport } from '../../../../components/workloads/rancher/agent';
import { RancherApi } from '../../../../components/workloads/rancher/api';
import { awaitActive } from '../../../../components/workloads/rancher/clusters';
import { importOwner, rancherCluster } from '../../../../components/workloads/rancher/steps';
import { startRancher } from '../../../../lab/rancher/server';
import { type State, stockState } from '../../../../lab/rancher/state';
import { serverCertificate } from '../../../lab/proxmox/fixture';
import { skipPauses } from '../../../support/pauses';

const [ADMINS, OWNERS, RENEWED, STRANGERS] = ['admin', 'owner', 'renewed', 'stranger'].map(
  (name) => `token-${name}:planted`,
);
let state: State;
let server;
let access;
let warn: jest.SpyInstance;

skipPauses();

beforeEach(async () => {
  const tls = await serverCertificate();
  const userTokens = { [OWNERS]: 'u-owner', [RENEWED]: 'u-owner', [STRANGERS]: 'u-stranger' };
  state = { ...stockState({ ...tls, ca: tls.cert }, ADMINS), userTokens, rightsDelayMs: 0 };
  server = await startRancher(state, '127.0.0.1', 0);
  const url = `https://127.0.0.1:${server.address().port}`;
  access = { key: expect.getState().currentTestName, url, ca: tls.cert, token: OWNERS, seconds: 20 };
  state.settings['server-url'] = url;
  warn = jest.spyOn(console, 'warn').mockImplementation(() => undefined);
});

afterEach(() => {
  server.close().closeAllConnections();
  warn.mockRestore();
  delete process.env.RANCHER_TOKEN_KEY;
});

const inputs = (more = {}) => ({
  ...{ owner: 'us', name: 'prod', description: '', labels: {}, agentEnv: {} },
  access: { ...access, ...more },
});
const create = async (more = {}) => ({ ...inputs(more), ...(await rancherCluster.create(inputs(more))) });
const briefly = (saved) => ({ ...saved, access: { ...saved.access, seconds: 0.2 } });

/** The token in state expires, so that a refresh or destroy falls back on this one. */
function renewWith(token: string) {
  delete state.userTokens[OWNERS];
  process.env.RANCHER_TOKEN_KEY = token;
}

describe('a standard user, whose rights come after the create', () => {
  beforeEach(() => (state.rightsDelayMs = 1000));

  test('does not lose the cluster in a refresh straight after it', async () => {
    expect(await rancherCluster.read(await create())).toMatchObject({ name: 'prod' });
  });

  test('is left with one cluster after a lost reply, although Rancher then sees no duplicate', async () => {
    state.faults = [{ method: 'POST', path: '/v3/clusters' }];
    const { result } = await create();
    expect([...state.clusters.keys()]).toEqual([result]);
  });

  test('waits for the cluster to be active through 403', async () => {
    const api = new RancherApi(access);
    const { id } = await api.call<{ id: string }>('POST', '/v3/clusters', { name: 'prod' });
    Object.assign(state.clusters.get(id), { isImported: true, tunnels: new Set([{}]) });
    await expect(awaitActive(api, id)).resolves.toBeUndefined();
  });

  test('asks for no registration token before it may', async () => {
    const api = new RancherApi(access);
    const { id } = await api.call<{ id: string }>('POST', '/v3/clusters', { name: 'prod' });
    // With short pauses, so that it soon has looked often enough to make a token of its own.
    jest.spyOn(api, 'retry').mockImplementation(async (_what, attempt) => {
      for (; ; await sleep(10)) {
        const outcome = await attempt().catch((error) => (error.status ? Promise.reject(error) : undefined));
        if (outcome) return outcome;
      }
    });
    expect(await fetchManifest(api, id)).toHaveLength(9);
  });

  test('is told the cluster and the remedy if they never come', async () => {
    state.rightsDelayMs = Infinity;
    await expect(create({ seconds: 0.3 })).rejects.toThrow(/waited 0.3 s .* cluster c-\w+.*Cluster Owner/);
  });
});

describe("Rancher's own 403", () => {
  test.each([OWNERS, RENEWED])('means gone to the user who had the cluster, with %s', async (token) => {
    const saved = await create();
    if (token !== OWNERS) renewWith(token);
    await rancherCluster.delete(saved, '');
    expect([state.clusters.size, await rancherCluster.read(saved)]).toEqual([0, undefined]);
    await rancherCluster.delete(saved, '');
    await expect(rancherCluster.update(saved, inputs({ token }), '')).rejects.toThrow('pulumi up --refresh');
  });

  test("to another user's token fails a refresh, an update and a destroy, and the cluster stays", async () => {
    const saved = await create();
    renewWith(STRANGERS);
    const message = /user u-stranger may not see cluster c-\w+.* token of u-owner or of an admin/;
    await expect(rancherCluster.read(saved)).rejects.toThrow(message);
    await expect(rancherCluster.update(saved, inputs({ token: STRANGERS }), '')).rejects.toThrow(message);
    await expect(rancherCluster.delete(saved, '')).rejects.toThrow(message);
    expect([...state.clusters.keys()]).toEqual([saved.result]);
  });

  test('means gone to a second owner who has taken the stack over', async () => {
    const first = await create();
    state.clusters.get(first.result).owners.set('u-stranger', 0);
    renewWith(STRANGERS);
    const saved = { ...first, ...(await rancherCluster.read(first)) };
    state.clusters.clear();
    expect(await rancherCluster.read(saved)).toBeUndefined();
  });

  describe('in a state that names no user', () => {
    const createWithoutUser = async () => ({ ...inputs(), result: (await create()).result });

    test('means gone to the token in that state', async () => {
      const saved = await createWithoutUser();
      state.clusters.clear();
      expect(await rancherCluster.read(saved)).toBeUndefined();
    });

    test('proves nothing to any other token', async () => {
      const saved = await createWithoutUser();
      renewWith(STRANGERS);
      await expect(rancherCluster.read(saved)).rejects.toThrow(/may not see cluster .* token of an admin/);
    });
  });
});

describe("the agent of an earlier import that the user can't see", () => {
  async function loseAccess() {
    const cluster = state.clusters.get((await create()).result);
    cluster.owners.clear();
    const tokens = ['expired', cluster.registrations.get('default-token').token];
    const secrets = tokens.map((token, i) => ({
      metadata: { name: `cattle-credentials-${i}` },
      data: { token: btoa(token) },
    }));
    const kubernetes: any = { find: async () => ({}), list: async () => secrets };
    return (token: string) => refuseLiveImport(kubernetes, new RancherApi({ ...access, token }), cluster.id);
  }

  test.each([OWNERS, ADMINS])('is kept while Rancher has its cluster, and only so long, with %s', async (token) => {
    const check = await loseAccess();
    await expect(check(token)).rejects.toThrow(/still registered in Rancher as c-\w+/);
    state.clusters.clear();
    await expect(check(token)).resolves.toBeUndefined();
  });

  test("is not given up on a proxy's answer", async () => {
    const check = await loseAccess();
    state.faults = [{ method: 'GET', path: '/v3/import/', status: 403, isLasting: true }];
    await expect(check(OWNERS)).rejects.toThrow(/a download with HTTP 403$/);
  });
});

test('a proxy that hides the users does not stop an import or its removal', async () => {
  state.faults = [{ method: 'GET', path: '/v3/users', status: 403, isLasting: true }];
  await rancherCluster.delete(await create(), '');
  expect(state.clusters.size).toBe(0);
});

describe.each([
  [403, undefined],
  [403, { message: 'Forbidden' }],
  [404, undefined],
  [404, { code: 404, message: 'no route' }],
  [302, undefined],
  [200, undefined],
  [503, undefined],
])("a proxy's %i with the body %j", (status, body) => {
  const block = (isLasting: boolean) => (state.faults = [{ method: 'GET', path: '/v3/', status, body, isLasting }]);

  test('leaves the cluster in state in a refresh, which warns', async () => {
    const saved = briefly(await create());
    block(true);
    expect(await rancherCluster.read(saved)).toEqual({});
    expect(warn).toHaveBeenCalledWith(expect.stringMatching(`^Did not refresh the import: .*HTTP ${status}`));
  });

  test('fails a destroy while it lasts, and is waited out if it passes', async () => {
    const saved = await create();
    block(true);
    await expect(rancherCluster.delete(briefly(saved), '')).rejects.toThrow(`HTTP ${status}`);
    block(false);
    await rancherCluster.delete(saved, '');
    expect(state.clusters.size).toBe(0);
  });
});

test("the first preview refuses a URL at which something else answers, and blames no setting of Rancher's", async () => {
  state.faults = [{ method: 'GET', path: '/v3/settings', status: 404, isLasting: true }];
  expect(await importOwner.check({ access, name: 'prod' }, undefined)).toEqual([
    expect.stringMatching(/other than Rancher .* HTTP 404; check rancher.url/),
  ]);
});
