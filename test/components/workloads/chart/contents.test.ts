import { crdsOf } from '../../../../components/workloads/chart/crds';
import { digestOf, readArchive, readChart } from '../../../../components/workloads/chart/files';
import { changedPaths } from '../../../../components/workloads/chart/preview';
import { mergeHelmValues, parseValues } from '../../../../components/workloads/chart/values';
import { union } from '../../../../lib/kubernetes/helm-recovery';
import { archive, chart, metadata } from './fixture';

test("a chart's digest follows its files, and not their place, their packing or what Helm ignores", () => {
  const files = { 'templates/a.yaml': 'a', '.helmignore': '*.swp\nci/' };
  const digest = digestOf(readChart(chart(files)));
  expect(digestOf(readChart(chart({ ...files, 'a.swp': '', 'ci/a': '', 'templates/.a': '' })))).toBe(digest);
  expect(digestOf(readArchive(archive(chart(files))))).toBe(digest);
  expect(digestOf(readChart(chart({ ...files, 'templates/a.yaml': 'b' })))).not.toBe(digest);
});

test('a values file is read as Helm reads it, however it was saved', () => {
  const text =
    'a: &a { on: yes, mode: 0644, tag: "1.10" }\r\nb: { <<: *a, day: 2026-01-01, x.y: ~ }\r\n---\r\nc: 12345678901\r\n';
  const a = { true: true, mode: 420, tag: '1.10' };
  const values = { a, b: { ...a, day: '2026-01-01', 'x.y': null }, c: 12345678901 };
  for (const encoding of ['utf8', 'utf16le'] as const) {
    expect(parseValues(Buffer.from(`\uFEFF${text}`, encoding))).toEqual(values);
  }
  expect(parseValues('# Nothing.')).toEqual({});
});

test('mappings are merged, and a list or a null replaces', () => {
  const merged = mergeHelmValues({ a: { b: 1, c: { d: 1 } }, list: [1] }, { a: { c: null, e: 2 }, list: [] });
  expect(merged).toEqual({ a: { b: 1, c: null, e: 2 }, list: [] });
});

test('changed paths tell a null and an empty mapping from nothing, and a dot from a level', () => {
  const after = { same: { a: 1 }, 'a.b': { c: 2 }, off: null, empty: {}, list: [2] };
  const paths = changedPaths({ same: { a: 1 }, gone: { a: 1 }, list: [1] }, after);
  expect(paths).toEqual(['gone.a', 'list', 'a\\.b.c', 'off', 'empty']);
});

test("the CRDs are the chart's own, and those of the subcharts that are on", () => {
  const crd = (name: string) =>
    `{ apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: { name: ${name} } }`;
  const dependencies = '[{ name: db, alias: sql, condition: sql.enabled }, { name: cache, tags: [fast] }]';
  const files = readChart(
    chart({
      'Chart.yaml': metadata('shop', `dependencies: ${dependencies}`),
      'crds/a.yaml': `---\n${crd('own')}\n---\n`,
      'charts/db.tgz': archive(
        chart({ 'Chart.yaml': metadata('db'), 'values.yaml': 'enabled: false', 'crds/a.yml': crd('db') }),
      ),
      'charts/cache/Chart.yaml': metadata('cache'),
      'charts/cache/crds/a.yaml': crd('cache'),
    }),
  );
  const names = (values) => crdsOf(files, values).map((object) => object.metadata.name);
  expect(names({})).toEqual(['own', 'cache']);
  expect(names({ sql: { enabled: true }, tags: { fast: false } })).toEqual(['own', 'db']);
});

test('after a failed upgrade, Helm starts from all that either revision had', () => {
  const object = (kind: string, spec = {}) => ({ apiVersion: 'v1', kind, metadata: { name: 'a' }, spec });
  const pod = (env: string[], more: object) =>
    object('Pod', { containers: [{ name: 'a', env: env.map((name) => ({ name })) }], ...more });
  const objects = [
    pod(['OLD'], { args: ['a'], old: 1 }),
    object('Old'),
    pod(['NEW'], { args: ['b'], new: 1 }),
    object('New'),
  ];
  expect(union({ name: 'a', namespace: 'a' }, objects)).toEqual([
    pod(['OLD', 'NEW'], { args: ['b'], old: 1, new: 1 }),
    object('Old'),
    object('New'),
  ]);
});
