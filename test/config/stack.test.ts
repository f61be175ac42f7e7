import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { checkStack } from '../../config';
import { stackSchema } from '../../config/schema';
import { SettingsError } from '../../lib/schema/problems';
import { readSettings } from '../../lib/schema/read';
import { example, problemsOf, PROPERTY, sectionsOf } from '../support/stack';

function problemsWith(change: (stack: any) => unknown) {
  const stack = example();
  delete stack.rabbitmq;
  change(stack);
  return problemsOf(() => checkStack('The stack', stack));
}

test.each(['dev', 'prod'])('the %s example has no problem', (name) => {
  expect(checkStack(name, example(name)).clusterStage.pools.map(({ settings }) => settings.namePrefix)).toEqual([
    `eksd-${name}-cp`,
    `eksd-${name}-worker`,
  ]);
});

const KEY = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl';

// prettier-ignore
const FAULTS: [string, (stack: any) => unknown, RegExp][] = [
  ['pods overlap nodes', (s) => (s.cluster.podSubnet = '192.168.0.0/16'), /^cluster.podSubnet: .* overlaps the nodes' subnet/],
  ['services overlap nodes', (s) => (s.cluster.serviceSubnet = '192.168.30.128/25'), /^cluster.serviceSubnet: .* overlaps the nodes'/],
  ['services overlap pods', (s) => (s.cluster.serviceSubnet = '10.244.8.0/24'), /^cluster.serviceSubnet: .* overlaps podSubnet/],
  ['too many services', (s) => (s.cluster.serviceSubnet = '11.0.0.0/8'), /^cluster.serviceSubnet: kubeadm refuses a \/8/],
  ['host bits in a subnet', (s) => (s.network.subnet = '192.168.30.1/24'), /^network.subnet: .*network address/],
  ['a node holds the VIP', (s) => (s.cluster.vip = '192.168.30.102'), /^pools.cp.firstAddress: member 2 .* the VIP has/],
  ['a node holds the gateway', (s) => (s.network.gateway = '192.168.30.113'), /^pools.worker.firstAddress: member 3 .* the gateway has/],
  ['the VIP is the gateway', (s) => (s.cluster.vip = '192.168.30.1'), /^cluster.vip: .* the gateway has/],
  ['the VIP is outside', (s) => (s.cluster.vip = '192.168.31.100'), /^cluster.vip: .*not a host address/],
  ['the gateway is outside', (s) => (s.network.gateway = '10.0.0.1'), /^network.gateway: .*not a host address/],
  ['a pool reaches the broadcast address', (s) => (s.pools.worker.firstAddress = '192.168.30.253'), /^pools.worker.firstAddress: member 3 would get 192.168.30.255/],
  ['an address has leading zeros', (s) => (s.cluster.vip = '192.168.030.100'), /^cluster.vip: .*leading zeros/],
  ['pools share addresses', (s) => (s.pools.worker.firstAddress = '192.168.30.102'), /^pools.worker.firstAddress: .*192.168.30.102.*pools.cp.firstAddress/],
  ['pools share VMIDs', (s) => (s.pools.worker.firstVmId = 403), /^pools.worker.firstVmId: .*VMID 403.*pools.cp.firstVmId/],
  ["a pool takes the last template's VMID", (s) => (s.pools.worker.firstVmId = 9002), /^pools.worker.firstVmId: .*the template on pve-03/],
  ["a pool takes the existing template's VMID", (s) => (s.template = { existing: 412 }), /^pools.worker.firstVmId: .*template.existing/],
  ["a member takes another's VMID", (s) => (s.pools.worker.members = { 2: { vmId: 401 } }), /^pools.worker.members.2.vmId: .*VMID 401/],
  ["a member takes another's name", (s) => (s.pools.worker.members = { 2: { name: 'eksd-prod-cp-01' } }), /^pools.worker.members.2.name: /],
  ['a VMID is too low', (s) => (s.pools.cp.firstVmId = 99), /^pools.cp.firstVmId: is 99; use a whole number from 100/],
  ['an even control plane', (s) => (s.pools.cp.count = 2), /^pools: there are 2 control planes/],
  ['retiring makes it even', (s) => (s.pools.cp.retired = [1]), /^pools: there are 2 control planes/],
  ['no control plane', (s) => delete s.pools.cp, /^pools: there is no control plane/],
  ['the control plane is kept to one host', (s) => (s.pools.cp.hosts = ['pve-01']), /^pools.cp: 3 of 3 control planes would share pve-01/],
  ['a majority is pinned to one host', (s) => (s.pools.cp.members = { 1: { host: 'pve-02' }, 3: { host: 'pve-02' } }), /^pools.cp: 2 of 3 .* pve-02/],
  ['a host is not listed', (s) => (s.pools.worker.hosts = ['pve-04']), /^pools.worker.hosts\[0\]: "pve-04" is not among/],
  ['a host is listed twice', (s) => s.proxmox.hosts.push('pve-01'), /^proxmox.hosts\[3\]: /],
  ['an underscore in the name', (s) => (s.cluster.name = 'my_cluster'), /^cluster.name: .*hyphens/],
  ["an underscore in a pool's name", (s) => (s.pools.big_disk = { count: 0, firstAddress: '192.168.30.9', firstVmId: 500 }), /^pools.big_disk: /],
  ['node names get too long', (s) => (s.cluster.name = 'x'.repeat(56)), /^pools.worker.count: .*over 63/],
  ['a tag Proxmox refuses', (s) => (s.pools.cp.tags = ['a=b']), /^pools.cp.tags\[0\]: /],
  ['a label Kubernetes refuses', (s) => (s.pools.cp.labels = { tier: 'a b' }), /^pools.cp.labels.tier: /],
  ['a taint without an effect', (s) => (s.pools.cp.taints = ['gpu=true']), /^pools.cp.taints\[0\]: .*NoSchedule/],
  ['too few cores', (s) => (s.pools.cp.cores = 1), /^pools.cp.cores: is 1, but a control-plane needs 2/],
  ['too little memory', (s) => (s.pools.cp.members = { 2: { memory: '1G' } }), /^pools.cp.members.2.memory: is 1024MiB/],
  ["a disk below the template's", (s) => (s.template.disk = '50G'), /^pools.cp.disk: is 40GiB, but a clone of the template needs 50GiB/],
  ['a size without a unit', (s) => (s.pools.cp.memory = 8192), /^pools.cp.memory: is "8192"; use a size with its unit/],
  ['a fraction of a GiB of disk', (s) => (s.pools.cp.disk = '40.5G'), /^pools.cp.disk: .*whole number of GiB/],
  ['an unknown key', (s) => (s.pools.cp.memroy = '8G'), /^pools.cp.memroy: .*"memory"/],
  ['an unknown section', (s) => (s.mirror = {}), /^mirror: .*"mirrors"/],
  ['a missing section', (s) => delete s.network, /^network: is missing; add it, with subnet, gateway/],
  ['a section that is no mapping', (s) => (s.ssh = 'yes'), /^ssh: must be a mapping/],
  ['a Kubernetes version for a release', (s) => (s.cluster.release = '1.36.2'), /^cluster.release: .*such as 1-36-7/],
  ['a release with the wrong etcd', (s) => (s.cluster.release = '1-36-3'), /^cluster.release: .*1-36-4/],
  ['a release out of support', (s) => (s.cluster.release = '1-30-10'), /^cluster.release: .*1-32 or later/],
  ['a containerd that is too old', (s) => (s.cluster.containerd = { version: '1.7.28' }), /^cluster.containerd.version: /],
  ['an unknown pod network', (s) => (s.cluster.cni = 'flannel'), /^cluster.cni: is "flannel"; use cilium or routed or none/],
  ['too few /24s for Cilium', (s) => (s.cluster.podSubnet = '10.244.0.0/22'), /^cluster.podSubnet: .*each of 6 nodes; use a \/21/],
  ['routed blocks under 128', (s) => Object.assign(s.cluster, { cni: 'routed', podSubnet: '10.244.0.0/18' }), /^cluster.podSubnet: .*use a \/17/],
  ['LoadBalancer addresses in use', (s) => (s.cluster.cilium = { loadBalancer: '192.168.30.110-192.168.30.120' }), /^cluster.cilium.loadBalancer\[0\]: includes 192.168.30.111/],
  ['a flag that is ours', (s) => (s.cluster.kubelet = { extraArgs: { '--node-ip': '1.2.3.4' } }), /^cluster.kubelet.extraArgs.node-ip: /],
  ['an image without a checksum', (s) => (s.template.image = { url: 'https://example.net/a.qcow2' }), /^template.image.sha256: is missing/],
  ['a compressed image', (s) => (s.template.image = { url: 'https://example.net/a.xz', sha256: 'a'.repeat(64) }), /^template.image: is compressed/],
  ['a missing image file', (s) => (s.template.image = { file: 'missing.qcow2' }), /^template.image.file: .*exists/],
  ['both an image and a template', (s) => (s.template.existing = 'base'), /^template.existing: /],
  ['a retired member of another pool', (s) => (s.pools.worker.retired = ['eksd-prod-cp-01']), /^pools.worker.retired\[0\]: .*no member of this pool/],
  ['a member past count', (s) => (s.pools.worker.members = { 4: {} }), /^pools.worker.members.4: .*past count/],
  ['two disks on one mount point', (s) => (s.pools.cp.dataDisks = ['/a', '/a/'].map((mount) => ({ size: '1G', mount }))), /^pools.cp.dataDisks\[1\].mount: /],
  ['a bastion without a key', (s) => (s.ssh = { bastion: { host: 'jump', user: 'ops', hostKey: KEY } }), /^ssh.bastion: .*bastionPrivateKey/],
  ['a registry login without a password', (s) => (s.mirrors = { registries: { 'docker.io': { username: 'a' } } }), /registryPasswords/],
  ['a CA file without a certificate', (s) => (s.mirrors = { caFile: 'LICENSE' }), /^mirrors.caFile: holds no readable certificate/],
  ['a restore from no source', (s) => (s.cluster.restore = {}), /^cluster.restore: must name one snapshot/],
];

test.each(FAULTS)('%s is the one problem', (_what, change, problem) => {
  expect(problemsWith(change)).toEqual([expect.stringMatching(problem)]);
});

// prettier-ignore
test.each<[string, (stack: any) => unknown, string | RegExp]>([
  ['a near one', (s) => (s.pools.cp.Memroy = '8G'), 'pools.cp.Memroy: is not a known key; did you mean "memory"?'],
  ['one with swapped letters', (s) => (s.pools.cp.rloe = 'worker'), 'pools.cp.rloe: is not a known key; did you mean "role"?'],
  ['its place further down', (s) => (s.vip = '192.168.30.9'), 'vip: is not a known key here; did you mean cluster.vip?'],
  ['its place under a name', (s) => (s.cores = 4), 'cores: is not a known key here; did you mean pools.NAME.cores or pools.NAME.members.NAME.cores?'],
  ['its place in another section', (s) => (s.network.vip = '192.168.30.9'), /^network.vip: is not a known key here; did you mean cluster.vip\? The keys here are .*gateway/],
  ['the top level', (s) => (s.cluster.rabbitmq = {}), /^cluster.rabbitmq: is not a known key here; did you mean rabbitmq\? /],
  ['the allowed keys, if it is like none', (s) => (s.helm = {}), /^helm: is not a known key. The keys here are proxmox, network, /],
  ["its own section's keys", (s) => (s.ssh = { password: 'a' }), 'ssh.password: is not a known key. The keys here are user, authorizedKeys, rotate, bastion'],
])('the problem of an unknown key names %s', (_what, change, problem) => {
  expect(problemsWith(change)).toEqual([typeof problem === 'string' ? problem : expect.stringMatching(problem)]);
});

test('sections are handed on with their proper keys and types', () => {
  const { pools, cluster, proxmox, ...others } = example();
  const { count, ...cp } = pools.cp;
  const typed = {
    ...others,
    POOLS: { ' CP': { ...cp, Count: ` ${count}` }, worker: pools.worker },
    Cluster: { ...cluster, Distribution: 'EKS-Distro', cni: 'Cilium', region: '' },
    proxmox: { ...proxmox, sharedDatastore: null },
  };
  expect(checkStack('The stack', typed)).toEqual(checkStack('The stack', example()));
});

test('a majority may share a host when no more hosts are listed', () => {
  expect(problemsWith((stack) => stack.proxmox.hosts.pop())).toEqual([]);
  expect(problemsWith((stack) => (stack.proxmox.hosts = 'pve-01'))).toEqual([]);
});

test('a bad field hides no problem of the fields beside it', () => {
  const problems = problemsWith(({ pools, cluster }) => {
    Object.assign(pools.cp, { memory: 'lots', count: 4, cores: 1 });
    Object.assign(pools.worker, { disk: [], firstVmId: 402 });
    Object.assign(cluster, { name: '-', podSubnet: '10.96.0.0/16', vip: '192.168.30.111' });
  });
  expect(problems.map((problem) => problem.split(':')[0]).sort()).toEqual([
    ...['cluster.name', 'cluster.serviceSubnet', 'pools', 'pools.cp.cores', 'pools.cp.memory'],
    ...['pools.worker.disk', 'pools.worker.firstAddress', 'pools.worker.firstVmId'],
  ]);
});

test('a password in a URL, or a private key for a public one, is not echoed', () => {
  const problems = problemsWith((stack) => {
    stack.mirrors = {
      proxy: { url: 'http://ops:planted@proxy:3128' },
      artifacts: { 'https://ops:planted@a.example': 'https://b.example' },
    };
    stack.proxmox.endpoint = 'https://root:planted@pve:8006';
    stack.ssh = { authorizedKeys: '-----BEGIN OPENSSH PRIVATE KEY----- planted' };
  });
  expect(problems).toHaveLength(4);
  expect(problems.join()).not.toContain('planted');
});

test('1,000 nodes pass, and more are refused before any is listed', () => {
  const grow = (stack: any, pools: number) => {
    stack.network.subnet = '192.168.0.0/16';
    stack.cluster.podSubnet = '10.128.0.0/12';
    for (let i = 0; i < pools; i++)
      stack.pools[`p${i}`] = { count: 994, firstAddress: '192.168.40.1', firstVmId: 10000 };
  };
  expect(problemsWith((stack) => grow(stack, 1))).toEqual([]);
  expect(problemsWith((stack) => grow(stack, 500))).toEqual(['pools: hold 497006 nodes; the limit is 1000']);
});

test('a file as people type and save it means the same as a clean one', () => {
  const clean = readFileSync('Pulumi.prod.yaml', 'utf8');
  const typed = [
    ['8006', '8006/api2/json/'],
    ['count: 3, cores: 4', 'count: "3", Cores: " 4 "'],
    ['8GiB', '8g'],
    ['16GiB', '16384 MB'],
    ['40GiB', '40 GB'],
    ['firstVmId: 411', 'firstVMID: "411"'],
    ['control-plane', 'Control-Plane'],
    ['cilium', 'CILIUM'],
    ['1-36-7', 'v1-36-EKS-7'],
    ['eksd-prod', '" EKSD-Prod "'],
    ['ubuntu-24.04', 'Ubuntu-24.04'],
    ['dns: [192.168.30.1]', 'dns: 192.168.30.1, vlan: null, mtu: ""'],
  ].reduce((text, [from, to]) => text.replace(from, to), clean);
  const read = (text: string) => readSettings('The stack', stackSchema, sectionsOf(text));
  expect(read(`\uFEFF${typed.replaceAll('\n', ' \r\n')}`)).toEqual(read(clean));
});

test('whatever is put anywhere, the answer is a stack or a list of problems', () => {
  const paths = (value: any): string[][] =>
    typeof value === 'object'
      ? Object.keys(value).flatMap((key) => [[key], ...paths(value[key]).map((rest) => [key, ...rest])])
      : [];
  fc.assert(
    fc.property(fc.constantFrom(...paths(example())), fc.jsonValue({ maxDepth: 2 }), (path, value) => {
      const stack = example();
      path.slice(0, -1).reduce((within, key) => within[key], stack)[path.at(-1)] = value;
      try {
        expect(checkStack('The stack', stack).clusterStage.pools.length).toBeGreaterThan(0);
      } catch (error) {
        expect(error).toBeInstanceOf(SettingsError);
      }
    }),
    { ...PROPERTY, numRuns: 600 },
  );
});
