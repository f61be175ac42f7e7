import { sourceOf } from '../../../../components/workloads/chart/source';
import { checkStack } from '../../../../config';
import { parseChartValues } from '../../../../config/secret-maps';
import { problemsOf } from '../../../support/stack';
import { install, save } from '../operator/fixture';
import { archive, chart, file, folder, metadata, REMOTE } from './fixture';

const check = (charts: object, more = {}) => checkStack('The stack', { clusterStack: 'site', charts, ...more });
const OCI = { ...REMOTE, repository: 'oci://example.net/team' };
const DIGEST = `sha256:${'a'.repeat(64)}`;
const manifest = save(install());

test.each<[object, object]>([
  [{ ...REMOTE, repository: 'https://Charts.example.net/index.yaml' }, REMOTE],
  [{ ...REMOTE, repository: ' https://charts.example.net/ ', chart: 'alias/shop' }, REMOTE],
  [{ ...OCI, repository: 'oci://example.net/team/' }, OCI],
  [{ chart: 'oci://example.net/team/shop', version: '1.2.3' }, OCI],
  [{ chart: 'oci://example.net/team/shop:1.2.3' }, OCI],
  [{ repository: 'oci://example.net/team/shop', version: '1.2.3' }, OCI],
  [{ ...OCI, chart: 'oci://example.net/team/shop' }, OCI],
  [{ chart: `oci://example.net/team/shop:1.2.3_b@${DIGEST}` }, { ...OCI, version: '1.2.3+b', digest: DIGEST }],
])('%j is understood', (shop, source) => {
  expect(sourceOf(check({ shop }).parsed.charts.shop)).toEqual(source);
});

// prettier-ignore
test.each<[string, any, RegExp]>([
  ['an empty entry', '', /^chart: is missing/],
  ['no version', { ...REMOTE, version: undefined }, /^version: is missing/],
  ['a range', { ...REMOTE, version: '^1.2.0' }, /^version: .*one exact version/],
  ['a version that YAML read as a number', { ...REMOTE, version: 1.1 }, /^version: .*one exact version/],
  ['the tag latest', { chart: 'oci://example.net/shop:latest' }, /^chart: has the tag latest/],
  ['two versions', { chart: 'oci://example.net/shop:1.0.0', version: '2.0.0' }, /^version: is 2.0.0, but chart has the tag 1.0.0/],
  ['a name that may be there twice', { ...OCI, repository: 'oci://example.net/team/shop' }, /^repository: ends in the chart's name/],
  ['a password in the repository', { ...REMOTE, repository: 'https://a:planted@example.net' }, /^repository: is not valid/],
  ['a password in a reference', { chart: 'oci://a:planted@example.net/shop:1.0.0' }, /^chart: is not a reference/],
  ['a URL as chart', { chart: 'https://a:planted@example.net/shop-1.2.3.tgz' }, /^chart: is a URL/],
  ['a name without its repository', { chart: 'bitnami/redis', version: '1.2.3' }, /^chart: .*or add repository$/],
  ['a missing folder', { chart: './nowhere' }, /^chart: .*no folder or file in the project; correct the path$/],
  ['a path beside a repository', { ...REMOTE, chart: './shop' }, /^repository: is set beside the path/],
  ['a folder that is no chart', { chart: folder({ 'a.yaml': '' }) }, /^chart: has no Chart.yaml/],
  ['a file that is no archive', { chart: file('text') }, /^chart: is not a .tgz archive/],
  ['another version than the archive has', { chart: file(archive()), version: '2.0.0' }, /^chart: has the version 1.2.3/],
  ['a library', { chart: chart({ 'Chart.yaml': metadata('a', 'type: library') }) }, /^chart: is a library/],
  ['a missing dependency', { chart: chart({ 'Chart.yaml': metadata('a', 'dependencies: [{ name: db }]') }) }, /^chart: lacks db .*helm dependency build/],
  ['a missing values file', { ...REMOTE, valuesFiles: 'nowhere.yaml' }, /^valuesFiles\[0\]: .*that exists/],
  ['a broken values file', { ...REMOTE, valuesFiles: [file('a: 1\nb: "planted')] }, /^valuesFiles\[0\]: is not YAML at line 2/],
  ['a list as values', { ...REMOTE, valuesFiles: [file('- planted')] }, /^valuesFiles\[0\]: is not a mapping/],
  ['a login without its password', { ...REMOTE, login: { username: 'a' } }, /^login: has no password/],
  ['a long release name', { ...REMOTE, release: 'a'.repeat(54) }, /^release: .*at most 53/],
  ['a wait for nothing', { ...REMOTE, after: 'db' }, /^after\[0\]: is db, which is no other entry/],
  ['a wait for a section', { ...REMOTE, after: 'rabbitmq' }, /^after\[0\]: .*after that section anyway/],
  ['a wait for itself', { ...REMOTE, after: 'charts.shop' }, /^after: makes a cycle/],
])('%s is refused', (_, shop, problem) => {
  const problems = problemsOf(() => check({ shop })).map((line) => line.replace('charts.shop.', ''));
  expect(problems).toEqual([expect.stringMatching(problem)]);
  expect(problems[0]).not.toContain('planted');
});

test('entries that clash are all reported, beside a broken one', () => {
  const shared = { ...REMOTE, namespace: 'shop', release: 'shop' };
  const charts = {
    broken: { ...REMOTE, namespace: 'no good' },
    a: { ...shared, podSecurity: 'baseline', after: 'books' },
    b: { ...shared, podSecurity: 'restricted', first: true, after: 'a' },
    books: REMOTE,
  };
  const paths = problemsOf(() => check(charts, { operators: { books: { manifest } } })).map(
    (line) => line.split(':')[0],
  );
  const expected = ['a.after[0]', 'b.after[0]', 'b.podSecurity', 'b.release', 'broken.namespace'];
  expect(paths.sort()).toEqual(expected.map((path) => `charts.${path}`));
});

test('charts and operators wait for each other, but not in a cycle', () => {
  const operators = { books: { manifest, after: ['db'] } };
  const { order } = check({ shop: { ...REMOTE, after: 'Books' }, db: REMOTE }, { operators });
  expect(order.map(({ path }) => path)).toEqual(['charts.db', 'operators.books', 'charts.shop']);
  expect(problemsOf(() => check({ db: { ...REMOTE, after: 'books' } }, { operators }))).toEqual([
    expect.stringContaining('a cycle, operators.books after charts.db after operators.books'),
  ]);
});

test('chartValues is JSON or YAML, and an error does not quote it', () => {
  expect(parseChartValues('Shop: { key: "007" }')).toEqual(parseChartValues('{"shop": {"key": "007"}}'));
  for (const text of ['planted', '{"key": "planted"}', '{"shop": "planted']) {
    expect(() => parseChartValues(text)).toThrow(/^chartValues (?!.*planted)/);
  }
});
