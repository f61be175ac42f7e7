// The program's guards, on the state that an earlier run of the same program has left.
import * as pulumi from '@pulumi/pulumi';
import * as eksd from '../../components';
import { guardCluster } from '../../components/clusters/shared/losses';
import { guardMember } from '../../components/machines/vm-pool/losses';
import { providerOf } from '../../components/providers';
import { guardDriver } from '../../components/workloads/storage/losses';
import { rememberConsent } from '../../lib/data-loss/consent';
import { dataGuard } from '../../lib/data-loss/guard';
import { ownershipTagText } from '../../lib/proxmox/ownership';
import { type FakeCluster, useFakeCluster } from '../support/fake-cluster';
import { declare } from '../support/program';
import { entriesIn, failureOf } from '../support/refusal';

const fake = useFakeCluster();
let cluster: FakeCluster;
beforeEach(() => void (cluster = fake.current));
afterEach(() => rememberConsent(undefined));

const step = (kind: string) => `pulumi-nodejs:dynamic/proxmox-eksd:${kind}`;
const stateOf = (...resources: [type: string, name: string, outputs: object][]) =>
  Object.fromEntries(
    resources.map(([type, name, outputs]) => [`urn:pulumi:test::proxmox-eksd::${type}::${name}`, { outputs }]),
  );

/** Runs the checks that `program` adds, and returns the refusal, if there is one. */
async function verdict(saved: object, program: (guard) => unknown = () => undefined, allowDataLoss: string[] = []) {
  let refusal: Promise<string>;
  await declare(() => {
    program(dataGuard());
    refusal = eksd.refuseDataLoss({ allowDataLoss }).then(
      () => '',
      ({ message }) => message,
    );
  }, saved);
  return refusal;
}

const kindsIn = (refusal: string) => entriesIn(refusal).map((entry) => entry.replace(/@.*/, ''));

describe('a data disk', () => {
  const disks = [
    { slot: 'scsi0' },
    { slot: 'scsi1', sizeGiB: 50, mount: '/data' },
    { slot: 'scsi2', mount: '/var/lib/etcd' },
  ];
  const vm = { name: 'db-01', description: ownershipTagText({ claim: 'claim', generation: '0.0' }) };
  const saved = (incarnation = 'first', isReached = true) =>
    stateOf(
      [step('VmDisks'), 'db-01', { vmId: 411, incarnation, disks }],
      ['proxmoxve:index/vmLegacy:VmLegacy', 'db-01', vm],
      ['command:remote:Command', isReached ? 'db-01-contact' : 'other', {}],
    );
  const loss = { entry: 'disk/vm-411/scsi1@0123abcd', what: "It can't be kept" };
  const lost = [{ loss }];
  const member = (generation: string, diskPlan?: object) => () =>
    guardMember(
      'db-01',
      { vmId: 411, generation } as any,
      Promise.resolve(undefined),
      Promise.resolve(diskPlan as any),
    );

  test('is deleted by a removal only with its entry, which covers no later disk', async () => {
    expect(await verdict(saved(), member('0.0'))).toBe('');
    const refusal = await verdict(saved());
    expect(refusal).toContain('The data disk scsi1 (50 GiB, on /data) would be deleted with db-01');
    expect(kindsIn(refusal)).toEqual(['disk/vm-411/scsi1']);
    expect(await verdict(saved(), undefined, entriesIn(refusal))).toBe('');
    expect(kindsIn(await verdict(saved('second'), undefined, entriesIn(refusal)))).toEqual(['disk/vm-411/scsi1']);
  });

  test("that can't be kept needs its entry in a rebuild, or if it is parked", async () => {
    expect(await verdict(saved(), member('0.1', { lost: [{}] }))).toBe('');
    expect(await verdict(saved(), member('0.0', { lost }))).toBe('');
    expect(await verdict(saved(), member('0.1', { lost }))).toContain("It can't be kept");
    expect(await verdict(saved(), member('0.0', { lost: [{ loss, isParked: true }] }))).toContain("It can't be kept");
    expect(await verdict(saved(), member('0.1', { lost }), [loss.entry])).toBe('');
  });

  test('needs no entry if its VM never answered', async () => {
    expect(await verdict(saved('first', false), member('0.1', { lost }))).toBe('');
    expect(await verdict(saved('first', false))).toBe('');
  });

  test('is checked again by its step in an update, and not in a destroy', async () => {
    const remove = () => providerOf('VmDisks').delete('id', { vmId: 411, incarnation: 'first', disks });
    await remove();
    rememberConsent([]);
    expect(entriesIn(await failureOf(remove()))).toEqual(entriesIn(await verdict(saved())));
  });
});

describe("a cluster's nodes", () => {
  const saved = stateOf(
    [step('Member'), 'cluster-w', { context: { key: 'cluster' }, node: { name: 'worker-1' } }],
    [step('Node'), 'cluster-w', { labels: { 'topology.kubernetes.io/region': 'east' } }],
    [step('Charter'), 'cluster', { fixed: { name: 'east', vip: '192.0.2.9' }, nodes: { w: { generation: '1' } } }],
  );
  const worker = { id: 'w', name: 'worker-1', generation: '1', labels: {} };
  const withNodes =
    (nodes: object[], more = {}) =>
    (guard) =>
      guardCluster(guard, 'cluster', { name: 'east', nodes, ...more } as any, pulumi.output(cluster.context()));

  test.each([
    ['kept', [worker], {}, []],
    ['rebuilt', [{ ...worker, generation: '2' }], {}, ['volume/shop/local']],
    [
      'rebuilt under another name',
      [{ ...worker, name: 'new', isRebuilt: Promise.resolve(true) }],
      {},
      ['volume/shop/local'],
    ],
    ['removed', [], {}, ['volume/shop/local']],
    ['moved to another region', [worker], { region: 'west' }, ['stranded-volume/shop/regional']],
  ])('that are %s', async (_edit, nodes, more, expected) => {
    cluster.addVolume('shop/local', { node: 'worker-1' });
    cluster.addVolume('shop/regional', { region: 'east' });
    expect(kindsIn(await verdict(saved, withNodes(nodes, more)))).toEqual(expected);
  });

  test('that are rebuilt keep the volumes on their kept disks, and say why they lose the others', async () => {
    const paths = ['/data/pvc-1', '/database/pvc-2', '/data/small/pvc-3', '/data/../pvc-4', undefined];
    for (const [i, path] of paths.entries()) cluster.addVolume(`shop/v${i}`, { node: 'worker-1', path });
    const keptMounts = Promise.resolve({ '/data': true, '/data/small': false });
    const refusal = await verdict(saved, withNodes([{ ...worker, generation: '2', keptMounts }]));
    expect(refusal.split('\n').filter((line) => line.includes('of claim'))).toEqual([
      expect.stringMatching(/shop\/v1 .* on the root disk; a rebuild keeps the volumes on a pool's dataDisks/),
      expect.stringMatching(/shop\/v2 .* its disk on \/data\/small/),
      expect.stringMatching(/shop\/v3 .* on the root disk/),
      expect.stringMatching(/shop\/v4 .* its driver/),
    ]);
  });

  test('that are removed with the whole cluster by an update, and not by a destroy', async () => {
    expect(kindsIn(await verdict(saved))).toEqual(['cluster/east']);
  });
});

describe('a storage driver', () => {
  const saved = () =>
    stateOf(
      [step('Volumes'), 'storage', { kubeconfig: cluster.kubeconfig, className: 'node-local' }],
      ['kubernetes:storage.k8s.io/v1:StorageClass', 'storage', { provisioner: 'csi' }],
    );
  const inRegion = (wanted: string) => (guard) =>
    guardDriver(guard, 'storage', { provisioner: 'csi', region: { wanted, savedIn: () => 'east' } });

  test('leaves or changes its region freely only while it has no bound volume', async () => {
    expect(await verdict(saved())).toBe('');
    cluster.addVolume('shop/data', { region: 'east', driver: 'csi' });
    expect(await verdict(saved(), inRegion('east'))).toBe('');
    expect(await verdict(saved(), inRegion('west'))).toContain('its driver moves to west');
    const refusal = await verdict(saved());
    expect(refusal).toContain('its driver, csi, would be removed');

    rememberConsent([]);
    const remove = () =>
      providerOf('Volumes').delete('id', { kubeconfig: cluster.kubeconfig, className: 'node-local' });
    expect(await failureOf(remove())).toBe(refusal);
    rememberConsent(entriesIn(refusal));
    await remove();
  });
});

describe("RabbitMQ's PVC", () => {
  const claim = (more = {}) => ({
    kubeconfig: cluster.kubeconfig,
    namespace: 'rabbitmq',
    name: 'rabbitmq',
    ordinal: 0,
    result: '',
    stepId: 'id',
    ...more,
  });
  const saved = (more = {}) => stateOf([step('Claim'), 'mq-0', claim(more)]);

  test('is deleted without an entry only if it has no volume, and its step asks for the same entry', async () => {
    expect(await verdict(saved())).toBe('');
    cluster.addVolume('rabbitmq/data-rabbitmq-0', { node: 'worker-1' });
    expect(await verdict(saved({ keepData: true }))).toBe('');
    const refusal = await verdict(saved());
    expect(kindsIn(refusal)).toEqual(['rabbitmq/rabbitmq/data-rabbitmq-0']);

    rememberConsent([]);
    expect(await failureOf(providerOf('Claim').delete('id', claim()))).toBe(refusal);
    expect(cluster.changes).toEqual([]);
    rememberConsent(entriesIn(refusal));
    await providerOf('Claim').delete('id', claim());
    expect(cluster.changes).toEqual(['delete persistentvolumeclaims data-rabbitmq-0']);
  });

  test("leaves its namespace to someone else's Secret", async () => {
    const warn = jest.spyOn(console, 'warn').mockImplementation();
    const labels = { 'app.kubernetes.io/managed-by': 'proxmox-eksd' };
    cluster.objects.set('/api/v1/namespaces/rabbitmq', { metadata: { name: 'rabbitmq', labels }, status: {} });
    cluster.objects.set('/api/v1/namespaces/rabbitmq/secrets/theirs', { metadata: { name: 'theirs' } });
    await providerOf('Namespace').delete('id', { kubeconfig: cluster.kubeconfig, name: 'rabbitmq' });
    expect([cluster.changes, warn.mock.calls]).toEqual([
      [],
      [['Namespace rabbitmq was not deleted, because it still holds secrets/theirs']],
    ]);
    warn.mockRestore();
  });
});

test("an import is removed only with its entry, and Fleet's agent is removed first", async () => {
  const agent = { kubeconfig: cluster.kubeconfig, access: { seconds: 5 }, owner: 'owner', clusterId: 'c-x7k2p' };
  const refusal = await verdict(stateOf([step('RancherAgent'), 'rancher', agent]));
  cluster.objects.set('/apis/apps/v1/namespaces/cattle-fleet-system/deployments/fleet-agent', {});
  rememberConsent([]);
  expect(await failureOf(providerOf('RancherAgent').delete('id', agent))).toBe(refusal);
  rememberConsent(entriesIn(refusal));
  await providerOf('RancherAgent').delete('id', agent);
  expect(cluster.changes).toEqual(['delete deployments fleet-agent']);
});

test("an operator's PVC needs an entry, and one of the user's own program does not", async () => {
  const claim = 'kubernetes:core/v1:PersistentVolumeClaim';
  const saved = stateOf(
    [
      `proxmox-eksd:index:KubernetesOperator$${claim}`,
      'a',
      { metadata: { name: 'data', namespace: 'books', uid: '1' } },
    ],
    [claim, 'b', { metadata: { name: 'own', namespace: 'books', uid: '2' } }],
  );
  expect(kindsIn(await verdict(saved))).toEqual(['volume/books/data']);
});

test("MicroK8s takes no new argument for an add-on, and keeps a disabled add-on's PVCs", async () => {
  cluster.addVolume('container-registry/registry-claim', { node: 'worker-1' });
  const check = async (addons: string[]) =>
    (
      await providerOf('Addons').check({ addons: ['registry', 'metallb:a'] }, { addons, context: cluster.context() })
    ).failures.map(({ reason }) => reason);
  expect(await check(['registry'])).toEqual([]);
  expect(await check(['registry', 'metallb:b'])).toEqual([expect.stringContaining('new argument for metallb')]);
  expect((await check(['metallb:a'])).flatMap(kindsIn)).toEqual(['volume/container-registry/registry-claim']);
});

test("a delete uses today's kubeconfig in place of one that a rotation has locked out", async () => {
  await providerOf('Connection').check({}, { kubeconfig: cluster.kubeconfig, allowDataLoss: [] });
  const stale = cluster.kubeconfig.replace('client-key-data: ', '$&earlier');
  await expect(providerOf('Volumes').delete('id', { kubeconfig: stale, className: 'any' })).resolves.toBeUndefined();
});
