import { readFileSync } from 'node:fs';
import { addonArguments } from '../../../../components/clusters/microk8s/addons';
import { readArgs } from '../../../../components/clusters/microk8s/args';
import { dqliteRisk, parseMembers } from '../../../../components/clusters/microk8s/dqlite';
import { unsafeUpgrade } from '../../../../components/clusters/shared/steps/drain';
import { checkStack } from '../../../../config/stack';
import { clusterArgs, example, problemsOf, sectionsOf } from '../../../support/stack';

function check(change: object, more: (config: any) => unknown = () => {}) {
  const config = sectionsOf(readFileSync('examples/Pulumi.microk8s.yaml', 'utf8'));
  Object.assign(config.cluster, change);
  more(config);
  return checkStack('test', config).clusterStage;
}

const settings = (more: object) => {
  const args = clusterArgs({ channel: '1.35/stable', ...more });
  delete args.release;
  return readArgs('test', args);
};

test('the config picks MicroK8s, gives the firewall its port and pod subnet, and passes on only its keys', () => {
  expect(check({ distribution: ' MicroK8s ' }, (config) => (config.firewall = { ssh: '192.168.30.1' }))).toMatchObject({
    distribution: 'microk8s',
    firewall: { apiPort: 16443, clusterRanges: ['10.1.0.0/16', '192.168.30.220'] },
  });
  const config = example();
  config.cluster.Distribution = 'EKS-Distro';
  const { distribution, cluster } = checkStack('test', config).clusterStage;
  expect([distribution, 'Distribution' in cluster]).toEqual(['eks-distro', false]);
});

test('keys of the other distribution are reported together with every other problem', () => {
  const problems = problemsOf(() =>
    check({ Release: '1-36-7', backup: {}, vip: '10.0.0.1' }, ({ pools }) => (pools.cp.count = 5)),
  );
  expect(problems).toEqual([
    "cluster.Release: is only for distribution eks-distro, and this cluster's is microk8s; remove it",
    "cluster.backup: is only for distribution eks-distro, and this cluster's is microk8s; remove it",
    'pools: there are 5 control planes; give the role control-plane to 1 or 3 nodes',
    expect.stringMatching(/^cluster.vip: 10.0.0.1 is not a host address/),
  ]);
  expect(problemsOf(() => check({ distribution: undefined, release: '1-36-7' }))).toEqual([
    expect.stringMatching(/^cluster.channel: is only for distribution microk8s/),
    expect.stringMatching(/^cluster.addons: is only for distribution microk8s/),
  ]);
  expect(problemsOf(() => check({ distribution: 'microk8' }))).toEqual([
    'cluster.distribution: is "microk8"; use eks-distro or microk8s',
  ]);
  const customize = { preload: true, firstAddress: '192.168.30.240', firstVmId: 9710 };
  expect(problemsOf(() => check({}, ({ template }) => (template.customize = customize)))).toEqual([
    'template.customize.preload: is only for distribution eks-distro; remove it',
  ]);
});

test.each(['1.35/stable', 1.35, ' v1.35/Stable/ '])('the channel may be written %j', (channel) => {
  expect(settings({ channel }).channel).toEqual({ minor: 35, number: 'stable' });
});

test.each([
  ...['latest/stable', '1.35/edge', '1.35-strict/stable', '1.25-eksd/stable', '1.31/stable'].map((channel): any => [
    { channel },
    /^channel: .*stable channel, from 1.32\/stable on/,
  ]),
  [{ channel: '1.36', addons: 'dashboard' }, /^addons\[0\]: 1.36\/stable has no dashboard, which ended with 1.35/],
  [{ addons: ['ingress', 'istio'] }, /^addons\[1\]: MicroK8s has no core add-on "istio"/],
  [{ addons: ['ingress', 'Ingress'] }, /^addons\[1\]: repeats ingress/],
  [{ addons: 'metallb' }, /needs its addresses/],
  [{ addons: 'kube-ovn' }, /changes only the node that enables it/],
  [{ addons: 'dns:1.1.1.1' }, /dns is always on/],
  [{ apiServer: { extraArgs: { 'authorization-mode': 'AlwaysAllow' } } }, /is set from the cluster's other settings/],
  [{ kubelet: { extraArgs: { 'system-reserved': 'cpu=1, memory=1Gi' } } }, /has a space or a quote/],
  [{ serviceSubnet: '10.152.183.0/29' }, /use \/12 to \/28/],
  [{ podSubnet: '10.1.0.0/26' }, /no \/26 for each of 2 nodes; use a \/25/],
])('%j is refused', (more, cause) => {
  expect(problemsOf(() => settings(more))).toEqual([expect.stringMatching(cause)]);
});

test('add-ons are passed to MicroK8s as NAME:ARGUMENT, except for those that are always on', () => {
  const addons = ['DNS', 'core/dashboard', 'metallb: 10.0.0.1-10.0.0.9', 'rbac'];
  expect(addonArguments(settings({ addons }))).toEqual(['dashboard', 'metallb:10.0.0.1-10.0.0.9']);
});

test('a channel goes up by one minor version at most', () => {
  const to = (minor: number) => unsafeUpgrade({ minor: 34, number: 'stable' }, { minor, number: 'stable' });
  expect([to(34), to(35)]).toEqual([undefined, undefined]);
  expect(to(36)).toBe('1.34/stable to 1.36/stable skips a minor version; upgrade to channel 1.35/stable first');
  expect(to(33)).toMatch(/is a downgrade/);
});

// v is a voter and s a spare, in capitals if it is down. The first member is the one that is taken down.
test.each([
  ['v', false, undefined],
  ['v', true, /last dqlite member/],
  ['vvv', false, undefined],
  ['vvv', true, undefined],
  ['vvvs', true, undefined],
  ['Vvv', true, undefined],
  ['vvV', false, /lose its majority, because 10.0.0.2 is down/],
  ['vvV', true, /lose its majority/],
  ['vvs', false, /still assigning its roles/],
  ['vss', false, /still assigning its roles/],
  ['vv', true, /still assigning its roles/],
  ['vs', true, undefined],
  ['sv', true, undefined],
  ['vS', true, /lose its majority/],
])('dqlite with %s, removed permanently: %s', (states, permanent, risk) => {
  const rows = [...states].map(
    (state, i) => `10.0.0.${i} ${/v/i.test(state) ? 'voter' : 'spare'} ${/[vs]/.test(state) ? 'up' : 'down'}`,
  );
  expect(dqliteRisk(parseMembers(rows.join('\n')), '10.0.0.0', permanent)).toEqual(risk && expect.stringMatching(risk));
});
