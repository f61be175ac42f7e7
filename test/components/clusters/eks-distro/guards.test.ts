import { readArgs } from '../../../../components/clusters/eks-distro/args';
import { invariantsOf } from '../../../../components/clusters/eks-distro';
import { invariantViolations } from '../../../../components/clusters/shared/steps/invariants';
import { clusterArgs, clusterSettings, plainNode, problemsOf } from '../../../support/stack';

const cp = (number: number, more = {}) => plainNode(`cp-${number}`, 100 + number, 'control-plane', more);
const worker = plainNode('worker', 111);

test('a library user gets every problem of the arguments at once', () => {
  const nodes = [
    cp(1),
    cp(2, { address: '192.168.30.100' }),
    { ...worker, name: 'cp-1', connection: {} },
    plainNode('a_b', 300),
  ];
  const problems = problemsOf(() =>
    readArgs('test', clusterArgs({ nodes: nodes.slice(0, 3), cni: 'routed', nodeSubnet: undefined, relase: 1 })),
  );
  expect(problems.map((problem) => problem.split(':')[0])).toEqual([
    'relase',
    'nodes',
    'nodes[2].name',
    'vip',
    'nodes[2].connection',
    'cni',
  ]);
  expect(problemsOf(() => clusterSettings({ nodes: [cp(1), nodes[3]] }))).toEqual([
    expect.stringMatching(/^nodes\[1\].name/),
    expect.stringMatching(/^nodes\[1\].address/),
  ]);
});

describe('in a running cluster', () => {
  const three = [cp(1), cp(2), cp(3), worker];
  const breaches = (before: object, after: object, restore?: string) => [
    ...invariantViolations(
      invariantsOf(clusterSettings({ nodes: three, ...before })),
      invariantsOf(clusterSettings({ nodes: three, ...before, ...after }), restore),
    ),
  ];

  test.each([
    ['another VIP', {}, { vip: '192.168.30.99', routerId: 100 }, /vip can't change/],
    ['another name', {}, { name: 'other' }, /name can't change/],
    ['another router ID', {}, { routerId: 7 }, /routerId can't change/],
    ['another pod network', {}, { cni: 'none' }, /cni can't change/],
    ['another service subnet', {}, { serviceSubnet: '10.112.0.0/16' }, /serviceSubnet can't change/],
    [
      'a rebuild of the only control plane',
      { nodes: [cp(1)] },
      { nodes: [cp(1, { generation: '1' }), cp(2), cp(3)] },
      /only control plane/,
    ],
    [
      'a renamed machine',
      {},
      { nodes: [cp(1), cp(2), cp(3), { ...worker, name: 'other' }] },
      /other would take 192.168.30.111 from worker/,
    ],
    [
      'a moved machine',
      {},
      { nodes: [cp(1), cp(2), cp(3), { ...worker, address: '192.168.30.112' }] },
      /worker can't change its name, address or role/,
    ],
    [
      'a new node during a minor upgrade',
      {},
      { release: '1-37-1', nodes: [...three, plainNode('new', 112)] },
      /new would join with a kubelet newer/,
    ],
    [
      'a rebuilt control plane during an upgrade within the channel',
      {},
      { release: '1-36-8', nodes: [cp(1, { generation: '1' }), cp(2), cp(3), worker] },
      /cp-1 would join on the new release, and skip its part of the upgrade/,
    ],
  ])('%s is refused', (_what, before, after, reason) => {
    expect(breaches(before, after)).toEqual([expect.stringMatching(reason)]);
  });

  test('a worker may join during an upgrade within the channel', () => {
    expect(breaches({}, { release: '1-36-8', nodes: [...three, plainNode('new', 112)] })).toEqual([]);
  });

  test('control planes may all be rebuilt, since they take turns, but not during a restore', () => {
    const nodes = [1, 2, 3].map((number) => cp(number, { generation: '1' }));
    expect(breaches({}, { nodes })).toEqual([]);
    expect(breaches({}, { nodes }, 'snapshot')).toHaveLength(3);
  });
});
