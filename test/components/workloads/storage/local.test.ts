import { LocalStorage } from '../../../../components/workloads/storage/local';
import { ancestors, declare } from '../../../support/program';
import { problemsOf } from '../../../support/stack';
import { claimOf, testCluster } from './fixture';

const program = (args = {}, own = true) =>
  declare(() => {
    const cluster = testCluster(own);
    const storage = new LocalStorage('storage', { cluster, ...args });
    expect(storage.goesWith).toBe(cluster.anchor);
    claimOf(storage, cluster);
  });

test('a destroy deletes the claims, waits for their volumes, and only then deletes the class and the driver', async () => {
  const declared = await program();
  expect(declared.get('PersistentVolumeClaim data').dependencies).toEqual(['Volumes storage']);
  expect(declared.get('Volumes storage').dependencies).toContain('StorageClass storage');
  const access = ['ServiceAccount', 'Role', 'RoleBinding', 'ClusterRole', 'ClusterRoleBinding'];
  expect([...ancestors(declared, 'StorageClass storage')].sort()).toEqual(
    ['Reservation', 'Namespace', 'ConfigMap', 'Deployment', 'DaemonSet', ...access]
      .map((kind) => `${kind} storage`)
      .sort(),
  );
});

test('it is deleted with a cluster of the same stack, and uninstalled from any other cluster', async () => {
  const deletedWith = async (own: boolean) => (await program({}, own)).get('LocalStorage storage').request.deletedwith;
  expect(await deletedWith(true)).toMatch(/Anchor::cluster$/);
  expect(await deletedWith(false)).toBe('');
});

test('the class, the provisioner and its files agree', async () => {
  const declared = await program({ className: 'Fast', path: '/mnt/data/' });
  const { metadata, data } = declared.get('ConfigMap storage-fast').inputs;
  expect(declared.get('StorageClass storage').inputs).toMatchObject({ provisioner: 'proxmox-eksd/fast' });
  expect(declared.get('Deployment storage-fast').inputs.spec.template.spec.containers[0].command).toEqual(
    expect.arrayContaining(['--provisioner-name=proxmox-eksd/fast', `--configmap-name=${metadata.name}`]),
  );
  expect(JSON.parse(data['config.json']).nodePathMap[0].paths).toEqual(['/mnt/data/fast']);
  expect(declared.get('DaemonSet storage-fast').inputs.spec.template.spec.volumes[0].hostPath.path).toBe(
    '/mnt/data/fast',
  );
});

test('a tainted node gets volumes, and a node that is down blocks nothing', async () => {
  const declared = await program();
  const { metadata, spec } = declared.get('DaemonSet storage').inputs;
  const helper = JSON.parse(declared.get('ConfigMap storage').inputs.data['helper.json']);
  expect(metadata.annotations).toEqual({ 'pulumi.com/skipAwait': 'true' });
  for (const pod of [helper, spec.template]) {
    expect(pod.spec).toMatchObject({ tolerations: [{ operator: 'Exists' }], terminationGracePeriodSeconds: 0 });
  }
});

test('a new path or image changes only the pods and their files', async () => {
  const before = await program();
  const after = await program({ path: '/mnt/data', image: 'example.net/p:1', helperImage: 'example.net/h:1' });
  const differs = ({ label, inputs }) => JSON.stringify(inputs) !== JSON.stringify(before.get(label).inputs);
  const changed = [...after.values()].filter(differs).map(({ label }) => label);
  expect(changed.sort()).toEqual(['ConfigMap storage', 'DaemonSet storage', 'Deployment storage']);
});

test('bad settings are refused together', () => {
  const args: any = { cluster: {}, path: 'data', image: 'two words', className: 'x'.repeat(51) };
  const paths = problemsOf(() => new LocalStorage('storage', args)).map((problem) => problem.split(':')[0]);
  expect(paths).toEqual(['path', 'image', 'className']);
});

test('the class is made the default unless that is turned off', async () => {
  expect((await program()).get('DefaultClass storage').dependencies).toContain('StorageClass storage');
  expect((await program({ default: false })).has('DefaultClass storage')).toBe(false);
});
