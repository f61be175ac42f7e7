import fc from 'fast-check';
import { ipv6AddressOf } from '../../components/machines/network';
import { checkStack } from '../../config';
import { addressWarnings } from '../../config/rules/machines';
import { Ipv6Subnet } from '../../lib/net';
import { example, problemsOf, PROPERTY } from '../support/stack';

type Change = (stack: any) => unknown;

const HOST_KEY = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f';
const IPV6 = { subnet: '2001:db8:30::/64', gateway: '2001:db8:30::1' };
const [NODE, VIP, BUILDER] = ['192.168.30.111', '192.168.30.100', '192.168.30.90'];

/** The example has control planes from .101 and workers from .111. This adds a pool on 192.168.40.0/24. */
function check(change: Change) {
  const stack = example();
  delete stack.rabbitmq;
  stack.template.customize = { firstAddress: BUILDER, firstVmId: 9050 };
  const network = { subnet: '192.168.40.0/24', gateway: '192.168.40.1', vlan: 40, bridge: 'vmbr1' };
  stack.pools.edge = { count: 2, firstAddress: '192.168.40.11', firstVmId: 421, network };
  change(stack);
  return checkStack('The stack', stack).clusterStage.parsed;
}
const problemsWith = (change: Change) => problemsOf(() => check(change));

const edge = (keys: object) => (stack) => Object.assign(stack.pools.edge.network, keys);
const member = (keys: object) => (stack) => (stack.pools.worker.members = { 1: keys });
const link = (subnet: string, firstAddress: string) => (stack) =>
  (stack.pools.worker.interfaces = [{ bridge: 'vmbr2', subnet, firstAddress }]);
const dual =
  (change: Change = () => {}) =>
  (stack) => {
    stack.network.ipv6 = { ...IPV6 };
    stack.pools.edge.network.ipv6 = { subnet: '2001:db8:40::/64', gateway: 'fe80::1' };
    change(stack);
  };
const registry = (url: string) => (stack) => (stack.mirrors = { registries: { 'docker.io': { url } } });

// prettier-ignore
const VALID: [string, Change][] = [
  ['a pool on its own network', () => {}],
  ['two pools that share a subnet', (s) => (s.pools.more = { ...s.pools.edge, firstAddress: '192.168.40.21', firstVmId: 431 })],
  ['control planes on another bridge of the same subnet', (s) => (s.pools.cp.network = { bridge: 'vmbr1', subnet: '192.168.30.0/24' })],
  ['an untagged pool on a tagged site', (s) => ((s.network.vlan = 30), edge({ vlan: ' None' })(s))],
  ['a tag in quotes', edge({ vlan: '40' })],
  ['dual stack', dual()],
  ['the VIP as the endpoint', (s) => (s.cluster.endpoint = `${VIP}:6443`)],
  ['an IPv6 name server', (s) => s.network.dns.push('2001:db8::53')],
  ['one machine that is gateway, name server and proxy', (s) => (s.mirrors = { proxy: { url: 'http://192.168.30.1:3128' } })],
  ['a registry that the cluster runs', registry(`http://${NODE}:5000`)],
  ['Rancher on the VIP', (s) => (s.rancher.url = `https://${VIP}`)],
  ['a chart mirror on a NodePort', (s) => (s.mirrors = { charts: `http://${NODE}:30080` })],
];

test.each(VALID)('%s is valid', (_, change) => expect(problemsWith(change)).toEqual([]));

// prettier-ignore
const FAULTS: [string, Change, RegExp][] = [
  ['settings of an unlisted host', (s) => (s.proxmox.hostSettings = { pve3: { datastore: 'tank' } }), /^proxmox.hostSettings.pve3: .* not among proxmox.hosts/],
  ['HA between hosts with different bridges', (s) => Object.assign(s, { proxmoxHa: { pools: ['cp', 'edge'] } }).proxmox.hostSettings = { 'pve-03': { bridge: 'vmbr1' } }, /^proxmoxHa.pools: the pool "cp" uses vmbr0 or vmbr1/],
  ["HA for a member with a device", (s) => (member({ pciDevices: { mapping: 'gpu' } })(s), (s.proxmoxHa = { pools: 'worker' })), /"worker" has PCI devices/],
  ['a multicast MAC', member({ macAddress: '01:00:5e:00:00:01' }), /^pools.worker.members.1.macAddress: .* multicast/],
  ['a MAC of zeros', member({ macAddress: '00:00:00:00:00:00' }), /macAddress: .* unicast/],
  ['a short MAC', member({ macAddress: '02:00:00:00:01' }), /macAddress: .* unicast/],
  ['one MAC in two spellings', (s) => (member({ macAddress: '02:00:00:00:00:ab' })(s), (s.pools.edge.members = { 2: { macAddress: '0200.0000.00AB' } })), /^pools.edge.members.2.macAddress: .*\(pools.worker.members.1.macAddress\)/],
  ['a tag directly on a pool', (s) => (s.pools.worker.vlan = 30), /^pools.worker.vlan: .*did you mean pools.worker.network.vlan/],
  ['a bridge directly on a pool', (s) => (s.pools.worker.bridge = 'vmbr1'), /^pools.worker.bridge: .*did you mean pools.worker.network.bridge/],
  ['a tag out of range', edge({ vlan: 4095 }), /^pools.edge.network.vlan: is 4095; .* or none/],
  ['a subnet without a gateway', edge({ gateway: undefined }), /^pools.edge.network.gateway: is missing/],
  ["a gateway outside the pool's subnet", edge({ gateway: '192.168.30.1' }), /^pools.edge.network.gateway: .* not a host address of 192.168.40.0/],
  ['no word on the tag on a tagged site', (s) => ((s.network.vlan = 30), edge({ vlan: undefined })(s)), /^pools.edge.network.vlan: is missing/],
  ["members outside the pool's subnet", (s) => (s.pools.edge.firstAddress = '192.168.30.31'), /^pools.edge.firstAddress: .* 192.168.40.0\/24/],
  ['control planes on their own subnet', (s) => Object.assign(s.pools.cp, { network: s.pools.edge.network, firstAddress: '192.168.40.21' }), /^pools.cp.network.subnet: the control planes must be on network.subnet/],
  ["a subnet around the site's", edge({ subnet: '192.168.0.0/16' }), /^pools.edge.network.subnet: overlaps network.subnet/],
  ['a subnet among the pods', (s) => (s.cluster.podSubnet = '192.168.32.0/19'), /^pools.edge.network.subnet: overlaps cluster.podSubnet/],
  ["an interface on another pool's subnet", link('192.168.40.0/24', '192.168.40.51'), /^pools.worker.interfaces\[0\].subnet: overlaps pools.edge.network.subnet/],
  ["IPv6 for one pool only", edge({ ipv6: IPV6 }), /^pools.edge.network.ipv6: needs network.ipv6/],
  ["IPv6 for one member only", member({ ipv6Address: '2001:db8::5' }), /members.1.ipv6Address: needs network.ipv6/],
  ['a subnet without IPv6 in a dual stack', dual(edge({ ipv6: undefined })), /^pools.edge.network.ipv6: is missing/],
  ['overlapping IPv6 subnets', dual(edge({ ipv6: { subnet: '2001:db8::/32', gateway: 'fe80::1' } })), /^pools.edge.network.ipv6.subnet: overlaps network.ipv6.subnet/],
  ['a long IPv6 prefix', dual((s) => (s.network.ipv6.subnet = '2001:db8:30::/112')), /^network.ipv6.subnet: is a \/112/],
  ['a link-local subnet', dual((s) => (s.network.ipv6 = { subnet: 'fe80::/64', gateway: 'fe80::1' })), /^network.ipv6.subnet: is link-local/],
  ['a far IPv6 gateway', dual((s) => (s.network.ipv6.gateway = '2001:db8:31::1')), /^network.ipv6.gateway: .* nor link-local/],
  ['an MTU too small for IPv6', dual(edge({ mtu: 1200 })), /^pools.edge.network.mtu: is 1200/],
  ['an IPv6 address outside the subnet', dual(member({ ipv6Address: '2001:db8:31::5' })), /members.1.ipv6Address: .* not a host address/],
  ["the IPv6 gateway's address", dual(member({ ipv6Address: '2001:DB8:30:0::1' })), /ipv6Address: .* the gateway has \(network.ipv6.gateway\)/],
  ["another node's default IPv6 address", dual(member({ ipv6Address: '2001:db8:30::192.168.30.101' })), /ipv6Address: .*\(pools.cp.firstAddress\)/],
  ["Proxmox's address", (s) => (s.proxmox.endpoint = `https://${NODE}:8006`), /^pools.worker.firstAddress: .* Proxmox has \(proxmox.endpoint\)/],
  ["Proxmox's address as the VIP", (s) => (s.proxmox.endpoint = `https://${VIP}:8006`), /^cluster.vip: .* Proxmox has/],
  ["Proxmox's address on an interface", link('192.168.10.0/24', '192.168.10.10'), /^pools.worker.interfaces\[0\].firstAddress: member 2 .* Proxmox has/],
  ["a name server's address", (s) => s.network.dns.push(NODE), /a name server has \(network.dns\[1\]\)/],
  ["the address of a pool's name server", edge({ dns: NODE }), /a name server has \(pools.edge.network.dns\[0\]\)/],
  ["the address of a pool's gateway", edge({ gateway: '192.168.40.12' }), /^pools.edge.firstAddress: member 2 .* the gateway has/],
  ["the load balancer's address", (s) => (delete s.cluster.vip, (s.cluster.endpoint = `${NODE}:6443`)), /the API's load balancer has \(cluster.endpoint\)/],
  ["the bastion's address", (s) => Object.assign(s, { bastionPrivateKey: true, ssh: { bastion: { host: NODE, user: 'ops', hostKey: HOST_KEY } } }), /the bastion has/],
  ["Vault's address", (s) => (s.vault = { address: `https://${NODE}:8200`, secrets: { rancherToken: { path: 'a', field: 'b' } } }), /Vault has/],
  ["the proxy's address", (s) => (s.mirrors = { proxy: { url: `http://${NODE}:3128` } }), /the proxy has/],
  ["a mirror's address", (s) => (s.mirrors = { apt: { 'http://deb.debian.org': `http://${NODE}/debian` } }), /a mirror has \(mirrors.apt\)/],
  ["S3's address", (s) => Object.assign(s, { s3SecretAccessKey: true }).cluster.backup = { s3: { endpoint: `http://${NODE}:9000`, bucket: 'etcd', accessKeyId: 'a' } }, /S3 has/],
  ["a registry's address for a builder", registry(`http://${BUILDER}:30500`), /^template.customize.firstAddress: .* a registry has/],
];

test.each(FAULTS)('%s is refused', (_, change, problem) => {
  expect(problemsWith(change)).toEqual([expect.stringMatching(problem)]);
});

test("a registry on a node's address gets a warning, unless a NodePort shows that the cluster runs it", () => {
  const warningsAt = (port: number) => addressWarnings(check(registry(`http://${NODE}:${port}`)));
  expect(warningsAt(5000)).toMatchObject([{ path: 'mirrors.registries.docker.io' }]);
  expect(warningsAt(30500)).toEqual([]);
});

test.each(['02:00:00:00:0a:bc', '02-00-00-00-0A-BC', '0200.0000.0abc', '020000000ABC'])(
  '%s is a MAC address',
  (macAddress) => {
    expect(check(member({ macAddress })).pools.worker.members[1].macAddress).toBe('02:00:00:00:0A:BC');
  },
);

test('different IPv4 addresses give different IPv6 addresses, all in the subnet', () => {
  const subnet = Ipv6Subnet.parse('2001:db8::1:0:0/96');
  const derive = (address: string) => ipv6AddressOf({ ipv6: { subnet } } as any, { address });
  fc.assert(
    fc.property(fc.ipV4(), fc.ipV4(), (a, b) => subnet.contains(derive(a)) && (derive(a) === derive(b)) === (a === b)),
    PROPERTY,
  );
});
