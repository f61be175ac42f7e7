import fc from 'fast-check';
import { contentOf, customizeSchema } from '../../components/machines/template/customize';
import { checkStack } from '../../config';
import { machineMirrors } from '../../lib/mirrors/machine';
import { mirrorsSchema } from '../../lib/mirrors/settings';
import { readSettings } from '../../lib/schema/read';
import { example, problemsOf, PROPERTY } from '../support/stack';

const PLACE = { firstAddress: '192.168.30.90', firstVmId: 9050 };
const link = (more = {}) => ({ bridge: 'vmbr1', subnet: '10.40.0.0/24', firstAddress: '10.40.0.11', ...more });

function problemsWith(change: (stack: any, customize: any) => unknown) {
  const stack = example();
  delete stack.rabbitmq;
  stack.template.customize = { ...PLACE };
  change(stack, stack.template.customize);
  return problemsOf(() => checkStack('The stack', stack));
}

test('a stack with all of it has no problem', () => {
  const problems = problemsWith((stack, customize) => {
    Object.assign(customize, {
      packages: 'vim',
      commands: 'ls',
      files: { path: '/a' },
      preload: 'yes',
      images: 'a/b:c',
    });
    Object.assign(stack.pools.worker, { machine: 'Q35', pciDevices: { mapping: 'gpu' }, interfaces: link() });
    stack.pools.cp.interfaces = link({ vlan: 7 });
    stack.proxmoxHa = { pools: ' CP ' };
  });
  expect(problems).toEqual([]);
});

test.each([
  ['pools.worker.firstVmId', (stack) => (stack.pools.worker.firstVmId = 9997)],
  ['template.vmId', (stack) => (stack.template.vmId = 9998)],
  ['template.customize.firstVmId', (stack) => (stack.template.customize.firstVmId = 9999)],
])("%s may give a VM the CSI plugin's VMID only in a stack without that plugin", (path, change) => {
  const csi = { storage: { type: 'proxmox-csi', proxmoxCsi: { datastore: 'ceph' } }, proxmoxCsiToken: true };
  expect(problemsWith(change)).toEqual([]);
  expect(problemsWith((stack) => change(Object.assign(stack, csi)))).toEqual([
    expect.stringMatching(`^${path}: .* would get VMID 9999, which owns the Proxmox CSI plugin's volumes`),
  ]);
});

// prettier-ignore
const FAULTS: [string, (stack: any, customize: any) => unknown, RegExp][] = [
  ['the last builder has the VIP', (_, c) => (c.firstAddress = '192.168.30.98'), /^template.customize.firstAddress: the builder on pve-03 .* the VIP has/],
  ["a builder has a node's address", (_, c) => (c.firstAddress = '192.168.30.113'), /^template.customize.firstAddress: .*pools.worker.firstAddress/],
  ['a builder is outside', (_, c) => (c.firstAddress = '192.168.30.253'), /^template.customize.firstAddress: .*192.168.30.255, which is not/],
  ['a builder is among the load balancers', (s) => (s.cluster.cilium = { loadBalancer: '192.168.30.92-192.168.30.95' }), /loadBalancer.*192.168.30.92/],
  ['thick and thin share a VMID', (_, c) => (c.firstVmId = 9002), /^template.customize.firstVmId: .*VMID 9002.*template.vmId/],
  ['an existing template', (s) => (s.template = { existing: 'mine', customize: PLACE }), /^template.existing: is set together with customize/],
  ['a package that is an option', (_, c) => (c.packages = ['--purge']), /^template.customize.packages\[0\]: /],
  ['a mode that YAML read as a number', (_, c) => (c.files = [{ path: '/a', mode: 420 }]), /files\[0\].mode: must be octal digits in quotes/],
  ['a command that YAML read as a mapping', (_, c) => (c.commands = [{ echo: 'a' }]), /commands\[0\]: must be text; put it in quotes/],
  ['a relative path', (_, c) => (c.files = [{ path: '/etc/../a' }]), /files\[0\].path: .*absolute path/],
  ['one path twice', (_, c) => (c.files = [{ path: '/a' }, { path: '/a' }]), /files\[1\].path: .*file 0 has/],
  ['two contents', (_, c) => (c.files = [{ path: '/a', content: 'a', source: 'LICENSE' }]), /files\[0\]: has content and source/],
  ['too much content', (_, c) => (c.files = [{ path: '/a', content: 'a'.repeat(2 ** 20 + 1) }]), /customize.files: .*limit is 1MiB/],
  ['images without containerd', (_, c) => (c.images = ['a/b:c']), /customize.images: .*set preload/],
  ['HA for no pool', (s) => (s.proxmoxHa = { pools: ['control'] }), /^proxmoxHa.pools\[0\]: .*use cp or worker/],
  ['HA with too few hosts', (s) => ((s.proxmoxHa = { pools: ['cp'] }), (s.pools.cp.count = 5)), /^proxmoxHa.pools: 5 control planes can't be kept apart on 3 hosts/],
  ['HA with one host', (s) => ((s.proxmoxHa = { pools: ['worker'] }), (s.proxmox.hosts = ['pve-01'])), /^proxmoxHa.pools: HA needs a second host/],
  ['HA with a device', (s) => ((s.proxmoxHa = { pools: ['cp'] }), (s.pools.cp.pciDevices = [{ mapping: 'gpu' }])), /^proxmoxHa.pools: .*"cp" has PCI devices/],
  ['a device by its address', (s) => (s.pools.worker.pciDevices = [{ mapping: '0000:01:00.0' }]), /pciDevices\[0\].mapping: /],
  ['half a static address', (s) => (s.pools.worker.interfaces = [link({ subnet: undefined })]), /interfaces\[0\]: needs both/],
  ['an interface on the node subnet', (s) => (s.pools.worker.interfaces = [link({ subnet: '192.168.0.0/16', firstAddress: '192.168.1.1' })]), /interfaces\[0\].subnet: overlaps network.subnet/],
  ['an interface among the pods', (s) => (s.pools.worker.interfaces = [link({ subnet: '10.244.0.0/24', firstAddress: '10.244.0.1' })]), /interfaces\[0\].subnet: overlaps cluster.podSubnet/],
  ['an interface runs out of its subnet', (s) => (s.pools.worker.interfaces = [link({ firstAddress: '10.40.0.253' })]), /interfaces\[0\].firstAddress: member 3 would get 10.40.0.255/],
  ['pools share addresses on a bridge', (s) => (s.pools.worker.interfaces = s.pools.cp.interfaces = [link()]), /^pools.worker.interfaces\[0\].firstAddress: .*10.40.0.11 on vmbr1/],
];

test.each(FAULTS)('%s', (_name, change, problem) => {
  expect(problemsWith(change)).toEqual([expect.stringMatching(problem)]);
});

const content = (more: object) => contentOf(readSettings('customize', customizeSchema, { ...PLACE, ...more }));

test('text reaches the script as it was typed, but for CRLF', () => {
  const property = fc.property(fc.string({ unit: 'grapheme', minLength: 1 }), (line) => {
    const typed = ` ${line}\r\n\n`;
    const { COMMANDS, FILE_BYTES } = content({ commands: [typed], files: [{ path: '/a', content: typed }] });
    expect([COMMANDS[0], Buffer.from(FILE_BYTES[0], 'base64').toString()]).toEqual([` ${line}\n\n`, ` ${line}\n\n`]);
  });
  fc.assert(property, PROPERTY);
});

test('the same content in other words has the same hash', () => {
  expect(content({ packages: ['vim', 'git', 'vim'], guestAgent: true, files: [{ path: '/a', mode: '644' }] })).toEqual(
    content({ packages: ['qemu-guest-agent', 'git', 'vim'], files: [{ path: '/a' }], timeout: '1h' }),
  );
});

test("a proxy's login stays one URL", () => {
  const mirrors = readSettings('mirrors', mirrorsSchema, { proxy: { url: 'http://proxy:3128/', username: 'a@b' } });
  expect(machineMirrors(mirrors, 'p:/@').PROXY).toContain('https_proxy=http://a%40b:p%3A%2F%40@proxy:3128');
});
