import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { parse } from 'yaml';
import { labelsAndTaintsPatch } from '../../../../components/clusters/shared/steps/node-in-service';
import { ProxmoxCsiStorage } from '../../../../components/workloads/storage/proxmox-csi';
import { chartSource, csiArgsSchema, secretFiles } from '../../../../components/workloads/storage/proxmox-csi-chart';
import { ancestors, declare } from '../../../support/program';
import { problemsOf } from '../../../support/stack';
import { claimOf, testCluster } from './fixture';

const SETTINGS = { datastore: 'local-lvm', endpoint: 'https://pve.example.net:8006/', region: 'prod' };
const settingsWith = (more = {}) => csiArgsSchema.parse({ ...SETTINGS, ...more });

const program = (args = {}) =>
  declare(() => {
    const cluster = testCluster();
    claimOf(
      new ProxmoxCsiStorage('storage', { cluster, apiToken: 'csi@pve!k8s=hush\n', ...SETTINGS, ...args }),
      cluster,
    );
  });

test('a destroy waits for the disks to go, with the driver and its token still there, even if the cluster goes too', async () => {
  const declared = await program();
  expect(declared.get('PersistentVolumeClaim data').dependencies).toEqual(['Volumes storage']);
  expect([...ancestors(declared, 'Volumes storage')].sort()).toEqual(
    ['Namespace', 'Release', 'Reservation', 'Secret', 'StorageClass'].map((kind) => `${kind} storage`),
  );
  for (const label of ['Volumes storage', 'ProxmoxCsiStorage storage']) {
    expect(declared.get(label).request.deletedwith).toBe('');
  }
});

test('the token is only in the Secret, and a new one restarts the controller', async () => {
  const declared = await program();
  const holders = [...declared.values()].filter(({ inputs }) => JSON.stringify(inputs ?? {}).includes('hush'));
  expect(holders).toMatchObject([{ label: 'Secret storage', secretInputs: ['stringData'] }]);
  const secretOf = (all) => all.get('Release storage').inputs.values.existingConfigSecret;
  expect(secretOf(declared)).toBe(declared.get('Secret storage').inputs.metadata.name);
  expect(secretOf(await program({ apiToken: 'csi@pve!k8s=other' }))).not.toBe(secretOf(declared));
});

test("the config and the class use the plugin's own keys", async () => {
  const url = 'https://pve.example.net:8006/api2/json';
  expect(parse(secretFiles('test', settingsWith(), 'csi@pve!k8s=123')['config.yaml'])).toEqual({
    clusters: [{ url, insecure: false, token_id: 'csi@pve!k8s', token_secret: '123', region: 'prod' }],
  });
  expect((await program({ fsType: 'xfs', ssd: true })).get('StorageClass storage').inputs).toMatchObject({
    metadata: { name: 'proxmox' },
    provisioner: 'csi.proxmox.sinextra.dev',
    parameters: { storage: 'local-lvm', 'csi.storage.k8s.io/fstype': 'xfs', ssd: 'true' },
  });
});

test("a CA reaches the controller beside the user's own values", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'csi-'));
  const caFile = join(folder, 'ca.pem');
  writeFileSync(caFile, rootCertificates[0]);
  const values = { extraVolumes: [{ name: 'theirs' }] };
  const declared = await program({ caFile, values }).finally(() => rmSync(folder, { recursive: true }));
  expect(JSON.stringify(declared.get('Secret storage').inputs)).toContain('BEGIN CERTIFICATE');
  expect(declared.get('Release storage').inputs.values.extraVolumes).toMatchObject([
    { name: 'proxmox-ca' },
    { name: 'theirs' },
  ]);
});

test.each([
  [{}, { chart: 'oci://ghcr.io/sergelogvinov/charts/proxmox-csi-plugin' }],
  [{ chart: 'oci://harbor.test/csi', mirrors: { charts: 'https://mirror.test' } }, { chart: 'oci://harbor.test/csi' }],
  [
    { mirrors: { charts: 'https://mirror.test' } },
    { chart: 'proxmox-csi-plugin', repositoryOpts: { repo: 'https://mirror.test/ghcr.io/sergelogvinov/charts' } },
  ],
])('with %j the chart is %j', (more, source) => {
  expect(chartSource(settingsWith(more))).toEqual(source);
});

test('bad settings are refused together, and a bad token is not echoed', () => {
  const args: any = { cluster: {}, caFile: 'package.json', values: { config: {} } };
  const paths = problemsOf(() => new ProxmoxCsiStorage('storage', args)).map((problem) => problem.split(':')[0]);
  expect(paths).toEqual(['datastore', 'endpoint', 'region', 'apiToken', 'caFile', 'values.config']);
  expect(problemsOf(() => secretFiles('test', settingsWith(), 'hush'))).toEqual([
    'apiToken: is not valid; use user@realm!id=secret',
  ]);
});

test('a node gets its provider ID once', () => {
  const wanted = { labels: {}, unwanted: [], taints: [], providerId: 'proxmox://new/411' };
  const patchOf = (spec): any =>
    labelsAndTaintsPatch({ metadata: { name: 'n', resourceVersion: '1' }, spec, status: {} }, wanted);
  expect(patchOf({}).spec).toEqual({ taints: [], providerID: 'proxmox://new/411' });
  expect(patchOf({ providerID: 'proxmox://old/411' }).spec).toEqual({ taints: [] });
});
