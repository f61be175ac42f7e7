import * as pulumi from '@pulumi/pulumi';
import fc from 'fast-check';
import { EksDistroCluster, NodeFirewall } from '../../../../components';
import { blocksOf } from '../../../../components/machines/firewall/rules';
import { checkStack } from '../../../../config';
import { addressToNumber, Subnet } from '../../../../lib/net';
import { ancestors, declare } from '../../../support/program';
import { clusterArgs, example, problemsOf, PROPERTY } from '../../../support/stack';

test('the CIDR blocks cover each address of the ranges once, and no other address', () => {
  const ends = fc.tuple(fc.nat(300), fc.nat(300)).map((pair) => pair.sort((a, b) => a - b));
  const holdsExactly = (ranges) => {
    const held = blocksOf(ranges).flatMap((text) => {
      const block = Subnet.parse(text);
      return Array.from({ length: block.size }, (_, offset) => addressToNumber(block.addressAt(0)) + offset);
    });
    expect(held).toEqual([...Array(301).keys()].filter((n) => ranges.some(([first, last]) => first <= n && n <= last)));
  };
  fc.assert(fc.property(fc.array(ends, { maxLength: 4 }), holdsExactly), { ...PROPERTY, numRuns: 50 });
  expect(blocksOf([[0, 2 ** 32 - 1]])).toEqual(['0.0.0.0/0']);
});

test('a node gets its rules before the cluster touches it, and a worker has no API port', async () => {
  const declared = await declare(() => {
    const { nodes } = new NodeFirewall('wall', {
      nodes: clusterArgs().nodes,
      nodeRanges: ['192.168.30.96 - 192.168.30.127'],
      clusterRanges: ['10.244.0.0/16'],
      ssh: ['10.0.0.1'],
      api: ['10.1.0.0/16'],
      open: [{ ports: ['53/UDP', '8000-8100'], from: ['0.0.0.0/0'] }],
    });
    new EksDistroCluster('cluster', clusterArgs({ nodes, cni: 'none' }));
  });
  expect(ancestors(declared, 'Member cluster-worker')).toContain('Firewall wall-worker');
  const matches = (node) => declared.get(`Firewall wall-${node}`).inputs.rules.match(/-s .*(?= -j RETURN)/g);
  expect(matches('worker')).toEqual([
    '-s 10.244.0.0/16',
    '-s 192.168.30.96/27',
    '-s 10.0.0.1/32 -p tcp --dport 22',
    '-s 0.0.0.0/0 -p udp --dport 53',
    '-s 0.0.0.0/0 -p tcp --dport 8000:8100',
  ]);
  expect(matches('cp').filter((match) => !matches('worker').includes(match))).toEqual([
    '-s 10.0.0.1/32 -p tcp --dport 6443',
    '-s 10.1.0.0/16 -p tcp --dport 6443',
    '-s 10.0.0.1/32 -p tcp --dport 2379',
  ]);
});

test.each([
  ['cilium', ['-d 10.32.0.0/16'], 1],
  ['routed', [], 0],
])('with cni %s, packets that are addressed to a pod are allowed by the rules %j', async (cni, rules, warnings) => {
  const warn = jest.spyOn(pulumi.log, 'warn').mockResolvedValue();
  const declared = await declare(() => {
    const ranges = { nodeRanges: ['192.168.30.96/27'], ssh: ['10.0.0.1'], nodePorts: ['10.0.0.2'] };
    const { nodes } = new NodeFirewall('wall', {
      nodes: clusterArgs().nodes,
      clusterRanges: ['10.32.0.0/16'],
      ...ranges,
    });
    new EksDistroCluster('cluster', clusterArgs({ nodes, cni, podSubnet: '10.32.0.0/16' }));
  });
  for (const node of ['cp', 'worker']) {
    expect(declared.get(`Firewall wall-${node}`).inputs.rules.match(/ -d .*(?= -j RETURN)/g) ?? []).toEqual(
      rules.map((rule) => ` ${rule}`),
    );
  }
  expect(warn.mock.calls.filter(([text]) => text.includes('nodePorts has no effect'))).toHaveLength(warnings);
  warn.mockRestore();
});

function nodeRanges(change: (stack: any) => unknown) {
  const stack = { ...example(), firewall: { ssh: '10.0.0.1' } };
  change(stack);
  return checkStack('test', stack).clusterStage.firewall.nodeRanges;
}

test("scaling within a pool's spare addresses changes no range, and the gateway is never in one", () => {
  const room = ['192.168.30.101-192.168.30.132', '192.168.30.111-192.168.30.142'];
  for (const count of [3, 32]) expect(nodeRanges(({ pools }) => (pools.worker.count = count))).toEqual(room);
  expect(nodeRanges(({ pools }) => (pools.worker.count = 33))[1]).toBe('192.168.30.111-192.168.30.174');
  const atTheEnd = ({ pools, network }) =>
    ([pools.worker.firstAddress, network.gateway] = ['192.168.30.240', '192.168.30.250']);
  expect(nodeRanges(atTheEnd).slice(1)).toEqual(['192.168.30.240-192.168.30.249', '192.168.30.251-192.168.30.254']);
});

test('every problem of the section is reported at once', () => {
  const firewall = { api: '10.0.0.1/8', open: { ports: 70000, from: '::/0' }, nodeRanges: '192.168.30.96/28' };
  expect(problemsOf(() => checkStack('test', { ...example(), firewall })).map((text) => text.split(';')[0])).toEqual([
    'firewall.ssh: is missing',
    'firewall.api[0]: is "10.0.0.1/8"',
    'firewall.open[0].ports[0]: is "70000"',
    'firewall.open[0].from[0]: is "::/0"',
    'firewall.nodeRanges: does not cover worker-02 (192.168.30.112), worker-03 (192.168.30.113), whose traffic the other nodes would drop',
  ]);
});
