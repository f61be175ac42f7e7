import { KubernetesOperator } from '../../../../components';
import { layOutOperator } from '../../../../components/workloads/operator/layout';
import { moveLosses } from '../../../../components/workloads/operator/losses';
import { checkStack } from '../../../../config';
import { refusalOf } from '../../../../lib/data-loss/consent';
import { SavedStack } from '../../../../lib/pulumi/saved-stack';
import { declare } from '../../../support/program';
import { problemsOf } from '../../../support/stack';
import { testCluster } from '../storage/fixture';
import { BOOK, crd, deployment, object, save, saveFolder, yamlOf } from './fixture';

const RBAC = 'rbac.authorization.k8s.io/v1';
const ACCOUNT = object('v1', 'ServiceAccount', 'keeper');
const SERVICE = object('v1', 'Service', 'keeper');
const MANAGER = deployment('keeper', { main: 'example.net/keeper:v1' });
const binding = (...namespaces: string[]) =>
  object(RBAC, 'ClusterRoleBinding', 'keeper', {
    subjects: namespaces.map((namespace) => ({ kind: 'ServiceAccount', name: 'keeper', namespace })),
  });
const service = { name: 'keeper', namespace: 'keep' };

const check = (operators: object) => checkStack('The stack', { clusterStack: 'site', operators });
const problems = (objects: object[], namespace?: string) =>
  problemsOf(() => check({ keeper: { manifest: save(objects), namespace } }));
const graph = (args: any, saved = {}) =>
  declare(() => new KubernetesOperator('keeper', { ...args, cluster: testCluster() }), saved);
const objectsIn = (declared: Awaited<ReturnType<typeof graph>>) =>
  [...declared.values()].filter(({ inputs }) => inputs?.metadata);

describe('objects that would land apart from what names them', () => {
  const converted = crd('example.com', 'Book');
  converted.spec.conversion = { strategy: 'Webhook', webhook: { clientConfig: { service } } };

  test.each([
    binding('keep'),
    { ...binding('keep'), kind: 'RoleBinding' },
    object('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', 'keeper', {
      webhooks: [{ clientConfig: { url: 'https://example.net' } }, { clientConfig: { service } }],
    }),
    object('apiregistration.k8s.io/v1', 'APIService', 'v1.example.com', { spec: { service } }),
    converted,
  ])('are named with the $kind, until the key agrees', (referrer) => {
    const objects = [ACCOUNT, SERVICE, referrer];
    const remedy = `keeper \\(named by ${referrer.kind} .*set namespace to keep,`;
    expect(problems(objects)).toEqual([expect.stringMatching(`^operators.keeper.namespace: is missing.*${remedy}`)]);
    expect(problems(objects, 'other')).toEqual([expect.stringMatching(`: is other, .*${remedy}`)]);
    expect(problems(objects, 'keep')).toEqual([]);
  });

  test.each<[string, object[]]>([
    ['names the default namespace', [ACCOUNT, binding('default')]],
    ['names no namespace', [ACCOUNT, binding(undefined)]],
    ['names an account from elsewhere', [SERVICE, binding('monitoring')]],
    ['names two accounts of one name', [ACCOUNT, binding('default', 'keep')]],
    [
      'names another account of the manifest',
      [ACCOUNT, object('v1', 'ServiceAccount', 'keep/keeper'), binding('keep')],
    ],
  ])('a binding that %s is fine', (_, objects) => expect(problems(objects)).toEqual([]));
});

test('the key places the objects that need a namespace and have none, and creates it', async () => {
  const { operators } = check({
    keeper: {
      namespace: 'keep',
      manifest: [
        saveFolder({ '1.yaml': yamlOf([ACCOUNT, binding('keep')]), '2.yaml': yamlOf([MANAGER, ACCOUNT]) }),
        save([
          ...[crd('example.com', 'Book'), crd('example.com', 'Library', ['v1'], 'Cluster')],
          ...[object(RBAC, 'Role', 'kube-system/reader'), object('storage.k8s.io/v1', 'StorageClass', 'fast')],
          object('example.com/v1', 'Library', 'central'),
          object('example.org/v1', 'Signer', 'root'),
        ]),
      ],
      resources: [{ object: BOOK }],
    },
    signers: { manifest: save([crd('example.org', 'Signer', ['v1'], 'Cluster')]) },
  });
  const declared = await graph(operators.find(({ name }) => name === 'keeper').settings);
  const placed = objectsIn(declared).map(({ inputs }) => [inputs.kind, inputs.metadata.namespace]);
  expect(Object.fromEntries(placed)).toStrictEqual({
    ...{ ServiceAccount: 'keep', Deployment: 'keep', Book: 'keep', Role: 'kube-system' },
    ...{ ClusterRoleBinding: undefined, CustomResourceDefinition: undefined, StorageClass: undefined },
    ...{ Library: undefined, Signer: undefined },
  });
  expect(declared.get('ServiceAccount keeper/keep/keeper').dependencies).toContain('OperatorNamespace keeper/keep');
});

test('without the key, or with `default`, the objects are declared as they are written', async () => {
  for (const namespace of [undefined, 'default']) {
    const declared = await graph({ manifest: save([ACCOUNT]), namespace });
    expect(objectsIn(declared)).toMatchObject([{ label: 'ServiceAccount keeper/keeper' }]);
    expect(objectsIn(declared)[0].inputs).toEqual(ACCOUNT);
  }
});

test('an object that may be cluster-scoped keeps its resource when the key changes', async () => {
  const declared = await graph({ manifest: save([BOOK]), namespace: 'keep' });
  expect(declared.get('Book keeper/first').inputs.metadata.namespace).toBe('keep');
});

describe('a change of the key', () => {
  const urn = (token: string, name: string) =>
    `urn:pulumi:test::proxmox-eksd::proxmox-eksd:index:KubernetesOperator$kubernetes:${token}::${name}`;
  const savedIn = (namespace: string, uid = 'one') => ({
    [urn('apps/v1:Deployment', `keeper/${namespace}/keeper`)]: { metadata: { name: 'keeper', namespace, uid } },
    [urn('apps/v1:Deployment', 'other/far/keeper')]: { metadata: { name: 'keeper', namespace: 'far', uid } },
  });
  const manifest = save([ACCOUNT, MANAGER]);
  const refusal = (namespace: string, saved: object, allowDataLoss = []) => {
    const layout = layOutOperator(check({ keeper: { manifest, namespace } }).parsed.operators.keeper, '');
    const resources = Object.entries(saved).map(([urn, outputs]) => ({ urn, type: urn.split(/\$|::/)[3], outputs }));
    return refusalOf(moveLosses('keeper', layout, new SavedStack(resources)), allowDataLoss);
  };

  test('needs consent, whether the key is added, changed or removed', () => {
    expect(refusal('keep', savedIn('default'))).toMatch(/delete Deployment keeper in the namespace default/);
    expect(refusal('new', savedIn('keep'))).toMatch(/- operator\/keeper\/keep@\w{8}$/);
    expect(refusal(undefined, savedIn('keep'))).toMatch(/in the namespace keep/);
    expect(refusal('keep', savedIn('keep'))).toBeUndefined();
    expect(refusal(undefined, savedIn('default'))).toBeUndefined();
  });

  test('has consent for the objects of today only', async () => {
    const entry = refusal('new', savedIn('keep')).split(' ').at(-1);
    expect(refusal('new', savedIn('keep', 'later'), [entry])).toBeDefined();
    const declared = await graph({ manifest, namespace: 'new', allowDataLoss: [entry] }, savedIn('keep'));
    expect(declared.has('Deployment keeper/new/keeper')).toBe(true);
  });
});
