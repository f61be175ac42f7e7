import { ClusterAddons, ExistingCluster } from '../../../../components';
import { PRESETS, valuesOf } from '../../../../components/workloads/addons/presets';
import { addons as section } from '../../../../components/workloads/addons/section';
import { addonsSchema, enabledAddons } from '../../../../components/workloads/addons/settings';
import { SavedStack } from '../../../../lib/pulumi/saved-stack';
import { ancestors, declare } from '../../../support/program';
import { KUBECONFIG, problemsOf } from '../../../support/stack';

const ALL = { metrics: true, certManager: true, ingress: true, loadBalancer: ['192.168.30.200-192.168.30.220'] };

const declareAddons = (args: object, saved = {}) =>
  declare(() => {
    const cluster = new ExistingCluster('cluster', { kubeconfig: KUBECONFIG });
    new ClusterAddons('addons', { ...args, cluster });
  }, saved);

const values = (key: any, given: object, hasSpareNode?: boolean): any =>
  valuesOf(key, enabledAddons(addonsSchema.parse(given)), hasSpareNode);

describe('all add-ons', () => {
  let declared;
  beforeAll(async () => (declared = await declareAddons(ALL)));
  const before = (label: string) => [...ancestors(declared, label)];

  // Running stacks have saved these names.
  test('keep the names of their resources', () => {
    const own = [...declared.values()].filter(({ urn }) => /ClusterAddons\$[^$]+$/.test(urn));
    expect(own.map(({ label }) => label).sort()).toEqual([
      'AddonPreflight addons',
      'Certificate addons-cert-manager-private-ca',
      'ClusterIssuer addons-cert-manager-private-ca',
      'GatewayApi addons',
      'HelmChart addons-cert-manager',
      'HelmChart addons-metallb',
      'HelmChart addons-metrics-server',
      'HelmChart addons-traefik',
      'IPAddressPool addons-metallb-proxmox-eksd',
      'IngressAddress addons',
      'Issuer addons-cert-manager-private-ca-root',
      'L2Advertisement addons-metallb-proxmox-eksd',
      'PrivateCa addons',
      'Reservation addons-cert-manager-objects',
      'Reservation addons-metallb-objects',
      'Webhook addons-cert-manager',
      'Webhook addons-metallb',
    ]);
  });

  test("Traefik comes after MetalLB's pool and the CRDs, and so is deleted before them", () => {
    expect(before('HelmChart addons-traefik')).toEqual(
      expect.arrayContaining([
        'IPAddressPool addons-metallb-proxmox-eksd',
        'Release addons-metallb',
        'GatewayApi addons',
      ]),
    );
    expect(before('HelmChart addons-cert-manager')).toContain('GatewayApi addons');
  });

  test('every chart comes after the preflight, and every object after its webhook', () => {
    for (const { chart } of Object.values(PRESETS)) {
      expect(before(`HelmChart addons-${chart}`)).toContain('AddonPreflight addons');
    }
    expect(before('IPAddressPool addons-metallb-proxmox-eksd')).toContain('Webhook addons-metallb');
    expect(before('ClusterIssuer addons-cert-manager-private-ca')).toContain('Webhook addons-cert-manager');
  });
});

test('add-ons that are off declare nothing', async () => {
  const declared = await declareAddons({ metrics: false });
  expect([...declared.values()].filter(({ urn }) => urn.includes('ClusterAddons$'))).toEqual([]);
});

test('only the named nodes announce, even if they are control planes', async () => {
  const loadBalancer = { addresses: ['192.168.30.192/30'], nodes: ['cp-01'] };
  const declared = await declareAddons({ loadBalancer });
  const spec = (kind: string) => declared.get(`${kind} addons-metallb-proxmox-eksd`).inputs.spec;
  expect(spec('IPAddressPool').addresses).toEqual(['192.168.30.192-192.168.30.195']);
  expect(spec('L2Advertisement').nodeSelectors[0].matchExpressions[0].values).toEqual(['cp-01']);
  expect(values('loadBalancer', { loadBalancer }).speaker.ignoreExcludeLB).toBe(true);
});

test('the component checks its arguments as a stack file does', async () => {
  let problems;
  const args: any = { ingress: { address: '10.0.0.9' }, clusterRanges: ['10.0.0.1-10.0.0.5'], cluster: {} };
  await declare(() => (problems = problemsOf(() => new ClusterAddons('addons', args))));
  expect(problems).toEqual([expect.stringMatching(/^ingress.address: 10.0.0.9 is not a LoadBalancer address/)]);
});

test.each([
  [true, {}, 2, true],
  [false, {}, 1, false],
  [undefined, {}, 2, false],
  [true, { nodeSelector: { pool: 'edge' } }, 2, false],
  [true, { podDisruptionBudget: { enabled: true } }, 2, false],
])(
  'with a spare node %s and the values %j, Traefik has %d replicas; our budget: %s',
  (spare, own, replicas, budget) => {
    const result = values('ingress', { ingress: { values: own } }, spare);
    expect([result.deployment.replicas, 'extraObjects' in result]).toEqual([replicas, budget]);
  },
);

test("cert-manager watches Gateways only if their CRDs are there, since it doesn't start otherwise", () => {
  expect(values('certManager', ALL).extraArgs).toEqual(['--enable-gateway-api']);
  expect(values('certManager', { ...ALL, ingress: { gatewayApi: false } }).extraArgs).toBeUndefined();
});

describe('a version', () => {
  const type = 'kubernetes:helm.sh/v3:Release';
  const urn = `urn:pulumi:test::proxmox-eksd::${type}::addons-cert-manager`;
  const saved = { [urn]: { type, outputs: { version: 'v1.20.2' } } };

  test.each([
    [true, {}, PRESETS.certManager.version],
    [true, saved, 'v1.20.2'],
    [{ version: 'v1.20.3' }, saved, 'v1.20.3'],
  ])('is the given one, or else the one first installed, or else the pin (%#)', async (certManager, state, version) => {
    const declared = await declareAddons({ certManager }, state);
    expect(declared.get('Release addons-cert-manager').inputs.version).toBe(version);

    const resources = Object.entries(state).map(([key, resource]) => ({ urn: key, ...(resource as object) }));
    const [listed] = section.artifacts(addonsSchema.parse({ certManager }), new SavedStack(resources), undefined);
    expect(listed.helmCharts[0].source).toMatchObject({ chart: 'cert-manager', version });
    expect(listed.images).toEqual([`quay.io/jetstack/cert-manager-acmesolver:${version}`]);
  });
});
