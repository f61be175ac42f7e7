import { gzipSync } from 'node:zlib';
import * as k8s from '@pulumi/kubernetes';
import * as eksd from '../../../components';
import { KubernetesApi } from '../../../lib/kubernetes/api';
import { HttpError } from '../../../lib/kubernetes/http-status';
import { nameReservation } from '../../../lib/kubernetes/reservation';
import { HELM_RELEASE } from '../../../lib/kubernetes/saved-objects';
import { servedKinds } from '../../../lib/kubernetes/served-kinds';
import { ancestors, declare } from '../../support/program';
import { clusterArgs, KUBECONFIG } from '../../support/stack';
import { stateOf } from './state';

describe('the graph', () => {
  function program() {
    const cluster = new eksd.EksDistroCluster(
      'cluster',
      clusterArgs({ cilium: { loadBalancer: '192.168.30.192/27' } }),
    );
    new eksd.RabbitMqHa('mq', { cluster, storage: new eksd.LocalStorage('storage', { cluster }) });
    const csi = { endpoint: 'https://pve.example.net:8006', region: 'home', datastore: 'lvm', apiToken: 'a@pve!b=c' };
    new eksd.ProxmoxCsiStorage('csi', { cluster, ...csi });
  }
  const reservedIn = (declared) =>
    [...declared.values()]
      .filter(({ label }) => label.startsWith('Reservation'))
      .flatMap(({ inputs }) => inputs.objects);

  test('every object is taken over if it exists, and so its name is reserved first, unless it holds a digest', async () => {
    const declared = await declare(program);
    const objects = [...declared.values()].filter(({ urn }) => urn.includes('$kubernetes:'));
    for (const { label, request } of objects) {
      const provider = [...declared.values()].find(({ urn }) => request.provider.startsWith(`${urn}::`));
      expect(provider.inputs.upsertExistingObjects).toBe('true');
      expect([...ancestors(declared, label)]).toContain(`Reservation ${label.split(' ')[1].replace('-nodes', '')}`);
    }
    const fixed = objects.filter(({ label }) => !/^(ConfigMap|Secret) /.test(label));
    expect(
      reservedIn(declared)
        .map(({ name }) => name)
        .sort(),
    ).toEqual(fixed.map(({ inputs }) => inputs.name ?? inputs.metadata.name).sort());
  });

  test('the reservation learns which objects the state holds, and as what', async () => {
    const first = await declare(program);
    const state = stateOf(first);
    const { urn } = first.get('StatefulSet mq');
    state[`${urn}-other`] = state[urn];
    delete state[urn];
    delete state[first.get('Deployment storage').urn];
    const others = reservedIn(await declare(program, state)).filter((object) => object.state !== 'own');
    expect(others.map(({ kind, state }) => `${kind} ${state}`).sort()).toEqual([
      'Deployment none',
      'StatefulSet elsewhere',
    ]);
  });

  test.each([
    () => new eksd.ExistingCluster('cluster', { kubeconfig: KUBECONFIG }),
    () => new eksd.EksDistroCluster('cluster', clusterArgs({ cni: 'none' })),
  ])("a user's own objects get a provider for the same cluster that takes over nothing", async (makeCluster) => {
    const declared = await declare(() => {
      const cluster = makeCluster();
      new eksd.LocalStorage('storage', { cluster });
      new k8s.core.v1.Namespace('mine', {}, { provider: cluster.provider });
    });
    const [ours, theirs] = ['cluster', 'cluster-user'].map((name) => declared.get(`kubernetes ${name}`));
    expect(declared.get('Namespace mine').request.provider).toContain(theirs.urn);
    expect(theirs.inputs).toEqual({ ...ours.inputs, upsertExistingObjects: undefined });
  });

  test("Cilium's objects wait for its CRDs, which wait for the chart", async () => {
    const declared = await declare(program);
    for (const kind of ['CiliumLoadBalancerIPPool', 'CiliumL2AnnouncementPolicy']) {
      expect(declared.get(`${kind} cluster-cilium`).dependencies).toContain('ServedKinds cluster-cilium');
    }
    expect(declared.get('ServedKinds cluster-cilium').dependencies).toContain('Release cluster-cilium');
  });
});

describe('the steps', () => {
  const SERVICE = { apiVersion: 'v1', kind: 'Service', name: 'web', namespace: 'shop' };
  const RELEASE = { apiVersion: '', kind: HELM_RELEASE, name: 'chart', namespace: 'shop' };
  const SERVICE_PATH = '/api/v1/namespaces/shop/services/web';
  const SECRETS = '/api/v1/namespaces/shop/secrets';
  const inputs = (state: string, ...objects: object[]): any => ({
    kubeconfig: KUBECONFIG,
    objects: objects.map((object) => ({ ...object, state })),
  });

  let live: Record<string, any>;
  let records: string[];
  let writes: any[];
  let failures: number;
  beforeEach(() => {
    const resources = [
      { name: 'services', kind: 'Service', namespaced: true },
      { name: 'namespaces', kind: 'Namespace', namespaced: false },
    ];
    [live, records, writes, failures] = [{ '/api/v1': { resources } }, [], [], 0];
    const api: any = {
      find: async (path) => live[path],
      list: async () =>
        records.map((status, index) => ({
          metadata: { name: `v${index + 1}`, labels: { status, version: index + 1 } },
          data: { release: btoa(gzipSync('{}').toString('base64')) },
        })),
      remove: async (path) => writes.push(`DELETE ${path}`),
      call: async (...request) => {
        writes.push(request);
        if (failures-- > 0) throw new HttpError(500, 'failed calling webhook');
      },
    };
    jest.spyOn(KubernetesApi, 'from').mockResolvedValue(api);
  });
  afterEach(() => jest.restoreAllMocks());

  test('objects that the stack did not create are all refused, in the preview and in the run, and stay untouched', async () => {
    [live[SERVICE_PATH], records] = [{ metadata: {} }, ['pending-install']];
    const news = inputs('none', SERVICE, RELEASE);
    expect(await nameReservation.check(news, undefined)).toEqual([
      expect.stringMatching(/^Service shop\/web exists already/),
      expect.stringMatching(/^Helm release shop\/chart exists already/),
    ]);
    await expect(nameReservation.create(news)).rejects.toThrow(/Service shop\/web exists[^]*Helm release/);
    await expect(nameReservation.create(inputs('elsewhere', SERVICE))).rejects.toThrow(/belongs to another resource/);
    expect(writes).toEqual([]);
  });

  test('objects that the state holds are accepted as they are', async () => {
    [live[SERVICE_PATH], records] = [{ metadata: {} }, ['superseded', 'deployed']];
    const news = inputs('own', SERVICE, RELEASE);
    await nameReservation.create(news);
    expect(await nameReservation.needsUpdate(news)).toBe(false);
    expect(writes).toEqual([]);
  });

  test('what appears under a reserved name is made ready to be taken over', async () => {
    const news = inputs('none', SERVICE, RELEASE);
    const olds = { ...news, ...(await nameReservation.create(news)) };
    const managedFields = ['pulumi-kubernetes-1a2b', 'controller'].map((manager) => ({
      manager,
      fieldsV1: { 'f:spec': {} },
    }));
    [live[SERVICE_PATH], records] = [{ metadata: { managedFields } }, ['deployed']];

    expect(await nameReservation.check(news, olds)).toEqual([]);
    expect(await nameReservation.needsUpdate(news)).toBe(true);
    await nameReservation.update(olds, news, 'id');
    const [[, path, patch], deletion] = writes;
    expect([path, deletion]).toEqual([SERVICE_PATH, `DELETE ${SECRETS}/v1`]);
    expect(patch.metadata.managedFields.map(({ fieldsV1 }) => 'f:spec' in fieldsV1)).toEqual([false, true]);
  });

  test.each(['pending-upgrade', 'failed'])(
    'a revision that is %s makes Helm run again, and from it',
    async (status) => {
      records = ['deployed', status];
      const news = inputs('own', RELEASE);
      expect(await nameReservation.needsUpdate(news)).toBe(true);
      const retry = await nameReservation.update({ ...news, reserved: [], result: '' }, news, 'id');
      expect(retry.result).toMatch(/^Retry /);
      expect(writes.map(([, path, { metadata }]) => [path, metadata.labels.status])).toEqual([
        [`${SECRETS}/v2`, 'failed'],
        [`${SECRETS}/v1`, 'superseded'],
      ]);

      records = ['superseded', 'failed', 'deployed'];
      expect(await nameReservation.update({ ...news, ...retry }, news, 'id')).toEqual(retry);
    },
  );

  test('a new namespace waits until the webhooks answer', async () => {
    failures = 2;
    await nameReservation.create(inputs('none', { apiVersion: 'v1', kind: 'Namespace', name: 'shop', namespace: '' }));
    expect(writes.map(([, path]) => path)).toEqual(Array(3).fill('/api/v1/namespaces?dryRun=All'));
  });

  test('the wait for CRDs ends when they are served, or else names the kind and who creates it', async () => {
    const news = {
      kubeconfig: KUBECONFIG,
      kinds: [{ apiVersion: 'example.net/v1', kind: 'Pool' }],
      creator: 'operator',
    };
    await expect(servedKinds.create({ ...news, seconds: 0 })).rejects.toThrow(
      /operator to create its CRDs: .* no Pool/,
    );
    setTimeout(() => (live['/apis/example.net/v1'] = { resources: [{ name: 'pools', kind: 'Pool' }] }), 200);
    await servedKinds.create({ ...news, seconds: 20 });
  });
});
