import { mkdirSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import fc from 'fast-check';
import { parseObjects } from '../../../../components/workloads/operator/parse';
import { loadSource } from '../../../../components/workloads/operator/source';
import { PROPERTY } from '../../../support/stack';
import { folder, install, object, save, saveFolder, yamlOf } from './fixture';

const TEXT = yamlOf(install());
const HEAD = 'apiVersion: v1\nkind: Secret\nmetadata: { name: a }\n';

test.each<[string, string | Buffer]>([
  ['CRLF', TEXT.replaceAll('\n', '\r\n')],
  ['a BOM', `\uFEFF${TEXT}`],
  ["PowerShell's UTF-16", Buffer.from(`\uFEFF${TEXT.replaceAll('\n', '\r\n')}`, 'utf16le')],
  ['empty documents', `---\n# nothing\n---\n${TEXT}---\n\n---\n`],
  ['a List', yamlOf([{ apiVersion: 'v1', kind: 'List', items: install() }])],
  ['JSON', JSON.stringify({ kind: 'List', items: install() }, null, '\t')],
  [
    'JSON objects in a row',
    `\uFEFF${install()
      .map((one) => JSON.stringify(one, null, 2))
      .join('\r\n')}\r\n`,
  ],
  ['an empty List', `${TEXT}---\napiVersion: v1\nkind: List\nitems:\n`],
  [
    "the server's own fields",
    yamlOf(install().map((one) => ({ ...one, status: {}, metadata: { ...one.metadata, uid: 'a', generation: 2 } }))),
  ],
])('a file with %s gives the same objects', (_, content) => {
  expect(loadSource(save(content))).toEqual({ objects: install(), errors: [] });
});

test('scalars and merges mean what they do to kubectl', () => {
  const text = `${HEAD}a: &a { mode: 0644, flag: yes, quoted: "no" }\nb: { <<: *a, more: [2026-01-02, 1:20, ., e2, Off] }`;
  const more = ['2026-01-02', '1:20', '.', 'e2', false];
  expect(parseObjects(text).objects[0].b).toEqual({ mode: 420, flag: true, quoted: 'no', more });
});

// These are the values that `kubectl patch --local --output json` prints.
test('numbers and tags mean what they do to kubectl', () => {
  const text = `${HEAD}a: [-0644, +12, 1_000, 0b101, 0o17, 0X1f, 08, .5, 1e3, 010.5, 0b2, _1, 1e999, !!binary aGk=]`;
  const values = [-420, 12, 1000, 5, 15, 31, 8, 0.5, 1000, 10.5, '0b2', '_1', '1e999', 'hi'];
  expect(parseObjects(text).objects[0].a).toEqual(values);
});

test('the items of a typed list take its type', () => {
  const { objects } = parseObjects('{ apiVersion: v1, kind: SecretList, items: [{ metadata: { name: a } }] }');
  expect(objects).toEqual([object('v1', 'Secret', 'a')]);
});

test('an anchor may be used hundreds of times', () => {
  expect(parseObjects(`${HEAD}a: &a x\nb: [${'*a, '.repeat(300)}]`).objects[0].b).toHaveLength(300);
});

const BOMB = [...'abcdefghi'].map((key, i) => `${key}: &k${i} [${(i ? `*k${i - 1}, ` : 'planted, ').repeat(9)}]`);

test.each<[string, string | Buffer, RegExp]>([
  ['nothing', '# empty\n', /holds no object/],
  ['bad YAML', `${HEAD}data:\n  a: "planted\n`, /is not YAML at line \d/],
  ['Latin-1', Buffer.from(`${HEAD}data: { a: planted é }`, 'latin1'), /not UTF-8/],
  ['a web page', '<html>planted</html>', /object at line 1 without a valid apiVersion/],
  ['no name', `${TEXT}---\napiVersion: v1\nkind: Secret\nmetadata: {}`, /line \d\d without a valid metadata.name/],
  ['a circular alias', `${HEAD}data: &planted { a: *planted }`, /aliases at line 1/],
  ['aliases that multiply', HEAD + BOMB.join('\n'), /aliases at line 1/],
  ['JSON that is cut off', '{"kind": "Secret", "data": {"a": "planted"', /is not YAML at line 1/],
  ['JSON without a name', `${JSON.stringify(install()[0])}\n\n{"kind": "planted"}`, /object at line 3/],
  ['no pod', yamlOf([object('apps/v1', 'Deployment', 'a', { spec: {} })]), /without a valid spec.template/],
  ['a kustomization', 'kind: Kustomization\nresources: []', /name its folder/],
  ['a huge object', `${HEAD}data: { a: ${'a'.repeat(1_600_000)} }`, /over 1536 KiB/],
  ['too many objects', `${HEAD}---\n`.repeat(1001), /over 1000 objects/],
])('a file with %s is refused, and not quoted', (_, content, error) => {
  const { errors } = loadSource(save(content));
  expect(errors).toEqual([expect.stringMatching(error)]);
  expect(errors[0]).not.toContain('planted');
});

test('a file over the limit is not read', () => {
  const file = save('');
  truncateSync(file, 2 ** 30);
  expect(loadSource(file).errors).toEqual([expect.stringMatching(/over 16 MiB/)]);
});

test('a damaged file gives objects or errors, and never an exception', () => {
  const damage = fc.tuple(fc.nat(TEXT.length), fc.nat(30), fc.string({ unit: fc.constantFrom(...'\n :-[{&*!"|a') }));
  const holds = ([at, length, text]: [number, number, string]) => {
    const { objects, errors } = parseObjects(TEXT.slice(0, at) + text + TEXT.slice(at + length));
    return objects.length + errors.length > 0;
  };
  fc.assert(fc.property(damage, holds), { ...PROPERTY, numRuns: 100 });
});

describe('a plain folder', () => {
  const secret = (name: string) => object('v1', 'Secret', name);

  test('gives its YAML and JSON files in the order of their names, and nothing from its subfolders', () => {
    const path = saveFolder({
      '9-b.yml': yamlOf([secret('second')]),
      '10-a.yaml': yamlOf([secret('first')]),
      'a.json': JSON.stringify(secret('fourth')),
      'B.yaml': yamlOf([secret('third')]),
      'empty.yaml': '# nothing\n',
      'README.md': '# Install',
      'old.yaml.bak': yamlOf([secret('old')]),
      'LOUD.YAML': yamlOf([secret('loud')]),
      'examples.yaml/one.yaml': yamlOf([secret('example')]),
    });
    expect(loadSource(path)).toEqual({ objects: ['first', 'second', 'third', 'fourth'].map(secret), errors: [] });
  });

  test('names each file that is at fault', () => {
    const path = saveFolder({ 'a.yaml': 'a: [', 'b.yaml': TEXT, 'values.yaml': 'replicas: 1' });
    symlinkSync('nowhere', join(path, 'link.yaml'));
    expect(loadSource(path).errors).toEqual([
      expect.stringMatching(/^has the file a.yaml, which is not YAML/),
      expect.stringMatching(/^has the file link.yaml, which can't be read/),
      expect.stringMatching(/^has the file values.yaml, which has an object at line 1 without/),
    ]);
  });

  test('with files only in its subfolders is refused', () => {
    expect(loadSource(saveFolder({ 'crds/a.yaml': TEXT })).errors[0]).toMatch(/subfolders are not read/);
  });

  test('is limited as a whole', () => {
    const path = saveFolder({ 'a.yaml': '', 'b.yaml': '' });
    for (const name of ['a.yaml', 'b.yaml']) truncateSync(join(path, name), 9 * 2 ** 20);
    expect(loadSource(path).errors).toEqual([expect.stringMatching(/^is over 16 MiB/)]);
  });
});

describe('a kustomize folder', () => {
  const project = join(folder, 'my project');
  const { PATH } = process.env;
  beforeAll(() => mkdirSync(project));
  afterEach(() => (process.env.PATH = PATH));

  function withKubectl(script: string) {
    writeFileSync(join(folder, 'kubectl'), `#!/bin/sh\n${script}`, { mode: 0o755 });
    process.env.PATH = [folder, PATH].join(delimiter);
    return loadSource(project);
  }

  test('goes through kubectl', () => {
    writeFileSync(join(project, 'kustomization.yaml'), TEXT);
    expect(withKubectl('[ "$1" = kustomize ] && cat "$2/kustomization.yaml"').objects).toEqual(install());
    expect(withKubectl('echo "error: no name in {planted}" >&2; exit 1').errors).toEqual([
      'fails in `kubectl kustomize`: no name in ',
    ]);
    process.env.PATH = project;
    expect(loadSource(project).errors[0]).toMatch(/needs kubectl on PATH/);
  });
});
