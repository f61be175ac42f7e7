import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'yaml';
import { revisionOf } from '../../../../components/clusters/eks-distro/revision';
import { clusterSettings, problemsOf } from '../../../support/stack';
import { controlPlaneFiles, NO_PASSWORDS } from './fixture';

const folder = mkdtempSync(join(tmpdir(), 'cluster-files-'));
afterAll(() => rmSync(folder, { recursive: true }));

function file(name: string, content: string | Buffer) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const AUDIT = { extraArgs: { 'audit-policy-file': 'audit.yaml', 'audit-log-path': '/var/log/kubernetes/audit.log' } };
const audited = (path: string) => ({ files: { 'audit.yaml': path }, apiServer: AUDIT });

test('a flag that names a file which nothing delivers is refused', () => {
  const apiServer = { extraArgs: { 'audit-policy-file': '/etc/kubernetes/audit-policy.yaml' } };
  expect(problemsOf(() => clusterSettings({ apiServer }))).toEqual([
    expect.stringMatching(/^apiServer.extraArgs.audit-policy-file: .*files: \{ audit-policy.yaml/),
  ]);
});

test('a file reaches the pod whose flag names it, and so does the folder of its log', () => {
  const { files, cluster } = controlPlaneFiles(audited(file('policy', 'rules: []\n')));
  const [mount, logs] = cluster.apiServer.extraVolumes;
  expect(cluster.apiServer.extraArgs).toContainEqual({
    name: 'audit-policy-file',
    value: `${mount.mountPath}/audit.yaml`,
  });
  expect(files[`${mount.hostPath}/audit.yaml`]).toBe('rules: []\n');
  expect(logs).toMatchObject({ hostPath: '/var/log/kubernetes', mountPath: '/var/log/kubernetes', readOnly: false });
  expect(cluster.scheduler.extraVolumes).toBeUndefined();
});

test("etcd gets its files through a patch of kubeadm's manifest", () => {
  const etcd = { extraArgs: { 'client-crl-file': 'crl.pem' } };
  const { files, init } = controlPlaneFiles({ files: { 'crl.pem': file('crl', 'none') }, etcd });
  const { spec } = parse(files[`${init.patches.directory}/etcd.yaml`]);
  expect(files[`${spec.volumes[0].hostPath.path}/crl.pem`]).toBe('none');
  expect(spec.containers[0].volumeMounts).toEqual([
    { name: 'files', mountPath: '/etc/kubernetes/files', readOnly: true },
  ]);
});

test("a file's content rolls the control planes and changes the pod, but its path and its encoding don't", () => {
  const stateWith = (path: string) => ({
    controlPlane: revisionOf(clusterSettings(audited(path)), true, '', NO_PASSWORDS),
    worker: revisionOf(clusterSettings(audited(path)), false, '', NO_PASSWORDS),
    mounted: controlPlaneFiles(audited(path)).cluster.apiServer.extraVolumes[0].hostPath,
  });
  const before = stateWith(file('one', 'rules: []\n'));
  expect(stateWith(file('moved', Buffer.from('\uFEFFrules: []\n', 'utf16le')))).toEqual(before);
  const edited = stateWith(file('one', 'rules: [{ level: None }]\n'));
  expect(Object.keys(before).filter((key) => before[key] !== edited[key])).toEqual(['controlPlane', 'mounted']);
});

test('a missing, binary or huge file and a name with a folder are all refused at once', () => {
  const files = {
    missing: join(folder, 'missing'),
    '../up': file('up', ''),
    binary: file('binary', Buffer.from([0, 200])),
    huge: file('huge', 'x'.repeat(1024 ** 2)),
  };
  expect(problemsOf(() => clusterSettings({ files }))).toEqual([
    expect.stringMatching(/^files.missing: .*a file that exists/),
    expect.stringMatching(/^files.\.\.\/up: .*a file name/),
    expect.stringMatching(/^files.binary: is not UTF-8 text/),
    expect.stringMatching(/^files.huge: .*limit of 1024 KiB/),
  ]);
});

test('a list repeats its flag, and a comma splits nothing', () => {
  const files = Object.fromEntries(['a.crt', 'a.key', 'b.crt', 'b.key'].map((name) => [name, file(name, name)]));
  const apiServer = { extraArgs: { 'tls-sni-cert-key': ['a.crt,a.key', 'b.crt,b.key:b.example.net'] } };
  const { cluster } = controlPlaneFiles({ files, apiServer });
  expect(cluster.apiServer.extraArgs.slice(1)).toEqual([
    { name: 'tls-sni-cert-key', value: '/etc/kubernetes/files/a.crt,/etc/kubernetes/files/a.key' },
    { name: 'tls-sni-cert-key', value: '/etc/kubernetes/files/b.crt,/etc/kubernetes/files/b.key:b.example.net' },
  ]);
});

test('with anonymous-auth off, neither the kubelet nor keepalived asks anonymously', () => {
  const { files, init } = controlPlaneFiles({ apiServer: { extraArgs: { 'anonymous-auth': false } } });
  const [container] = parse(files[`${init.patches.directory}/kube-apiserver.yaml`]).spec.containers;
  const probe = { httpGet: null, tcpSocket: { host: '192.168.30.101', port: 6443 } };
  expect(container).toMatchObject({ startupProbe: probe, livenessProbe: probe, readinessProbe: probe });
  expect(files['/etc/keepalived/keepalived.conf']).toMatch(/script_user root[^]*curl --cert \S+\.crt --key \S+\.key /);
});
