import { defaultClass } from '../../../../components/workloads/storage/default-class';
import { useFakeCluster } from '../../../support/fake-cluster';

const cluster = useFakeCluster();
const KEY = 'storageclass.kubernetes.io/is-default-class';
const pathOf = (name: string) => `/apis/storage.k8s.io/v1/storageclasses/${name}`;
const addClass = (name: string, annotations = {}) =>
  cluster.current.objects.set(pathOf(name), { metadata: { name, annotations } });
const ourAnnotations = () => cluster.current.objects.get(pathOf('ours')).metadata.annotations;
const inputs = () => ({
  kubeconfig: cluster.current.kubeconfig,
  className: 'ours',
  classUid: 'uid',
  clusterHasDefault: true,
});

beforeEach(() => addClass('ours'));

test('the class becomes the default, and stops being it when the step is deleted', async () => {
  addClass('theirs', { [KEY]: 'false' });
  await defaultClass.create(inputs());
  expect(ourAnnotations()).toEqual({ [KEY]: 'true' });
  await defaultClass.delete(inputs(), 'id');
  expect(ourAnnotations()).toEqual({});
});

test.each([KEY, 'storageclass.beta.kubernetes.io/is-default-class'])('a default by %s stays so', async (key) => {
  addClass('theirs', { [key]: 'true' });
  await defaultClass.create(inputs());
  expect(cluster.current.changes).toEqual([]);
});

test('a refresh notices that the default has gone, and the update takes its place', async () => {
  addClass('theirs', { [KEY]: 'true' });
  expect(await defaultClass.read(inputs())).toEqual({ clusterHasDefault: true });
  cluster.current.objects.delete(pathOf('theirs'));
  expect(await defaultClass.read(inputs())).toEqual({ clusterHasDefault: false });
  await defaultClass.update(inputs(), inputs(), 'id');
  expect(ourAnnotations()).toEqual({ [KEY]: 'true' });
});

test('a refresh works while the cluster is down', async () => {
  cluster.current.members = [];
  expect(await defaultClass.read(inputs())).toEqual({ clusterHasDefault: true });
});

test('the delete succeeds if the class is gone', async () => {
  cluster.current.objects.delete(pathOf('ours'));
  await expect(defaultClass.delete(inputs(), 'id')).resolves.toBeUndefined();
});
