import { parse } from 'yaml';
import { EksDistroCluster } from '../../../../components';
import { invariantsOf } from '../../../../components/clusters/eks-distro';
import { ciliumValues } from '../../../../components/clusters/eks-distro/cilium';
import { parseEndpoint } from '../../../../components/clusters/shared/api-address';
import { invariantViolations } from '../../../../components/clusters/shared/steps/invariants';
import { declare } from '../../../support/program';
import { clusterArgs, clusterSettings, problemsOf } from '../../../support/stack';
import { controlPlaneFiles } from './fixture';

const NAMED = { endpoint: 'api.example.net:6443' };
const BALANCED = { vip: undefined, endpoint: 'lb.example.net:8443' };

async function declared(more: object) {
  const servers = {};
  let cluster: EksDistroCluster;
  await declare(() => {
    cluster = new EksDistroCluster('test', clusterArgs(more));
    for (const key of ['kubeconfig', 'workloadKubeconfig']) {
      cluster[key].apply((text) => (servers[key] = parse(text).clusters[0].cluster.server));
    }
  });
  return { cluster, servers };
}

test.each([
  ['api.example.net', { host: 'api.example.net' }],
  ['API.Example.net.:6443', { host: 'api.example.net', port: 6443 }],
  ['https://api.example.net:8443/', { host: 'api.example.net', port: 8443 }],
  ['https://api.example.net', { host: 'api.example.net', port: 443 }],
  ['192.168.30.9:6443', { host: '192.168.30.9', port: 6443 }],
  ...['http://api.example.net', 'api.example.net:70000', '192.168.30.300', 'a b', 'https://x/k8s', 'u:p@x'].map(
    (text) => [text, undefined],
  ),
])('the endpoint %s is %j', (text: string, expected) => {
  expect(parseEndpoint(text)).toEqual(expected);
});

test.each([
  [{ vip: undefined }, /^vip: is missing; .* or set endpoint/],
  [{ vip: 'api.example.net' }, /^vip: .*a DNS name goes in endpoint/],
  [{ endpoint: 'api.example.net:443' }, /^endpoint: has port 443, but the VIP serves on 6443/],
  [{ endpoint: '192.168.30.9' }, /^endpoint: 192.168.30.9 is not the VIP/],
  [{ ...BALANCED, endpoint: 'localhost:6443' }, /^endpoint: localhost means itself to each node/],
  [{ ...BALANCED, endpoint: '10.96.0.9' }, /^endpoint: 10.96.0.9 is inside serviceSubnet/],
  [{ ...BALANCED, routerId: 7 }, /^routerId: is for keepalived/],
])('%j is refused', (more, message) => {
  expect(problemsOf(() => clusterSettings(more))).toEqual([expect.stringMatching(message)]);
});

test("a name for the VIP is in the certificate and in people's kubeconfig, and nothing else depends on it", async () => {
  const { settings, cluster: kubeadm } = controlPlaneFiles(NAMED);
  expect(kubeadm.apiServer.certSANs).toContain('api.example.net');
  expect(kubeadm.controlPlaneEndpoint).toBe('192.168.30.100:6443');
  expect(ciliumValues(settings).k8sServiceHost).toBe('192.168.30.100');

  const { cluster, servers } = await declared(NAMED);
  expect(servers).toEqual({
    kubeconfig: 'https://api.example.net:6443',
    workloadKubeconfig: 'https://192.168.30.100:6443',
  });
  expect(cluster).toMatchObject({ apiEndpoint: 'https://api.example.net:6443', apiLoadBalancer: undefined });
});

test('behind a load balancer, no keepalived runs and everything goes to the endpoint', async () => {
  const { settings, files, cluster: kubeadm } = controlPlaneFiles(BALANCED);
  expect(Object.keys(files).filter((path) => path.includes('keepalived'))).toEqual([]);
  expect(kubeadm.controlPlaneEndpoint).toBe('lb.example.net:8443');
  expect(ciliumValues(settings)).toMatchObject({ k8sServiceHost: 'lb.example.net', k8sServicePort: 8443 });

  const { cluster, servers } = await declared(BALANCED);
  expect(Object.values(servers)).toEqual(['https://lb.example.net:8443', 'https://lb.example.net:8443']);
  expect(cluster.apiLoadBalancer).toEqual({
    endpoint: 'lb.example.net:8443',
    backends: [{ name: 'cp', address: '192.168.30.101', port: 6443 }],
    healthCheck: { protocol: 'https', path: '/readyz', status: 200 },
  });
  const hardened = await declared({ ...BALANCED, apiServer: { extraArgs: { 'anonymous-auth': false } } });
  expect(hardened.cluster.apiLoadBalancer.healthCheck).toEqual({ protocol: 'tcp' });
});

test.each([
  [{}, NAMED, []],
  [NAMED, { endpoint: 'other.example.net' }, []],
  [NAMED, {}, []],
  [NAMED, { ...NAMED, vip: undefined }, [/^vip can't change from 192.168.30.100 to none/]],
  [BALANCED, NAMED, [/^vip can't change from none/]],
  [BALANCED, { ...BALANCED, endpoint: 'lb.example.net' }, [/^endpoint can't change from lb.example.net:8443 to/]],
])('a running cluster that goes from %j to %j is refused for %s', (before, after, reasons) => {
  const [olds, news] = [before, after].map((more) => invariantsOf(clusterSettings(more)));
  expect([...invariantViolations(olds, news)]).toEqual(reasons.map((reason) => expect.stringMatching(reason)));
});
