import { KubernetesOperator } from '../../../../components';
import { ancestors, declare } from '../../../support/program';
import { problemsOf } from '../../../support/stack';
import { testCluster } from '../storage/fixture';
import { BOOK, deployment, install, object, save } from './fixture';

const manifest = save([
  object('example.com/v1', 'Book', 'books/bundled'),
  object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'books'),
  object('v1', 'Secret', 'books/key', { stringData: { key: 'planted' } }),
  deployment('elsewhere/public', { web: 'nginx' }),
  ...install({ proxy: 'gcr.io/kubebuilder/kube-rbac-proxy:v0.13.1', manager: 'controller:latest' }),
]);
const ARGS = {
  manifest,
  images: { manager: 'harbor.example.net/books:v2', proxy: 'example.net/proxy:v1' },
  login: { registry: 'harbor.example.net', username: 'robot$books' },
  password: 'p"lanted',
  resources: [{ object: BOOK, waitFor: 'Ready' }],
};
const graph = (more = {}) =>
  declare(() => new KubernetesOperator('books', { ...ARGS, cluster: testCluster(), ...more }));

let declared: Awaited<ReturnType<typeof graph>>;
beforeAll(async () => (declared = await graph()));

const CRD = 'CustomResourceDefinition books/books.example.com';

test('the URNs stay as they are', () => {
  expect([...declared.values()].map(({ urn }) => urn.split('::').slice(2).join(' ')).sort()).toMatchSnapshot();
});

test('each stage depends on the one before it', () => {
  const down = [
    'Book books/first',
    'Manager books',
    'ValidatingWebhookConfiguration books/books',
    'Deployment books/books/manager',
    'ClusterRole books/books',
    CRD,
    'OperatorNamespace books/books',
    'OperatorTerms books',
  ];
  down.slice(1).forEach((next, index) => expect(ancestors(declared, down[index])).toContain(next));
  expect(ancestors(declared, 'Book books/books/bundled')).toContain('Manager books');
  expect(ancestors(declared, 'Deployment books/books/manager')).toContain('Secret books/books/pull-books');
});

test('images change by name, and only pods of the private registry get its login', () => {
  const pod = (place: string) => declared.get(`Deployment books/${place}`).inputs.spec.template.spec;
  expect(pod('books/manager')).toEqual({
    containers: ['proxy', 'manager'].map((name) => ({ name, image: ARGS.images[name] })),
    imagePullSecrets: [{ name: 'pull-books' }],
  });
  expect(pod('elsewhere/public')).toEqual({ containers: [{ name: 'web', image: 'nginx' }] });
  const { stringData } = declared.get('Secret books/books/pull-books').inputs;
  expect(JSON.parse(stringData.value['.dockerconfigjson'])).toEqual({
    auths: { 'harbor.example.net': { username: 'robot$books', password: 'p"lanted' } },
  });
});

test('the password and the content of Secrets are only in secret inputs', () => {
  const holders = [...declared.values()].flatMap(({ label, inputs, secretInputs }) =>
    Object.keys(inputs ?? {})
      .filter((key) => JSON.stringify(inputs[key]).includes('lanted'))
      .map((key) => [label, secretInputs.includes(key)]),
  );
  expect(Object.fromEntries(holders)).toEqual({
    'Secret books/books/key': true,
    'Secret books/books/pull-books': true,
  });
});

test('CRDs are kept unless asked, and only their provider adopts existing objects', async () => {
  expect(declared.get(CRD).request.retainondelete).toBe(true);
  expect(declared.get('kubernetes books-crds').inputs.upsertExistingObjects).toBe('true');
  const upserted = [...declared.values()].filter(({ request }) => request.provider.includes('books-crds'));
  expect(upserted.map(({ label }) => label)).toEqual([CRD]);
  expect((await graph({ deleteCrds: true })).get(CRD).request.retainondelete).toBe(false);
});

test('when the whole cluster is deleted, the finalizers still run', () => {
  const goesWithCluster = (label: string) => declared.get(label).request.deletedwith !== '';
  expect(['Book books/first', 'Deployment books/books/manager'].map(goesWithCluster)).toEqual([false, true]);
});

test('a login needs a password', () => {
  const args: any = { ...ARGS, password: undefined };
  expect(problemsOf(() => new KubernetesOperator('books', args))).toEqual([
    'login: has no password; set the secret operatorPasswords to {"books": "…"} (password in code)',
  ]);
});
