import { X509Certificate } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { controlPlaneFeatures } from '../../../../components/clusters/eks-distro/control-plane-features';
import { revisionOf } from '../../../../components/clusters/eks-distro/revision';
import { checkStack } from '../../../../config/stack';
import { clusterSettings, example, problemsOf } from '../../../support/stack';
import { ANY_GROUP, BAD_POLICIES, GOOD_POLICY } from './audit-policies';
import { controlPlaneFiles, dualStackNodes, NO_PASSWORDS } from './fixture';

const folder = mkdtempSync(join(tmpdir(), 'features-'));
afterAll(() => rmSync(folder, { recursive: true }));

function file(name: string, content: string | Buffer) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const problemsWith = (more: object) => problemsOf(() => clusterSettings(more));
const flagsOf = ({ extraArgs }) => Object.fromEntries(extraArgs.map(({ name, value }) => [name, value]));

/** The file that one of the API server's flags names, as its pod sees it. */
function fileOfFlag(more: object, flag: string) {
  const { files, cluster } = controlPlaneFiles(more);
  const path = flagsOf(cluster.apiServer)[flag];
  const { hostPath, mountPath } = cluster.apiServer.extraVolumes.find((one) => path.startsWith(one.mountPath));
  return parse(files[path.replace(mountPath, hostPath)]);
}

function stateWith(more: object) {
  const { settings, files } = controlPlaneFiles(more);
  const [controlPlane, worker] = [true, false].map((role) => revisionOf(settings, role, '', NO_PASSWORDS));
  return { controlPlane, worker, files, features: controlPlaneFeatures(settings) };
}

function expectControlPlanesToRoll(from: object, to: object, feature: string) {
  const [before, after] = [stateWith(from), stateWith(to)];
  expect(after.controlPlane).not.toBe(before.controlPlane);
  expect(after.files).not.toEqual(before.files);
  expect(after.worker).toBe(before.worker);
  expect(Object.keys(after.features)).toEqual([feature]);
  expect(after.features).not.toEqual(before.features);
}

test('turning a feature off is the same as never setting it', () => {
  expect(stateWith({ audit: false, exposeMetrics: false })).toEqual({ ...stateWith({}), features: {} });
});

test('MicroK8s refuses each of them by name', () => {
  const { cluster, ...stack } = example('dev');
  const keys = { audit: true, oidc: { issuer: 'https://id.example.net', clientId: 'k' }, exposeMetrics: true };
  const microK8s = { distribution: 'microk8s', name: 'a', vip: cluster.vip, channel: '1.36/stable', ...keys };
  expect(problemsOf(() => checkStack('dev', { ...stack, cluster: microK8s }))).toEqual(
    expect.arrayContaining(
      Object.keys(keys).map((key) => expect.stringContaining(`cluster.${key}: is only for distribution eks-distro`)),
    ),
  );
});

describe('audit', () => {
  const withPolicy = (content: string | Buffer, name = 'policy') => ({ audit: { policyFile: file(name, content) } });

  test('writes a bounded log to a folder of the node', () => {
    const { apiServer } = controlPlaneFiles({ audit: { maxSize: '1GiB', maxAgeDays: 7 } }).cluster;
    expect(flagsOf(apiServer)).toMatchObject({
      'audit-log-path': '/var/log/kubernetes/audit/audit.log',
      'audit-log-maxsize': '1024',
      'audit-log-maxbackup': '9',
      'audit-log-maxage': '7',
    });
    expect(apiServer.extraVolumes[1]).toMatchObject({ hostPath: '/var/log/kubernetes/audit', readOnly: false });
  });

  test("logs no body by default but those of RBAC's objects", () => {
    const { rules } = fileOfFlag({ audit: true }, 'audit-policy-file');
    const withBodies = rules.filter(({ level }) => level.startsWith('Request'));
    expect(withBodies.map(({ resources }) => resources)).toEqual([[{ group: 'rbac.authorization.k8s.io' }]]);
  });

  test('rolls the control planes when it is turned on or changed, however its defaults are written', () => {
    expectControlPlanesToRoll({}, { audit: true }, 'audit logging');
    expectControlPlanesToRoll({ audit: true }, { audit: { maxBackups: 3 } }, 'audit logging');
    for (const audit of ['yes', {}, { maxSize: '100M' }])
      expect(stateWith({ audit })).toEqual(stateWith({ audit: true }));
  });

  test("a policy's rules count, but not its path, its comments or its encoding", () => {
    const own = withPolicy(stringify(GOOD_POLICY));
    expect(fileOfFlag(own, 'audit-policy-file').rules[0]).toEqual(GOOD_POLICY.rules[0]);
    const saved = `\uFEFF---\n# Ours\n${stringify(GOOD_POLICY)}---\n`.replaceAll('\n', '\r\n');
    expect(stateWith(withPolicy(Buffer.from(saved, 'utf16le'), 'moved'))).toEqual(stateWith(own));
    expectControlPlanesToRoll(own, withPolicy(stringify(ANY_GROUP), 'edited'), 'audit logging');
  });

  test.each<[string, object | string]>([
    ...BAD_POLICIES,
    [
      'rules[0].resource is not a known key; did you mean "resources"',
      { ...ANY_GROUP, rules: [{ level: 'None', resource: [] }] },
    ],
    ['the file is not valid YAML: Tabs are not allowed as indentation at line 2', 'rules:\n\t- level: None'],
    ['the file is not valid YAML: Unresolved alias', 'verbs: *all'],
    ['the file must hold exactly one document', ''],
    ['the file must hold exactly one document', 'a: 1\n---\nb: 2'],
    ['the file is over the limit of 128 KiB', '#'.repeat(200_000)],
  ])('a policy is refused if %s', (message, policy) => {
    const text = typeof policy === 'string' ? policy : stringify(policy);
    expect(problemsWith(withPolicy(text))).toEqual([expect.stringContaining(`audit.policyFile: ${message}`)]);
  });

  test("all of a policy's problems are listed, for the cluster's version", () => {
    const policy = { ...ANY_GROUP, rules: [{ level: 'All', resources: 'pods' }, ANY_GROUP.rules[0]] };
    expect(problemsWith({ release: '1-35-9', ...withPolicy(stringify(policy)) })).toEqual([
      expect.stringContaining('rules[0].level is "All"'),
      expect.stringContaining('rules[0].resources[0] must be a mapping'),
      expect.stringContaining('rules[1].resources[0].group is "*", which needs Kubernetes 1.36'),
    ]);
  });

  test('a path in its place is told where it belongs', () => {
    expect(problemsWith({ audit: './policy.yaml' })).toEqual([expect.stringMatching(/^audit: .*\{ policyFile: /)]);
  });

  test('the flags that it sets are refused beside it, and the other audit flags are checked', () => {
    const extraArgs = { 'audit-log-maxage': 3, 'audit-log-mode': 'fast', 'audit-log-compress': true };
    expect(problemsWith({ audit: true, apiServer: { extraArgs } })).toEqual([
      'apiServer.extraArgs.audit-log-maxage: is set by cluster.audit; remove it, and set cluster.audit.maxAgeDays',
      expect.stringMatching(/^apiServer.extraArgs.audit-log-mode: .*blocking/),
    ]);
    expect(problemsWith({ audit: false, apiServer: { extraArgs } })).toEqual([]);
  });
});

describe('oidc', () => {
  const withOidc = (more = {}) => ({ oidc: { issuer: 'https://id.example.net', clientId: 'kubernetes', ...more } });
  const configOf = (more: object) => fileOfFlag(more, 'authentication-config');

  test.each(['https://id.example.net', 'https://id.example.net/', 'https://ID.example.net:443/realms/My%20Team/'])(
    'keeps the issuer %s as it is',
    (issuer) =>
      expect(configOf(withOidc({ issuer })).jwt[0].issuer).toEqual({ url: issuer, audiences: ['kubernetes'] }),
  );

  test.each([
    'id.example.net',
    'http://id.example.net',
    'https://jo:planted@id.example.net',
    'https://id.example.net/?realm=a',
    'https://id.example.net/100%',
    'https://id.example.net/.well-known/openid-configuration',
    'https://kubernetes.default.svc.cluster.local',
    'https://tokens.example.net/',
  ])('refuses the issuer %s', (issuer) => {
    const problems = problemsWith({ ...withOidc({ issuer }), serviceAccountIssuer: 'https://tokens.example.net/' });
    expect(problems).toEqual([expect.stringMatching(/^oidc.issuer: (?!.*planted)/)]);
  });

  test('has the version of the file that the release reads', () => {
    const versions = ['1-33-9', '1-34-9'].map((release) => configOf({ release, ...withOidc() }).apiVersion);
    expect(versions).toEqual(['apiserver.config.k8s.io/v1beta1', 'apiserver.config.k8s.io/v1']);
  });

  test("always puts a prefix before the provider's names, and never one that has rights", () => {
    expect(configOf(withOidc({ prefix: 'corp', usernameClaim: 'email' })).jwt[0].claimMappings).toEqual({
      username: { claim: 'email', prefix: 'corp:' },
      groups: { claim: 'groups', prefix: 'corp:' },
    });
    expect(configOf(withOidc({ prefix: '' })).jwt[0].claimMappings.groups.prefix).toBe('oidc:');
    for (const prefix of ['system', 'system:', 'system:node:', 'kubeadm', 'proxmox-eksd:', ':']) {
      expect(problemsWith(withOidc({ prefix }))).toEqual([expect.stringMatching(/^oidc.prefix: /)]);
    }
  });

  test("the CA's certificates count, but not their file", () => {
    const [one, other] = rootCertificates.slice(0, 2).map((pem) => new X509Certificate(pem).toString());
    const trusting = (name: string, text: string) => withOidc({ caFile: file(name, text) });
    expect(configOf(trusting('ca', one)).jwt[0].issuer.certificateAuthority).toBe(one);
    expect(stateWith(trusting('moved', `# Ours\n${one}`.replaceAll('\n', '\r\n')))).toEqual(
      stateWith(trusting('ca', one)),
    );
    expectControlPlanesToRoll(trusting('ca', one), trusting('edited', other), 'OIDC login');
    expect(problemsWith(trusting('empty', 'none'))).toEqual([expect.stringMatching(/^oidc.caFile: holds no/)]);
  });

  test('the flags that the API server would refuse beside it are named', () => {
    const extraArgs = {
      'oidc-issuer-url': 'https://id.example.net',
      'oidc-client-id': 'kubernetes',
      'feature-gates': 'StructuredAuthenticationConfiguration=false',
      'anonymous-auth': false,
    };
    expect(problemsWith({ release: '1-33-9', ...withOidc(), apiServer: { extraArgs } })).toEqual(
      Object.keys(extraArgs)
        .slice(0, 3)
        .map((name) => expect.stringMatching(`^apiServer.extraArgs.${name}: .*cluster.oidc`)),
    );
  });

  test('the API server gets the proxy only if it needs it for the issuer, and never a password', () => {
    const behind = (proxy: object) => ({ mirrors: { proxy: { url: 'http://proxy.example.net:3128', ...proxy } } });
    const environment = (more: object) => controlPlaneFiles(more).cluster.apiServer.extraEnvs;
    expect(environment({ ...withOidc(), ...behind({}) })).toEqual([
      { name: 'HTTPS_PROXY', value: 'http://proxy.example.net:3128' },
      { name: 'NO_PROXY', value: 'localhost,.svc,.cluster.local,0.0.0.0/0,::/0' },
    ]);
    expect(environment(behind({}))).toBeUndefined();
    expect(environment({ ...withOidc(), ...behind({ noProxy: ['.example.net'] }) })).toBeUndefined();
    const login = { ...withOidc(), proxyPassword: 'planted' };
    expect(problemsWith({ ...login, ...behind({ username: 'jo' }) })).toEqual([
      expect.stringMatching(/^oidc.issuer: .*add id.example.net to mirrors.proxy.noProxy/),
    ]);
    const prod = example();
    const stack = { ...prod, ...behind({ username: 'jo' }), cluster: { ...prod.cluster, ...withOidc() } };
    expect(problemsOf(() => checkStack('prod', stack))).toContainEqual(expect.stringMatching(/^cluster.oidc.issuer: /));
    expect(problemsWith({ ...login, ...behind({ username: 'jo', noProxy: ['id.example.net'] }) })).toEqual([]);
  });
});

describe('exposeMetrics', () => {
  test("opens the servers' and kube-proxy's listeners, and etcd's on the node's own addresses", () => {
    const more = {
      exposeMetrics: true,
      cni: 'routed',
      nodes: dualStackNodes(),
      kubeProxy: { config: { mode: 'ipvs' } },
    };
    const { files, init, cluster } = controlPlaneFiles(more);
    for (const server of [cluster.scheduler, cluster.controllerManager]) {
      expect(flagsOf(server)['bind-address']).toBe('0.0.0.0');
    }
    expect(parse(files[`${init.patches.directory}/etcd-metrics+json.yaml`])[0].value).toBe(
      '--listen-metrics-urls=http://127.0.0.1:2381,http://192.168.30.101:2381,http://[2001:db8:30::101]:2381',
    );
    const kubeProxy = parseAllDocuments(files['/etc/proxmox-eksd/kubeadm.yaml'])[2].toJS();
    expect(kubeProxy).toMatchObject({ mode: 'ipvs', metricsBindAddress: '0.0.0.0:10249' });
    expectControlPlanesToRoll({}, { exposeMetrics: true }, 'metrics endpoints');
  });

  test('a listener that is also set by hand is named', () => {
    const byHand = {
      scheduler: { extraArgs: { 'bind-address': '::' } },
      kubeProxy: { config: { metricsBindAddress: '0.0.0.0' } },
    };
    expect(problemsWith(byHand)).toEqual([]);
    expect(problemsWith({ ...byHand, exposeMetrics: true })).toEqual([
      'scheduler.extraArgs.bind-address: is set by cluster.exposeMetrics; remove one of them',
      'kubeProxy.config.metricsBindAddress: is set by cluster.exposeMetrics; remove one of them',
    ]);
  });
});
