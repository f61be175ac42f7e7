import * as pulumi from '@pulumi/pulumi';
import fc from 'fast-check';
import { EksDistroCluster, NodeFirewall } from '../../../../components';
import { blocksOf, parseAddressRange } from '../../../../components/machines/firewall/ranges';
import { checkStack } from '../../../../config';
import { ancestors, declare } from '../../../support/program';
import { clusterArgs, example, problemsOf, PROPERTY } from '../../../support/stack';

test.each([
  [4, 32],
  [6, 128],
])('the IPv%i CIDR blocks cover each address of the ranges once, and no other address', (family, bits) => {
  const ends = fc.tuple(fc.nat(300), fc.nat(300)).map((pair) => pair.sort((a, b) => a - b));
  const holdsExactly = (pairs) => {
    const ranges = pairs.map(([first, last]) => ({ family, first: BigInt(first), last: BigInt(last) }));
    const held = blocksOf(ranges, family).flatMap((text) => {
      const { first, last } = parseAddressRange(text);
      return Array.from({ length: Number(last - first) + 1 }, (_, offset) => Number(first) + offset);
    });
    expect(held).toEqual([...Array(301).keys()].filter((n) => pairs.some(([first, last]) => first <= n && n <= last)));
  };
  fc.assert(fc.property(fc.array(ends, { maxLength: 4 }), holdsExactly), { ...PROPERTY, numRuns: 50 });
  const everything = { family, first: 0n, last: 2n ** BigInt(bits) - 1n };
  expect(blocksOf([everything], family)).toEqual([family === 4 ? '0.0.0.0/0' : '::/0']);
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

describe('IPv6', () => {
  const [cp, worker] = clusterArgs().nodes;
  const dualStack = (node, address, prefix = '2001:db8:30::') => ({
    ...node,
    address,
    ipv6Subnet: `${prefix}/64`,
    ipv6Address: prefix + address,
  });

  async function inputsOf(args, podSubnets = []) {
    const declared = await declare(() => {
      const nodeRanges = ['192.168.30.96/27', '192.168.40.32/27'];
      const { nodes } = new NodeFirewall('wall', { nodeRanges, clusterRanges: ['10.244.0.0/16'], ...args });
      for (const subnet of podSubnets) nodes[0].admitPodTraffic(subnet);
    });
    return declared.get('Firewall wall-cp').inputs;
  }
  const matches = (rules) => rules.match(/ -[sd] .*(?= -j RETURN)/g).map((match) => match.trim());

  test('a cluster that does not use it has no input for it', async () => {
    expect(await inputsOf({ nodes: [cp, worker], ssh: ['10.0.0.1'] })).not.toHaveProperty('ipv6Rules');
  });

  test("each family's rules have its own nodes, pods and listed ranges", async () => {
    const { rules, ipv6Rules, admitted } = await inputsOf(
      {
        nodes: [dualStack(cp, '192.168.30.101'), dualStack(worker, '192.168.40.33', '2001:db8:40::')],
        clusterRanges: ['10.244.0.0/16', 'fd00:10:244::/48'],
        ssh: ['10.0.0.1', '2001:DB8:10::2 - 2001:db8:10::3'],
        open: [{ ports: [443], from: ['::/0'] }],
      },
      ['10.244.0.0/16', 'fd00:10:244::/48'],
    );
    expect(matches(ipv6Rules)).toEqual([
      '-s 2001:db8:30::c0a8:1e60/123',
      '-s 2001:db8:40::c0a8:2820/123',
      '-s fd00:10:244::/48',
      '-d fd00:10:244::/48',
      '-s fe80::/10 -p udp --sport 547 --dport 546',
      ...[22, 6443, 2379].map((port) => `-s 2001:db8:10::2/127 -p tcp --dport ${port}`),
      '-s ::/0 -p tcp --dport 443',
    ]);
    expect(rules).toContain('-d 10.244.0.0/16');
    expect(rules).not.toMatch(/::|443 .*\n.*DROP/);
    expect(admitted).toContain('2001:db8:10::2/127');
  });

  test('a further node changes no rule, unless it has an address of its own', async () => {
    const rulesWith = async (...others) =>
      matches((await inputsOf({ nodes: [dualStack(cp, '192.168.30.101'), ...others], ssh: ['10.0.0.1'] })).ipv6Rules);
    const [alone, next] = [await rulesWith(), dualStack(worker, '192.168.30.111')];
    expect(await rulesWith(next)).toEqual(alone);
    expect(await rulesWith({ ...next, ipv6Address: '2001:db8:30::7' })).toEqual(['-s 2001:db8:30::7/128', ...alone]);
  });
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

test("a pool on its own subnet gets a range within that subnet, without that subnet's gateway", () => {
  const edge = { firstAddress: '10.40.0.2', network: { subnet: '10.40.0.0/28', gateway: '10.40.0.9' } };
  expect(nodeRanges(({ pools }) => Object.assign(pools.worker, edge)).slice(1)).toEqual([
    '10.40.0.2-10.40.0.8',
    '10.40.0.10-10.40.0.14',
  ]);
});

test("a dual-stack cluster's pods are trusted in both families", () => {
  const stack = { ...example(), firewall: { ssh: '2001:db8:10::/64' } };
  const clusterRanges = () => checkStack('test', stack).clusterStage.firewall.clusterRanges;
  expect(clusterRanges()).toEqual(['10.244.0.0/16', stack.cluster.vip]);
  stack.network.ipv6 = { subnet: '2001:db8:30::/64', gateway: '2001:db8:30::1' };
  expect(clusterRanges()).toEqual(['10.244.0.0/16', 'fd00:10:244::/48', stack.cluster.vip]);
});

describe("behind the site's own load balancer", () => {
  const firewallWith = (cluster, api = undefined) => {
    const stack = { ...example(), firewall: { ssh: '10.0.0.1', api } };
    Object.assign(stack.cluster, { vip: undefined }, cluster);
    return checkStack('test', stack).clusterStage.firewall;
  };

  test('an endpoint that is an address may reach the API, and no other port', () => {
    expect(firewallWith({ endpoint: '10.9.0.5:443' }, '10.1.0.0/16')).toMatchObject({
      api: ['10.1.0.0/16', '10.9.0.5'],
      apiPort: 6443,
      clusterRanges: ['10.244.0.0/16'],
    });
  });

  test("an endpoint that is a name needs the balancer's addresses, unless it names the VIP", () => {
    const endpoint = 'api.example.net:6443';
    expect(problemsOf(() => firewallWith({ endpoint }))).toEqual([
      expect.stringMatching(/^firewall.api: is missing, .* load balancer api.example.net; list the addresses/),
    ]);
    expect(firewallWith({ endpoint }, '10.9.0.6').api).toEqual(['10.9.0.6']);
    expect(firewallWith({ endpoint, vip: '192.168.30.100' }).api).toBeUndefined();
  });
});

test('the parsed section can be printed as JSON', () => {
  const ssh = ['10.0.0.0/8', '2001:db8::/64'];
  const { parsed } = checkStack('test', { ...example(), firewall: { ssh } });
  expect(JSON.parse(JSON.stringify(parsed)).firewall.ssh).toEqual(ssh);
});

test('every problem of the section is reported at once', () => {
  const firewall = { api: '10.0.0.1/8', open: { ports: 70000, from: '::1/0' }, nodeRanges: '192.168.30.96/28' };
  expect(problemsOf(() => checkStack('test', { ...example(), firewall })).map((text) => text.split(';')[0])).toEqual([
    'firewall.ssh: is missing',
    'firewall.api[0]: is "10.0.0.1/8"',
    'firewall.open[0].ports[0]: is "70000"',
    'firewall.open[0].from[0]: is "::1/0"',
    'firewall.nodeRanges: does not cover worker-02 (192.168.30.112), worker-03 (192.168.30.113), whose traffic the other nodes would drop',
  ]);
});
