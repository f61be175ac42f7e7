import { checkStack } from '../../../../config';
import { problemsOf } from '../../../support/stack';
import { BOOK, crd, deployment, install, ISSUER, object, save } from './fixture';

const check = (operators: object, more = {}) => checkStack('The stack', { clusterStack: 'site', operators, ...more });
const manifest = save(install());
const LOGIN = { registry: 'example.net', username: 'robot$books' };
const TWO = save([...install(), deployment('books/other', { manager: 'example.net/other:v1' })]);

// prettier-ignore
test.each<[string, any, RegExp]>([
  ['no manifest', '', /^manifest: is missing/],
  ['a path to nothing', { manifest: 'nowhere.yaml' }, /^manifest: .*that exists/],
  ['YAML in place of a path', { manifest: `planted: ${'a'.repeat(300)}\nb: 1` }, /^manifest: is not valid/],
  ['an empty file', { manifest: save('') }, /^manifest: holds no object/],
  ['an empty list', { manifest: [] }, /^manifest: is an empty list/],
  ['a list with a path to nothing', { manifest: [manifest, 'nowhere.yaml'] }, /^manifest\[1\]: .*that exists/],
  ['a list that has an object in two forms', { manifest: [manifest, save(install({ manager: 'other' }))] }, /^manifest\[1\]: repeats Deployment.apps books\/manager \(in manifest\[0\]\)/],
  ['a bare URL', { manifest: 'https://a:planted@example.net/a.yaml' }, /^manifest: is a URL without its checksum.*sha256sum/],
  ['a URL without its checksum', { manifest: [manifest, { url: 'https://example.net/a.yaml' }] }, /^manifest\[1\]: is a URL without its checksum/],
  ['a checksum that is cut off', { manifest: { url: 'https://example.net/a.yaml', sha256: 'abc' } }, /^manifest.sha256: .*sha256sum/],
  ['a bad namespace', { manifest, namespace: 'my books' }, /^namespace: /],
  ['the placeholder image', { manifest: save(install({ manager: 'controller:latest' })) }, /^images.manager: is missing.*placeholder/],
  ['the withdrawn proxy', { manifest: save(install({ proxy: 'gcr.io/kubebuilder/kube-rbac-proxy:v0.13.1' })) }, /^images.proxy: .*withdrawn.*quay.io\/brancz\/kube-rbac-proxy:v0.13.1/],
  ['an unknown container', { manifest, images: { controller: 'a' } }, /^images.controller: .*the manifest has manager$/],
  ['an ambiguous container', { manifest: TWO, images: { manager: 'a' } }, /^images.manager: .*manager\/manager or other\/manager/],
  ['a URL as image', { manifest, images: { manager: 'https://a:planted@example.net/a' } }, /^images.manager: is not valid/],
  ['a login for nothing', { manifest, login: { ...LOGIN, registry: 'other.net' } }, /^login.registry: .*come from example.net/],
  ['an object twice', { manifest, resources: [{ object: BOOK }, save([{ ...BOOK, metadata: { name: 'first', namespace: 'default' } }])] }, /^resources\[1\]: repeats Book.example.com first \(in resources\[0\].object\)/],
  ['a version that is not served', { manifest, resources: { object: { ...BOOK, apiVersion: 'example.com/v2' } } }, /^resources\[0\].object: .*serves v1/],
  ['a resource with no source', { manifest, resources: [{ waitFor: 'Ready' }] }, /^resources\[0\]: needs either file or object/],
  ['a nameless resource', { manifest, resources: [{ object: { ...BOOK, metadata: {} } }] }, /^resources\[0\].object: .*metadata.name/],
  ['a JSONPath to wait for', { manifest, resources: [{ object: BOOK, waitFor: '{.status}' }] }, /^resources\[0\].waitFor: .*Ready/],
])('%s is refused', (_, books, problem) => {
  const problems = problemsOf(() => check({ books }, { operatorPasswords: true }));
  expect(problems.map((text) => text.replace(/^operators\.books\./, ''))).toEqual([expect.stringMatching(problem)]);
  expect(problems[0]).not.toContain('planted');
});

test('the problems of several entries come at once', () => {
  const operators = {
    first: { manifest: save('a: ['), timeout: 5, resources: [save('')] },
    second: { manifest, login: LOGIN, images: { other: 'a' } },
    third: { manifest },
  };
  expect(problemsOf(() => check(operators)).map((text) => text.split(':')[0].replace('operators.', ''))).toEqual([
    ...['first.timeout', 'first.manifest', 'first.resources[0]', 'second.images.other', 'second.login', 'third'],
  ]);
});

test('settings are taken as people type them', () => {
  const books = {
    Manifest: ` ${TWO} `,
    images: { 'Other/Manager': ' Example.net:5000/a:V1 ' },
    login: { registry: 'https://Example.net:5000/', username: 'a' },
    resources: { object: BOOK, waitfor: 'condition=Degraded = false', timeout: '2 min' },
    deleteCRDs: 'no',
  };
  expect(check({ ' Books': books }, { operatorPasswords: true }).operators).toMatchObject([
    {
      name: 'books',
      hasLogin: true,
      settings: {
        manifest: TWO,
        images: { 'other/manager': 'Example.net:5000/a:V1' },
        login: books.login,
        resources: [{ object: BOOK, waitFor: 'condition=Degraded = false', timeout: '2 min' }],
        deleteCrds: false,
      },
    },
  ]);
});

describe('an entry that uses the kinds of another', () => {
  const books = { manifest: save([...install(), ISSUER]) };
  const issuers = crd('cert-manager.io', 'Issuer');

  test('comes after it', () => {
    const { operators } = check({ books, certs: { manifest: save([object('v1', 'Namespace', 'books'), issuers]) } });
    expect(operators.map(({ name, after, settings }) => [name, after, settings.providedGroups])).toEqual([
      ['certs', [], []],
      ['books', ['certs'], ['cert-manager.io']],
    ]);
  });

  test("can't also come before it", () => {
    expect(problemsOf(() => check({ books, certs: { manifest: save([issuers, BOOK]) } }))).toEqual([
      expect.stringMatching(/^operators: books, certs wait for each other/),
    ]);
  });
});
