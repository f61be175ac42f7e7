import * as pulumi from '@pulumi/pulumi';
import { ExistingCluster, HelmChart } from '../../../../components';
import { savedChartVersion } from '../../../../lib/kubernetes/chart-version';
import { SavedStack } from '../../../../lib/pulumi/saved-stack';
import { ancestors, declare } from '../../../support/program';
import { chart, file, REMOTE } from './fixture';

const kubeconfig = JSON.stringify({
  'current-context': 'a',
  contexts: [{ name: 'a', context: { cluster: 'a' } }],
  clusters: [{ name: 'a', cluster: { server: 'https://127.0.0.1:1' } }],
});
const shop = (args: () => object) =>
  declare(() => new HelmChart('shop', { cluster: new ExistingCluster('cluster', { kubeconfig }), ...args() }));

test('the release stands between the steps that prepare it and the one that guards its data', async () => {
  const declared = await shop(() => ({ ...REMOTE, version: Promise.resolve('2.0.0'), namespace: 'web' }));
  const before = ['ChartNamespace shop/web', 'ChartName shop/web/shop', 'ChartRevision shop'];
  expect([...ancestors(declared, 'Release shop')]).toEqual(expect.arrayContaining(before));
  expect(declared.get('ChartData shop').dependencies).toContain('Release shop');
  expect(declared.get('Release shop').inputs).toMatchObject({
    ...{ name: 'shop', namespace: 'web', version: '2.0.0', resetValues: true },
    chart: expect.stringMatching(/^\.\/node_modules\/.*shop-2\.0\.0-\w+\.tgz$/),
  });
});

test('values are layered, and secrets stay secret', async () => {
  const declared = await shop(() => ({
    ...{ ...REMOTE, login: { username: 'a' }, password: 'planted' },
    valuesFiles: [file('{ a: 1, b: 1, c: 1, d: 1 }'), file('b: 2')],
    values: { c: pulumi.output(3), d: 3, e: null },
    secretValues: { d: 'planted' },
  }));
  expect(JSON.parse(declared.get('ChartRevision shop').inputs.values.value)).toEqual({
    a: 1,
    b: 2,
    c: 3,
    d: 'planted',
    e: null,
  });
  expect(declared.get('Release shop').secretInputs).toEqual(['values']);
  for (const { inputs = {}, secretInputs } of declared.values()) {
    expect(JSON.stringify(Object.entries(inputs).filter(([key]) => !secretInputs.includes(key)))).not.toContain(
      'planted',
    );
  }
});

test("an edit of a folder's file changes the revision, and a mirror doesn't change the release", async () => {
  const inputsOf = async (label: string, args: object) => (await shop(() => args)).get(label).inputs;
  const contentOf = async (text: string) =>
    (await inputsOf('ChartRevision shop', { chart: chart({ a: text }) })).content;
  expect(await contentOf('a')).not.toBe(await contentOf('b'));
  const mirrored = await inputsOf('Release shop', { ...REMOTE, mirrors: { charts: 'https://mirror.example.net' } });
  expect(mirrored).toEqual(await inputsOf('Release shop', REMOTE));
});

test("a user's chart doesn't pin the version of a built-in one that has its name", () => {
  const type = 'kubernetes:helm.sh/v3:Release';
  const release = (parent: string, version: string) => ({
    type,
    urn: `urn:s::p::proxmox-eksd:index:${parent}$${type}::cluster`,
    outputs: { version },
  });
  const [own, users] = [release('EksDistroCluster', '1.0.0'), release('HelmChart', '2.0.0')];
  expect([[users, own], [users]].map((all) => savedChartVersion(new SavedStack(all), 'cluster'))).toEqual([
    '1.0.0',
    undefined,
  ]);
});
