import { isIP } from 'node:net';
import * as lab from '../../lab';
import { Cluster } from './support/cluster';
import { expectFullMesh } from './support/mesh';
import { inGuest, leftovers, slow, Stack } from './support/stack';

const stack = new Stack('dual-stack', 'dev');
const cluster = new Cluster('dual-stack', '192.168.30.50');

const IPV6 = { subnet: '2001:db8:30::/64', gateway: lab.IPV6_GATEWAY };
const WORKER = '2001:db8:30::61';

async function expectMeshOverBothFamilies() {
  const { pods, service } = await expectFullMesh(cluster);
  for (const addresses of [...pods, service]) expect(addresses.map(isIP)).toEqual([4, 6]);
}

async function takesConnection(port: number) {
  const options = ['--silent', '--max-time', '2', '--write-out', '%{num_connects}', '--output', '/dev/null'];
  return (await lab.exec(['curl', ...options, `http://[${WORKER}]:${port}`], { reject: false })).stdout === '1';
}

slow('nodes, pods and Services have both families, behind the firewall', async () => {
  await stack.reset();
  stack.edit((config) => {
    config.network.ipv6 = IPV6;
    config.pools.worker.members = { 1: { ipv6Address: WORKER } };
    config.firewall = { ssh: [lab.GATEWAY, lab.IPV6_GATEWAY] };
  });
  await stack.up();

  await cluster.expectNodes('eksd-dev', ['cp-01', 'worker-01']);
  const internalAddresses = Object.values(await cluster.nodes()).map(({ status }) =>
    status.addresses.filter(({ type }) => type === 'InternalIP').map(({ address }) => address),
  );
  expect(internalAddresses).toEqual([
    ['192.168.30.51', '2001:db8:30::c0a8:1e33'],
    ['192.168.30.61', WORKER],
  ]);
  expect(await inGuest(311, 'ip -6 route show default')).toContain(`via ${lab.IPV6_GATEWAY}`);
  await expectMeshOverBothFamilies();
  expect([await takesConnection(22), await takesConnection(10250)]).toEqual([true, false]);
  await stack.must('preview', '--refresh', '--expect-no-changes', '--diff');
});

slow("an edit that runs the guest's script again leaves the pods' routes alone", async () => {
  stack.edit(({ pools }) => (pools.worker.disk = '21GiB'));
  expect(await stack.up()).toContain('worker-01-guest');
  await expectMeshOverBothFamilies();
});

slow('a new worker takes part over both families', async () => {
  stack.edit(({ pools }) => (pools.worker.count = 2));
  await stack.up();
  await cluster.expectNodes('eksd-dev', ['cp-01', 'worker-01', 'worker-02']);
  await expectMeshOverBothFamilies();
});

slow('a router advertisement gives a node no second address', async () => {
  // This is an advertisement with one option: the prefix 2001:db8:30::/64, from which to form an address.
  const packet = `8600000040000000${'0'.repeat(16)}030440c0${'0000ffff'.repeat(2)}00000000 20010db80030${'0'.repeat(20)}`;
  const advertise = `import socket as s
sender = s.socket(s.AF_INET6, s.SOCK_RAW, s.IPPROTO_ICMPV6)
sender.setsockopt(s.IPPROTO_IPV6, s.IPV6_MULTICAST_HOPS, 255)
sender.sendto(bytes.fromhex("${packet}"), ("ff02::1", 0, 0, s.if_nametoindex("eth0")))`;
  const addressesAfterAdvertisement = async () => {
    await inGuest(301, `sleep 3; python3 -c '${advertise}'; sleep 3`);
    return (await inGuest(311, 'ip -6 -oneline address show dev eth0 scope global')).match(/2001:\S+(?=\/)/g);
  };
  expect(await addressesAfterAdvertisement()).toEqual([WORKER]);

  // Without the stack's setting, the same packet does.
  await inGuest(311, 'mv /etc/systemd/network/*.d/static-ipv6.conf /root; systemctl restart systemd-networkd');
  expect(await addressesAfterAdvertisement()).toHaveLength(2);
  await stack.destroy();
  expect(await leftovers()).toEqual([]);
});

slow("Cilium's values carry both families, also to a pool behind the router", async () => {
  await stack.reset();
  stack.edit((config) => {
    const { id: vlan, subnet, gateway, ipv6Gateway } = lab.ROUTED_VLAN;
    config.network.ipv6 = IPV6;
    config.pools.worker.firstAddress = '192.168.40.61';
    config.pools.worker.network = { vlan, subnet, gateway, ipv6: { subnet: '2001:db8:40::/64', gateway: ipv6Gateway } };
    config.cluster.cni = 'cilium';
    config.firewall = { ssh: lab.GATEWAY };
  });
  await stack.up();
  await expectMeshOverBothFamilies();
  await stack.destroy();
});
