import { uninstallLosses } from '../../../../components/workloads/chart/holdings';

const KEEP = { annotations: { 'helm.sh/resource-policy': 'keep' } };
const object = (apiVersion: string, kind: string, name: string, metadata = {}, spec = {}) => ({
  ...{ apiVersion, kind, spec },
  metadata: { name, uid: name, ...metadata },
});
const claim = (name: string, metadata = {}, spec: object = { volumeName: name }) =>
  object('v1', 'PersistentVolumeClaim', name, metadata, spec);
const book = (name: string, metadata = {}) =>
  object('example.com/v1', 'Book', name, { namespace: 'shop', ...metadata });
const crd = (metadata = {}) =>
  object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'books.example.com', metadata, {
    ...{ group: 'example.com', scope: 'Namespaced', names: { kind: 'Book', plural: 'books' } },
    versions: [{ name: 'v1', served: true, storage: true }],
  });

function lossesOf(objects: any[], live: Record<string, object[]>, companions?: string[]) {
  const api: any = { list: async (path: string) => live[path.split('/').at(-1)] ?? [], call: async () => crd() };
  return uninstallLosses(api, { name: 'shop', namespace: 'shop', objects }, companions);
}

test("a release's claims are its own, its StatefulSets' and its objects', unless they are kept or empty", async () => {
  const set = object('apps/v1', 'StatefulSet', 'db', {}, { volumeClaimTemplates: [{ metadata: { name: 'data' } }] });
  const objects = [claim('own'), claim('kept', KEEP), claim('unbound'), set, book('first')];
  const persistentvolumeclaims = [
    ...['own', 'kept', 'data-db-0', 'data-db-12', 'data-db-other-0', 'stranger'].map((name) => claim(name)),
    claim('data-db-1', KEEP),
    claim('unbound', {}, {}),
    claim('owned', { ownerReferences: [{ kind: 'Book', name: 'first' }] }),
  ];
  const losses = await lossesOf(objects, { persistentvolumeclaims });
  expect(losses.map((loss) => loss.claim)).toEqual(['shop/own', 'shop/data-db-0', 'shop/data-db-12', 'shop/owned']);
});

test("a CRD needs consent only for people's objects, and only if Helm would delete it", async () => {
  const harmless = [book('own'), book('companion'), book('derived', { ownerReferences: [{}] })];
  expect(await lossesOf([crd(), book('own')], { books: harmless }, ['companion'])).toEqual([]);
  const books = [book('own'), book('own', { namespace: 'other' })];
  expect(await lossesOf([crd(), book('own')], { books })).toEqual([
    {
      entry: expect.stringMatching(/^crd\/books.example.com@/),
      what: expect.stringMatching(/with it Book.example.com other\/own$/),
    },
  ]);
  expect(await lossesOf([crd(KEEP)], { books })).toEqual([]);
});
