import fc from 'fast-check';
import { checkStack } from '../../config';
import { workloadArtifacts } from '../../config/artifacts';
import { SavedStack } from '../../lib/pulumi/saved-stack';
import { crd, ISSUER, object, save } from '../components/workloads/operator/fixture';
import { example, PROPERTY, problemsOf } from '../support/stack';

const RANGE = '192.168.30.200-192.168.30.220';
const ALL = { metrics: true, certManager: true, ingress: true, loadBalancer: [RANGE] };
const ROUTED = { cni: 'routed' };
const EDGE = {
  ...{ count: 2, cores: 2, memory: '4GiB', disk: '20GiB', firstAddress: '192.168.40.10', firstVmId: 500 },
  network: { subnet: '192.168.40.0/24', gateway: '192.168.40.1' },
};

function sectionsWith(addons: unknown, cluster = {}, more: any = {}) {
  const { proxmox, network, pools, cluster: given } = example();
  const { name, release, vip } = given;
  const own = 'channel' in cluster ? { name, vip } : { name, vip, release };
  return { proxmox, network, ...more, addons, cluster: { ...own, ...cluster }, pools: { ...pools, ...more.pools } };
}

const check = (...args: Parameters<typeof sectionsWith>): any => checkStack('The stack', sectionsWith(...args));
const problems = (...args: Parameters<typeof sectionsWith>) => problemsOf(() => check(...args));
const workers = (more: object) => ({ pools: { worker: { ...example().pools.worker, ...more } } });

describe('with Cilium', () => {
  test('the ranges go to its pool, and MetalLB is left out', () => {
    const stack = check(ALL);
    expect(stack.clusterStage.cluster.cilium).toEqual({ loadBalancer: [RANGE] });
    expect(stack.addons).toMatchObject({ loadBalancer: [], clusterRanges: [RANGE] });
    expect(JSON.stringify(workloadArtifacts(stack, new SavedStack()))).not.toContain('metallb');
  });

  test('moving any range from one key to the other changes nothing', () => {
    const hosts = fc.uniqueArray(fc.integer({ min: 200, max: 250 }), { minLength: 1, maxLength: 4 });
    fc.assert(
      fc.property(hosts, fc.nat(15), (numbers, moved) => {
        const ranges = numbers.sort().map((host) => `192.168.30.${host}`);
        const part = (bit: number) => ranges.filter((_, index) => ((moved >> index) & 1) === bit);
        const split = check({ loadBalancer: part(1) }, { cilium: { loadBalancer: part(0) } });
        const whole = check({}, { cilium: { loadBalancer: ranges } });
        expect(split.clusterStage.parsed.cluster).toEqual(whole.clusterStage.parsed.cluster);
        expect(split.addons).toBeUndefined();
      }),
      { ...PROPERTY, numRuns: 15 },
    );
  });
});

test.each([
  [{ loadBalancer: '192.168.31.200-192.168.31.220' }, {}, /^addons.loadBalancer\[0\]: is not within .*30.0\/24/],
  [{ loadBalancer: ['192.168.30.90-192.168.30.100'] }, ROUTED, /^addons.loadBalancer\[0\]: includes 192.168.30.100/],
  [{ loadBalancer: { addresses: '192.168.30.112' } }, ROUTED, /^addons.loadBalancer.addresses\[0\]: includes/],
  [{ loadBalancer: ['192.168.30.1'] }, {}, /includes 192.168.30.1, which is in use/],
  [{ loadBalancer: [RANGE, '192.168.30.210'] }, ROUTED, /^addons.loadBalancer\[1\]: overlaps 192.168.30.200-/],
  [{ loadBalancer: ['192.168.30.192/27'] }, { cilium: { loadBalancer: RANGE } }, /overlaps 192.168.30.200-/],
  [{ loadBalancer: true }, {}, /^addons.loadBalancer\[0\]: is "true"; use a range/],
  [{ loadBalancer: ['192.168.30.200-220'] }, {}, /use a range such as/],
  [{ loadBalancer: { addresses: RANGE, version: '0.16.1' } }, {}, /^addons.loadBalancer.version: is for MetalLB/],
  [ALL, { ...ROUTED, kubeProxy: { config: { mode: 'ipvs' } } }, /^cluster.kubeProxy.config.ipvs.strictARP: must be/],
  [{ ingress: true }, {}, /^addons.ingress: needs an address.*set addons.loadBalancer.*NodePort/],
  [{ ...ALL, ingress: { address: '192.168.30.221' } }, {}, /^addons.ingress.address: .*choose one of 192.168.30.200-/],
  [{ ingress: { address: '192.168.30.221', values: { service: { enabled: false } } } }, {}, /is for a LoadBalancer/],
  [{ metrics: true }, { kubeletServingCertificates: false }, /^cluster.kubeletServingCertificates: is false/],
  [{ 'cert-manager': true }, {}, /did you mean "certManager"/],
  [{ metrics: { version: '3.x' } }, {}, /^addons.metrics.version: .*one exact version/],
])('%j with the cluster %j is refused', (addons, cluster, expected) => {
  expect(problems(addons, cluster)).toEqual([expect.stringMatching(expected)]);
});

test('a bad field of one add-on hides no problem of another', () => {
  expect(problems({ metrics: 'maybe', loadBalancer: ['192.168.30.1'] })).toHaveLength(2);
});

test.each([
  [{ ingress: true }, { cilium: { loadBalancer: RANGE } }],
  [{ ingress: { values: { service: { spec: { type: 'NodePort' } } } } }, ROUTED],
  [{ ingress: { values: { service: { spec: { type: 'LoadBalancer' } } } } }, ROUTED],
  [ALL, { ...ROUTED, kubeProxy: { config: { mode: 'ipvs', ipvs: { strictARP: true } } } }],
  [{ Metrics: 'yes', certmanager: 'False', loadBalancer: '192.168.30.200, 192.168.30.202 - 192.168.30.205' }, {}],
])('%j with the cluster %j is accepted', (addons, cluster) => expect(problems(addons, cluster)).toEqual([]));

test("metrics turns on the kubelets' serving certificates, and no other add-on does", () => {
  expect(check({ metrics: 'yes' }).clusterStage.cluster.kubeletServingCertificates).toBe(true);
  expect(check({ ...ALL, metrics: 'no' }).clusterStage.cluster).not.toHaveProperty('kubeletServingCertificates');
});

test('an add-on with nothing under it is on', () => {
  expect(check({ certManager: null, metrics: '' }).addons).toMatchObject({ certManager: true, metrics: true });
});

test('loadBalancer can be false, like the others', () => {
  expect(check({ loadBalancer: false }, ROUTED).addons).toBeUndefined();
});

test('an add-on that no node would take gets a warning', () => {
  const addons = { metrics: true, certManager: { values: { tolerations: [{ operator: 'Exists' }] } } };
  const { warnings } = check(addons, {}, workers({ taints: ['gpu:NoSchedule'] }));
  expect(warnings).toEqual([{ path: 'addons.metrics', message: expect.stringContaining('all are tainted') }]);
});

describe('on MicroK8s', () => {
  const microK8s = { distribution: 'microk8s', channel: '1.34/stable' };

  test('metrics is refused, and so is what cluster.addons has too', () => {
    expect(problems(ALL, { ...microK8s, addons: ['ingress'] })).toEqual([
      expect.stringMatching(/^addons.metrics: .*list metrics-server in cluster.addons/),
      expect.stringMatching(/^addons.ingress: does the same job as ingress in cluster.addons/),
    ]);
  });

  test('its own MetalLB can give the ingress an address', () => {
    expect(problems({ ingress: true }, { ...microK8s, addons: [`metallb:${RANGE}`] })).toEqual([]);
  });
});

describe('with several subnets', () => {
  const [none, pools] = [{ cni: 'none' }, { pools: { edge: EDGE } }];
  const announcers = (range: string, more: object = pools) =>
    check({ loadBalancer: range }, none, more).addons.loadBalancer.nodes;

  test("only the workers on the addresses' subnet announce them, or its control planes if it has none", () => {
    expect(announcers('192.168.40.200')).toEqual(['eksd-prod-edge-01', 'eksd-prod-edge-02']);
    expect(announcers(RANGE)).toEqual([1, 2, 3].map((number) => `eksd-prod-worker-0${number}`));
    expect(announcers(RANGE, { pools: { worker: EDGE } })).toEqual([1, 2, 3].map((n) => `eksd-prod-cp-0${n}`));
    expect(announcers(RANGE, {})).toBeUndefined();
  });

  test('all ranges must be on one of them', () => {
    expect(problems({ loadBalancer: ['192.168.40.200', RANGE] }, none, pools)).toEqual([
      expect.stringMatching(/^addons.loadBalancer\[1\]: is not within .*40.0\/24/),
    ]);
  });
});

test.each([
  ['three workers', {}, {}, true],
  ['one worker', {}, workers({ count: 1 }), false],
  ['three control planes alone', {}, workers({ count: 0 }), true],
  ['tainted workers', {}, workers({ taints: ['gpu:NoSchedule'] }), false],
  ['workers that are all drained at once', { rollout: { maxUnavailable: 3 } }, {}, false],
])('a cluster with %s has a spare node for the ingress, or not', (_what, cluster, more, expected) => {
  expect(check(ALL, cluster, more).addons.hasSpareNode).toBe(expected);
});

test("a firewall that would drop the ingress's traffic gets a warning, except with Cilium", () => {
  const warnings = (cluster: object, open = []) =>
    check(ALL, cluster, { firewall: { ssh: '192.168.10.0/24', open } }).warnings.map(({ path }) => path);
  expect(warnings(ROUTED)).toEqual(['firewall.open']);
  expect(warnings(ROUTED, [{ ports: 9100, from: '0.0.0.0/0' }])).toEqual(['firewall.open']);
  expect(warnings(ROUTED, [{ ports: 443, from: '0.0.0.0/0' }])).toEqual([]);
  expect(warnings({})).toEqual([]);
});

describe('beside operators', () => {
  const operators = (...objects: object[]) => ({ operators: { mine: { manifest: save(objects) } } });

  test.each([
    [crd('cert-manager.io', 'Certificate'), /installs cert-manager, and addons.certManager does the same/],
    [crd('metallb.io', 'IPAddressPool'), /installs metallb/],
    [object('apiregistration.k8s.io/v1', 'APIService', 'v1beta1.metrics.k8s.io'), /installs metrics-server/],
    [crd('gateway.networking.k8s.io', 'Gateway'), /set addons.ingress.gatewayApi to false/],
  ])('a manifest that repeats an add-on is refused (%#)', (definition, expected) => {
    expect(problems(ALL, ROUTED, operators(definition))).toEqual([expect.stringMatching(expected)]);
    expect(problems({}, ROUTED, operators(definition))).toEqual([]);
  });

  test("an operator knows of the add-ons' kinds, and waits for them unless it may be the pod network", () => {
    const entry = (cluster: object, one: object) => check(ALL, cluster, operators(one)).operators[0];
    const plain = object('v1', 'ConfigMap', 'kube-system/network');
    expect(entry({}, plain)).toMatchObject({
      afterAddons: true,
      settings: { providedGroups: expect.arrayContaining(['cert-manager.io', 'gateway.networking.k8s.io']) },
    });
    expect(entry({ cni: 'none' }, plain).afterAddons).toBe(false);
    expect(entry({ cni: 'none' }, ISSUER).afterAddons).toBe(true);
  });
});

describe('beside charts', () => {
  const remote = { repository: 'https://charts.example.net', version: '1.0.0' };

  test.each([
    [{ certs: { ...remote, chart: 'cert-manager' } }, ['charts.certs']],
    [{ certs: { chart: 'oci://registry.example.net/charts/cert-manager:1.0.0' } }, ['charts.certs']],
    [{ traefik: { ...remote, chart: 'traefik' } }, ['charts.traefik']],
    [{ internal: { ...remote, chart: 'traefik' } }, []],
  ])('%j is refused if it repeats an add-on', (charts, paths) => {
    expect(problems(ALL, ROUTED, { charts }).map((problem) => problem.split(':')[0])).toEqual(paths);
  });

  test('with cni none, a chart that may be the pod network should come first', () => {
    const warnings = (first: boolean) =>
      check(ALL, { cni: 'none' }, { charts: { calico: { ...remote, chart: 'calico', first } } }).warnings;
    expect(warnings(false)).toEqual([{ path: 'charts', message: expect.stringContaining('first: true') }]);
    expect(warnings(true)).toEqual([]);
  });
});

test('a workload stack passes its add-ons on as they are', () => {
  expect(checkStack('The stack', { clusterStack: 'site', addons: ALL }).addons).toEqual(ALL);
});
