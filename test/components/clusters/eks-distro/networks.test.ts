import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { invariantsOf } from '../../../../components/clusters/eks-distro';
import { announcers } from '../../../../components/clusters/eks-distro/cilium';
import { podBlock, routedFiles } from '../../../../components/clusters/eks-distro/routed';
import { invariantViolations } from '../../../../components/clusters/shared/steps/invariants';
import { checkStack } from '../../../../config';
import { Ipv6Subnet, Subnet } from '../../../../lib/net';
import { clusterSettings, example, plainNode, problemsOf, PROPERTY } from '../../../support/stack';
import { controlPlaneFiles, dualStackNodes } from './fixture';

const refusals = (more: object) => problemsOf(() => clusterSettings(more));

test("the routes that a node's script makes are exactly the other nodes' own blocks", () => {
  const script = `ip() { cat; }; iptables() { :; }; source components/clusters/eks-distro/scripts/pod-routes.sh "$@"`;
  fc.assert(
    fc.property(fc.integer({ min: 23, max: 29 }), fc.integer({ min: 7, max: 9 }), (nodeLength, blockBits) => {
      const nodes = Subnet.parse(`192.168.30.0/${nodeLength}`);
      const pods = Subnet.parse(`10.128.0.0/${nodeLength - blockBits}`);
      const own = nodes.addressAt(2);
      const others = Array.from({ length: nodes.size - 2 }, (_, i) => nodes.addressAt(i + 1)).filter(
        (address) => address !== own,
      );
      const blocks = others.map((address) => podBlock(pods, nodes, address));

      const routes = execFileSync('bash', ['-c', script, 'bash', `${pods}`, `${nodes}`, own], { encoding: 'utf8' });
      expect(routes).toBe(others.map((address, i) => `route replace ${blocks[i]} via ${address}\n`).join(''));
      expect(new Set(blocks.map(String)).size).toBe(others.length);
      expect(blocks.every((block) => block.size === 2 ** blockBits && pods.overlaps(block))).toBe(true);
    }),
    { ...PROPERTY, numRuns: 15 },
  );
});

describe('a dual-stack cluster', () => {
  const nodes = dualStackNodes();

  test('gives kubeadm, the kubelet and the kernel both families', () => {
    const { files, cluster } = controlPlaneFiles({ nodes });
    expect(cluster.networking).toEqual({
      podSubnet: '10.244.0.0/16,fd00:10:244::/48',
      serviceSubnet: '10.96.0.0/12,fd00:10:96::/112',
    });
    expect(files['/etc/systemd/system/kubelet.service']).toContain('"--node-ip=192.168.30.101,2001:db8:30::101"');
    expect(files['/etc/sysctl.d/90-kubernetes.conf']).toContain('net.ipv6.conf.all.forwarding = 1');
  });

  test("routes each other node's IPv6 block to the address that that node's script takes", () => {
    const script = `ip() { case $1 in -oneline) echo '2: eth0' ;; address) echo "own $3" ;; *) cat ;; esac; }; ip6tables() { :; }
      source components/clusters/eks-distro/scripts/pod-routes-ipv6.sh "$@"`;
    const podSubnets = fc.constantFrom('fd00:10:244::/48', 'fd00::/48', '2001:db8:0:ab00::/56', 'fd00:0:7:f0::/60');
    fc.assert(
      fc.property(podSubnets, fc.integer({ min: 1, max: 13 }), (podSubnet, host) => {
        const [own, other] = [`192.168.30.${96 + host}`, '192.168.30.110'];
        const run = (address: string) =>
          execFileSync('bash', ['-c', script, 'bash', podSubnet, '192.168.30.96/28', address], { encoding: 'utf8' });
        const settings = clusterSettings({
          ...{ cni: 'routed', nodeSubnet: '192.168.30.96/28', ipv6: { podSubnet } },
          nodes: nodes.slice(0, 1),
        });
        const network = routedFiles(settings, other)['/etc/cni/net.d/10-routed.conflist'].replace('@MTU@', '0');
        const [, [{ subnet: block }]] = JSON.parse(network).plugins[0].ipam.ranges;
        const [, linkLocal] = /^own (.*)\/64$/m.exec(run(other));

        const routes = [...run(own).matchAll(/^route replace (\S+) via (\S+) dev eth0$/gm)];
        expect(routes).toHaveLength(13);
        expect(routes.filter(([, , via]) => via === linkLocal).map(([, to]) => `${Ipv6Subnet.parse(to)}`)).toEqual([
          block,
        ]);
      }),
      { ...PROPERTY, numRuns: 8 },
    );
  });

  test.each([
    [{ nodes: [nodes[0], plainNode('worker', 111)] }, /^nodes\[1\].ipv6Address: is missing/],
    [{ nodes, ipv6: { podSubnet: '2001:db8:30::/48' } }, /^ipv6.podSubnet: .* overlaps the nodes' subnet/],
    [{ nodes, ipv6: { podSubnet: 'fd00:1::/64' } }, /^ipv6.podSubnet: is a \/64; use \/48.* to \/63/],
    [{ nodes, cni: 'routed', ipv6: { podSubnet: 'fd00:1::/60' } }, /^ipv6.podSubnet: .* to \/56/],
    [{ nodes, ipv6: { serviceSubnet: 'fd00:1::/64' } }, /^ipv6.serviceSubnet: kubeadm refuses a \/64/],
    [{ ipv6: { podSubnet: 'fd00:1::/48' } }, /^ipv6: needs nodes with IPv6 addresses/],
  ])('refuses %j', (more, message) => {
    expect(refusals(more)).toEqual([expect.stringMatching(message)]);
  });

  test('must be one from the start, and stay one', () => {
    const [single, dual] = [{}, { nodes }].map((more) => invariantsOf(clusterSettings(more)));
    expect([...invariantViolations(single, dual)]).toEqual([expect.stringMatching(/from IPv4 only to dual stack/)]);
    expect([...invariantViolations(dual, single)]).toEqual([expect.stringMatching(/from dual stack to IPv4 only/)]);
  });

  test('is refused with MicroK8s', () => {
    const stack = example();
    stack.network.ipv6 = { subnet: '2001:db8:30::/64', gateway: '2001:db8:30::1' };
    expect(problemsOf(() => checkStack('test', stack))).toEqual([]);
    stack.cluster = { distribution: 'microk8s', name: 'small', channel: '1.34', vip: stack.cluster.vip };
    expect(problemsOf(() => checkStack('test', stack))).toEqual([
      expect.stringMatching(/^cluster.distribution: .*dual stack/),
    ]);
  });
});

describe('with nodes on two subnets', () => {
  const edge = plainNode('edge', 0, 'worker', { address: '192.168.40.11', subnet: '192.168.40.0/24' });
  const nodes = [plainNode('cp', 101, 'control-plane'), plainNode('worker', 111), edge];

  test.each([
    [{ cni: 'routed' }, /^cni: .*only nodes on the same subnet, and some are on 192.168.40.0\/24; use cilium/],
    [{ cilium: { values: { autoDirectNodeRoutes: true } } }, /^cilium.values.autoDirectNodeRoutes: /],
    [{ cilium: { loadBalancer: ['192.168.40.200', '192.168.30.200'] } }, /^cilium.loadBalancer\[1\]: is not within/],
    [{ nodes: [{ ...edge, role: 'control-plane' }] }, /^nodes\[0\].address: .* not a host address of 192.168.30.0/],
  ])('%j is refused', (more, message) => {
    expect(refusals({ nodes, ...more })).toEqual([expect.stringMatching(message)]);
  });

  test.each([
    ['192.168.30.200', ['cp', 'worker']],
    ['192.168.40.200', ['edge']],
  ])('only the nodes on its subnet announce the LoadBalancer address %s', (loadBalancer, values) => {
    expect(announcers(clusterSettings({ nodes, cilium: { loadBalancer } }))).toEqual({
      matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values }],
    });
  });
});
