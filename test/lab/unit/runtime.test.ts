import { readFileSync } from 'node:fs';
import { decode, encode } from 'dns-packet';
import { parse } from 'yaml';
import { guestCapabilities } from '../../../lab/guest/container';
import { findRelease } from '../../../lab/mirror/releases';
import { Dns } from '../../../lab/runtime/dns';
import { applyOverrides, MIRRORED_REGISTRIES } from '../../../lab/stacks/overrides';

describe("the lab's copy of a stack file", () => {
  const encrypted = { encryptionsalt: 'lab', config: { 'proxmox-eksd:registryPasswords': { secure: 'lab' } } };

  test('keeps the shape of the cluster, and takes everything from the lab', () => {
    const tracked = readFileSync('Pulumi.prod.yaml', 'utf8');
    const { config } = parse(applyOverrides(tracked, encrypted));
    expect(config['proxmox-eksd:pools']).toEqual(parse(tracked).config['proxmox-eksd:pools']);
    expect(config['proxmox-eksd:cluster']).toMatchObject({ name: 'eksd-prod', release: '1-34-9', cni: 'routed' });
    expect(Object.keys(config['proxmox-eksd:mirrors'].registries)).toEqual(MIRRORED_REGISTRIES);
  });

  test('gets no cluster settings or passwords if it only has workloads', () => {
    const tracked = 'config:\n  proxmox-eksd:clusterStack: dev\n  proxmox-eksd:rabbitmq:\n';
    expect(parse(applyOverrides(tracked, encrypted)).config).toEqual({
      'proxmox-eksd:clusterStack': 'dev',
      // A nearly full host also gets a lower disk limit.
      'proxmox-eksd:rabbitmq': expect.objectContaining({ version: '4.2.5' }),
    });
  });

  test("has none of the containers' settings for real VMs", () => {
    const tracked = readFileSync('Pulumi.dev.yaml', 'utf8');
    const keysWith = (hypervisor) =>
      Object.keys(parse(applyOverrides(tracked, encrypted, hypervisor)).config['proxmox-eksd:cluster']).slice(4);
    expect(keysWith('container')).toEqual(['containerd', 'kubelet', 'kubeProxy', 'ignorePreflightErrors']);
    expect(keysWith('qemu')).toEqual(['rollout', 'apiServer']);
  });

  test("keeps the stack's own settings for the kubelet", () => {
    const tracked = 'config:\n  proxmox-eksd:cluster: { kubelet: { config: { maxPods: 50, failSwapOn: true } } }\n';
    const { kubelet } = parse(applyOverrides(tracked, encrypted)).config['proxmox-eksd:cluster'];
    expect(kubelet.config).toMatchObject({ maxPods: 50, failSwapOn: false });
  });

  test('gets no RabbitMQ unless it has one', () => {
    expect(applyOverrides(readFileSync('Pulumi.dev.yaml', 'utf8'), encrypted)).not.toContain('proxmox-eksd:rabbitmq');
  });

  test("drops the user's own secrets", () => {
    const tracked =
      'secretsprovider: theirs\nencryptionsalt: theirs\nconfig: { token: { secure: theirs }, proxmox-eksd:cluster: {} }';
    const copy = applyOverrides(tracked, encrypted);
    expect(copy).not.toContain('theirs');
    expect(parse(copy)).toMatchObject(encrypted);
  });
});

test("a guest gets the host's capabilities, but none over its clock or modules", () => {
  const withoutSysResource = guestCapabilities('CapEff:\t0000000000000000\nCapBnd:\t000001fffeffffff\n');
  expect(withoutSysResource).toHaveLength(38);
  expect(withoutSysResource).toEqual(expect.arrayContaining(['CAP_SYS_ADMIN', 'CAP_CHECKPOINT_RESTORE']));
  for (const name of ['CAP_SYS_RESOURCE', 'CAP_SYS_TIME', 'CAP_SYS_MODULE']) {
    expect(withoutSysResource).not.toContain(name);
  }
});

test('DNS answers NXDOMAIN under the ID and question of the query', () => {
  const rest = '0001000000000000' + '0161047465737400' + '00010001';
  expect(new Dns().reply(Buffer.from(`abcd0120${rest}`, 'hex')).toString('hex')).toBe(`abcd8183${rest}`);
});

test("DNS answers with a name's records of the type that is asked for, until they are removed", () => {
  const dns = new Dns();
  const ask = (type) => decode(dns.reply(encode({ type: 'query', questions: [{ name: 'API.example.net', type }] })));
  dns.set('api.example.net', ['192.168.30.50', '2001:db8:30::50']);
  expect(ask('A')).toMatchObject({ rcode: 'NOERROR', answers: [{ data: '192.168.30.50' }] });
  expect(ask('AAAA')).toMatchObject({ rcode: 'NOERROR', answers: [{ data: '2001:db8:30::50' }] });
  expect(ask('MX')).toMatchObject({ rcode: 'NOERROR', answers: [] });
  dns.set('api.example.net', []);
  expect(ask('A')).toMatchObject({ rcode: 'NXDOMAIN', answers: [] });
});

test('an unknown release is refused, with those that there are', () => {
  expect(() => findRelease('1-30-1')).toThrow('it has 1-33-9, 1-34-9, 1-34-10, 1-35-9, 1-36-7');
});
