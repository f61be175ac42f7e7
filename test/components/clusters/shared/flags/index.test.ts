import fc from 'fast-check';
import { kubeletConfigProblems, logFolders, resolveFiles } from '../../../../../components/clusters/shared/flags';
import { entriesOf, isMisspelling } from '../../../../../components/clusters/shared/flags/table';
import { BAD, FILES, GOOD, problemsWith, type Target } from './inputs';

test.each(GOOD)('good input for %s passes', (target, input) => {
  expect(problemsWith(target, input)).toEqual([]);
});

test.each(BAD)('%s: %j is refused', (target, input, message) => {
  expect(problemsWith(target, input)).toEqual([expect.stringMatching(message)]);
});

// prettier-ignore
test.each<[Target, object, RegExp]>([
  ['apiServer', { 'event-ttl': ['1h', '2h'] }, /^event-ttl: counts only once/],
  ['etcd', { 'listen-metrics-urls': ['http://[::1]:1', 'http://[::1]:2'] }, /one value, with commas in it/],
  ['etcd', { 'wal-dir': '/mnt/wal' }, /a restart would lose the data/],
  ['apiServer', { 'audit-log-path': '/etc/kubernetes/pki/audit.log' }, /mounted read-only/],
  ['apiServer', { 'audit-policy-file': './audit.yaml' }, /write audit.yaml to use that entry/],
  ['apiServer', { 'oidc-ca-file': '/etc/kubernetes/pki/../ca.pem', 'oidc-issuer-url': 'https://a', 'oidc-client-id': 'a' }, /not mounted/],
  ['scheduler', { help: 'true' }, /exit at once/],
  ['kubelet', { 'client-ca-file': 'a.crt' }, /reaches only the control planes/],
  ['kubelet.config', { 'max-pods': 1 }, /^max-pods: is not a field of KubeletConfiguration; use "maxPods"$/],
  ['kubelet.config', { maxPdos: 1 }, /use "maxPods"/],
  ['kubelet.config', { authentication: { anonymous: { enable: false } } }, /^authentication.anonymous.enable: .*"enabled"/],
  ['kubelet.config', { swapBehavior: 'NoSwap' }, /move it to memorySwap.swapBehavior/],
  ['kubelet.config', { reservedSystemCPUs: '0-1', 4: null }, /^4: .*at a comma/],
  ['kubelet.config', { evictionSoft: { 'memory.available': '1Gi' } }, /needs a grace period/],
  ['kubelet.config', { cpuManagerPolicy: 'static' }, /set reservedSystemCPUs/],
  ['kubeProxy.config', { strictARP: true }, /move it to ipvs.strictARP/],
])('%s: %j fails later or is ignored, and is refused', (target, input, message) => {
  expect(problemsWith(target, input)).toEqual([expect.stringMatching(message)]);
});

test('a flag is judged by the version that the cluster runs', () => {
  expect(problemsWith('kubelet', { 'pod-infra-container-image': 'pause' }, { minor: 34 })).toEqual([]);
  expect(problemsWith('etcd', { 'feature-gates': 'InitialCorruptCheck=true' }, { minor: 35 })).toEqual([
    expect.stringContaining('only from Kubernetes 1.36 on'),
  ]);
});

test('a version that is newer than the table gets only the certain refusals', () => {
  const later = { 'something-new': '1', 'feature-gates': 'SomethingNew=true', 'enable-admission-plugins': 'Later' };
  expect(problemsWith('apiServer', later, { minor: 99 })).toEqual([]);
  const wrong = { profiling: 'no', profilng: 'true', 'cloud-provider': 'aws', 'two words': 'a', rbac: '' };
  expect(problemsWith('apiServer', wrong, { minor: 99 }).map((line) => line.split(':')[0])).toEqual(Object.keys(wrong));
});

test('MicroK8s reads any file of its host, and has flags of its own in place', () => {
  const microk8s = { distribution: 'microk8s' };
  const flags = {
    'audit-policy-file': '/etc/audit.yaml',
    'token-auth-file': '${SNAP_DATA}/credentials/tokens.csv',
    'enable-admission-plugins': 'EventRateLimit',
  };
  expect(problemsWith('apiServer', flags, microk8s)).toEqual([]);
  expect(problemsWith('scheduler', { 'leader-elect-renew-deadline': '20s' }, microk8s)).toEqual([]);
  expect(problemsWith('scheduler', { config: 'scheduler.yaml' }, microk8s)).toHaveLength(1);
});

test("the kubelet's flags and fields complete each other", () => {
  const [flags, config] = [{ 'image-gc-high-threshold': '70' }, { imageGCLowThresholdPercent: 60 }];
  expect(problemsWith('kubelet', flags, { kubeletConfig: () => config })).toEqual([]);
  const soft = { evictionSoft: { 'memory.available': '1Gi' } };
  expect(kubeletConfigProblems(soft, 36, { 'eviction-soft-grace-period': 'memory.available=1m' })).toEqual([]);
});

test('fields that a later Kubernetes might add pass, as each real one would have', () => {
  const later = { podCIDRs: 1, failCgroupV2: 1, evictionMaximumReclaim: 1 };
  expect(problemsWith('kubelet.config', later)).toEqual([]);
  const fields = entriesOf('kubeletConfig', 36).flatMap(({ name }) => (name.includes('.') ? [] : name));
  expect(fields.filter((typed) => fields.some((field) => field !== typed && isMisspelling(typed, field)))).toEqual([]);
});

test("only a file's name becomes a path", () => {
  const flags = { 'tls-sni-cert-key': ['a.crt,/etc/ssl/certs/a.key:b.crt,b.key'], 'oidc-client-id': 'a.crt' };
  expect(resolveFiles('apiServer', { ...flags, 'audit-policy-file': 'audit.yaml' }, FILES)).toEqual({
    'tls-sni-cert-key': ['/etc/kubernetes/files/a.crt,/etc/ssl/certs/a.key:b.crt,b.key'],
    'oidc-client-id': 'a.crt',
    'audit-policy-file': '/etc/kubernetes/files/audit.yaml',
  });
});

test.each([
  ['/var/log/kubernetes/audit.log', ['/var/log/kubernetes']],
  ...['-', '/dev/stdout', '/audit.log', '/etc/audit.log', '/usr/local/bin/audit.log'].map((path) => [path, []]),
] as [string, string[]][])('an audit log at %s needs the folders %j', (path, folders) => {
  expect(logFolders('apiServer', { 'audit-log-path': path })).toEqual(folders);
});

test('any value of any flag or field gets a verdict, and each problem has a path', () => {
  const text = fc.oneof(
    fc.string(),
    fc.constantFrom('0', '1', '-1', 'true', 'false', '1h', '5%', 'a=b', 'constructor'),
  );
  const targets = [
    ...(['apiServer', 'controllerManager', 'scheduler', 'etcd', 'kubelet'] as const).map(
      (name) => [name, name] as const,
    ),
    ['kubelet.config', 'kubeletConfig'],
    ['kubeProxy.config', 'kubeProxyConfig'],
  ] as const;
  for (const [target, section] of targets) {
    const name = fc.constantFrom('constructor', ...entriesOf(section, 36).map((entry) => entry.name));
    const value = target === section ? fc.oneof(text, fc.array(text)) : fc.oneof(text, fc.jsonValue({ maxDepth: 2 }));
    const property = fc.property(fc.dictionary(name, value), (input) =>
      problemsWith(target, input).every((line) => !line.startsWith(':')),
    );
    fc.assert(property, { seed: 1, numRuns: 40 });
  }
});
