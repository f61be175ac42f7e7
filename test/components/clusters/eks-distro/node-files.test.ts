import { readFileSync } from 'node:fs';
import Ajv from 'ajv';
import { parseAllDocuments } from 'yaml';
import { ciliumValues } from '../../../../components/clusters/eks-distro/cilium';
import { sortsIssuerLast } from '../../../../components/clusters/eks-distro/kubeadm';
import { nodeFiles } from '../../../../components/clusters/eks-distro/node-files';
import { revisionOf } from '../../../../components/clusters/eks-distro/revision';
import { SCRIPTS } from '../../../../components/clusters/eks-distro/scripts';
import { commandLine, scriptText, withTimeoutFactor } from '../../../../lib/ssh/script';
import { referenceFile } from '../../../lab/proxmox/fixture';
import { clusterSettings, plainNode } from '../../../support/stack';
import { dualStackNodes, manifest, NO_PASSWORDS } from './fixture';

const controlPlane = { name: 'cp', address: '192.168.30.101', controlPlane: true };
const files = (more = {}, passwords = NO_PASSWORDS) =>
  nodeFiles(clusterSettings(more), manifest, controlPlane, passwords);

test("a control plane's files, exactly", () => {
  expect(files()).toMatchSnapshot();
});

test('no file of a node depends on the other nodes', () => {
  const nodes = [
    plainNode('cp', 101, 'control-plane'),
    plainNode('b', 102, 'control-plane'),
    plainNode('c', 103, 'control-plane'),
  ];
  expect(files({ cni: 'routed', nodes })).toEqual(files({ cni: 'routed' }));
});

test("a longer healthTimeout lengthens the timeouts of kubeadm, keepalived and the node's scripts", () => {
  const slow = { rollout: { healthTimeout: '12m' } };
  const [init] = parseAllDocuments(files(slow)['/etc/proxmox-eksd/kubeadm.yaml']);
  expect(init.toJS().timeouts).toMatchObject({ controlPlaneComponentHealthCheck: '12m', etcdAPICall: '6m' });
  expect(files(slow)['/etc/keepalived/keepalived.conf']).toMatch(/--max-time 9 .*\n {2}interval 3\n {2}timeout 12\n/);

  const init3 = withTimeoutFactor(SCRIPTS.init, clusterSettings(slow).nodes[0].timeoutFactor);
  expect(commandLine(init3, 'cp')).toContain(` ${3 * SCRIPTS.init.seconds} bash`);
  expect(scriptText(init3, {})).toContain("TIMEOUT_FACTOR='3'");
  expect(files({ rollout: { healthTimeout: '5s' } })).toEqual(files());
});

test("users' text stays text in YAML, TOML, a unit file and a URL", () => {
  const text = `a "b" 'c' $HOME %n \\ #: @/`;
  const mirrors = {
    registries: { 'docker.io': { url: 'https://harbor.example.net/hub/', username: text } },
    proxy: { url: 'http://proxy.example.net:3128/', username: 'ops', noProxy: '.example.net' },
  };
  const apiServer = { extraArgs: { 'external-hostname': text, 'etcd-prefix': 'no' } };
  const kubelet = { extraArgs: { 'provider-id': text } };
  const written = files(
    { apiServer, kubelet, mirrors, registryPasswords: {}, proxyPassword: '' },
    { registries: { 'docker.io': text }, proxy: text },
  );

  const cluster = parseAllDocuments(written['/etc/proxmox-eksd/kubeadm.yaml'], { version: '1.1' })[1].toJS();
  expect(cluster.apiServer.extraArgs.slice(1)).toEqual([
    { name: 'external-hostname', value: text },
    { name: 'etcd-prefix', value: 'no' },
  ]);
  expect(written['/etc/systemd/system/kubelet.service']).toContain(
    String.raw`"--provider-id=a \"b\" 'c' $$HOME %%n \\ #: @/"`,
  );
  expect(written['/etc/containerd/config.toml']).toContain(
    `"harbor.example.net".auth]\nusername = ${JSON.stringify(text)}`,
  );
  expect(written['/etc/containerd/mirrors.d/docker.io/hosts.toml']).toContain(
    'server = "https://harbor.example.net/v2/hub"',
  );
  const [proxy, , bypass] = written['/etc/containerd/proxy.env'].split('\n');
  expect(proxy).toMatch(/^http_proxy=[\w:/@%.-]+$/);
  expect(decodeURIComponent(new URL(proxy.slice('http_proxy='.length)).password)).toBe(text);
  expect(bypass).toContain('192.168.30.100,192.168.30.0/24,10.244.0.0/16,10.96.0.0/12,.example.net');
});

describe("a node's revision", () => {
  const revisions = (more = {}) =>
    [true, false].map((isControlPlane) => revisionOf(clusterSettings(more), isControlPlane, '', NO_PASSWORDS));
  const rolls = (more: object) => revisions(more).map((revision, i) => revision !== revisions()[i]);

  test('is pinned, since a new one drains every node of every stack', () => {
    expect(revisions()).toMatchInlineSnapshot(`
     [
       "6ebf36732a7f0b3d",
       "945b659e2c7339d6",
     ]
    `);
  });

  test('of a control plane is new only where kubeadm would sort its issuer behind the default one', () => {
    const sorts = (release: string, host: string) =>
      sortsIssuerLast(clusterSettings({ release, serviceAccountIssuer: `https://${host}.example.net` }));
    expect([
      sorts('1-34-15', 'oidc'),
      sorts('1-34-15', 'issuer'),
      sorts('1-34-16', 'oidc'),
      sorts('1-36-7', 'oidc'),
    ]).toEqual([true, false, false, false]);
  });

  test.each([
    [{ release: '1-36-8' }, [true, true]],
    [{ kubelet: { config: { maxPods: 50 } } }, [true, true]],
    [{ mirrors: { registries: { 'docker.io': { url: 'https://m.example' } } } }, [true, true]],
    [{ rollout: { healthTimeout: '20m' } }, [false, false]],
    [{ extraSans: ['api.example.net'] }, [true, false]],
    [{ scheduler: { extraArgs: { v: 2 } } }, [true, false]],
    [{ endpoint: 'api.example.net' }, [true, false]],
    [{ rollout: { maxUnavailable: 3 }, backup: { keep: 3 }, region: 'west', rotateAdmin: 1 }, [false, false]],
  ])('for %j rolls [control planes, workers]: %j', (more, expected) => {
    expect(rolls(more)).toEqual(expected);
  });
});

(process.env.REFERENCE_DATA ? test : test.skip)(
  "Cilium's values fit its chart's schema, and a user's are merged in",
  () => {
    const schema = JSON.parse(readFileSync(referenceFile('cilium-1.20.0.values.schema.json'), 'utf8'));
    const values = ciliumValues(
      clusterSettings({
        nodes: dualStackNodes(),
        cilium: { loadBalancer: '192.168.30.192/27', values: { operator: { replicas: 3 } } },
      }),
    );
    const unknownKeys = (value: any, within: any): string[] =>
      Object.keys(value).flatMap((key) => {
        if (!within.properties[key]) return key;
        return typeof value[key] === 'object' ? unknownKeys(value[key], within.properties[key]) : [];
      });
    expect(unknownKeys(values, schema)).toEqual([]);
    expect(new Ajv({ strict: false }).validate(schema, values)).toBe(true);
    expect(values).toMatchObject({
      ipam: { mode: 'kubernetes' },
      operator: { replicas: 3, rollOutPods: true },
      l2announcements: { enabled: true },
      ipv6: { enabled: true },
    });
  },
);
