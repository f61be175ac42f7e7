// Each test edits every key that declares a cost, and shows that the components then do what the cost promises.
// When you add a key with one of these costs, add a sample edit of it here.
import merge from 'deepmerge';
import { z } from 'zod';
import * as eksd from '../../components';
import { clusterSchema } from '../../components/clusters/eks-distro/settings';
import { microK8sSchema } from '../../components/clusters/microk8s/settings';
import { commonInvariants, invariantViolations } from '../../components/clusters/shared/steps/invariants';
import { networkOf } from '../../components/machines/network';
import { networkSchema } from '../../components/machines/network/settings';
import { sshSchema } from '../../components/machines/ssh-access/settings';
import { linksOf, linkText } from '../../components/machines/vm-pool/devices';
import { membersOf } from '../../components/machines/vm-pool/members';
import { unsafeChanges } from '../../components/machines/vm-pool/reservation';
import { poolSchema } from '../../components/machines/vm-pool/settings';
import { builtInOf, disksOf, restartRevision, vmArgs } from '../../components/machines/vm-pool/vm-args';
import { rabbitMqSchema } from '../../components/workloads/rabbitmq/settings';
import { proxmoxSchema } from '../../lib/proxmox/settings';
import { type EditCost, keysWithCost } from '../../lib/schema/edit-cost';
import { readSettings } from '../../lib/schema/read';
import { declare } from '../support/program';
import { KUBECONFIG } from '../support/stack';

const edited = (base: object, change: object): any => merge(base, change, { arrayMerge: (_, list) => list });

/** Requires a sample edit of each key with this cost, and returns the keys whose edit lacks the effect. */
async function keysWithoutEffect(
  cost: EditCost,
  schema: z.ZodObject,
  samples: Record<string, object>,
  hasEffect: (change: object) => boolean | Promise<boolean>,
): Promise<string[]> {
  expect(Object.keys(samples).sort()).toEqual(keysWithCost(cost, schema).sort());
  const without: string[] = [];
  for (const [key, change] of Object.entries(samples)) if (!(await hasEffect(change))) without.push(key);
  return without;
}

describe('a VM', () => {
  const schema = z.object({ proxmox: proxmoxSchema, network: networkSchema, ssh: sshSchema, pool: poolSchema });
  const link = { bridge: 'vmbr1', subnet: '10.9.0.0/24', firstAddress: '10.9.0.1' };
  const ipv6 = { subnet: '2001:db8:30::/64', gateway: 'fe80::1' };
  const BASE = {
    proxmox: { endpoint: 'https://pve.example.net', hosts: ['pve-01'], datastore: 'local-lvm' },
    network: { subnet: '192.168.30.0/24', gateway: '192.168.30.1', ipv6 },
    ssh: {},
    pool: {
      count: 1,
      firstAddress: '192.168.30.11',
      firstVmId: 301,
      dataDisks: [{ size: '5GiB' }],
      interfaces: [link],
    },
  };
  const pool = (change: object) => ({ pool: change });
  const member = (change: object) => pool({ members: { 1: change } });
  const network = (change: object) => ({ network: change });

  function specAfter(change: object) {
    const { proxmox, network, ssh, pool } = readSettings('test', schema, edited(BASE, change));
    const [member] = membersOf(pool, () => 'pool');
    const spec = {
      member,
      pool,
      network: networkOf(network, pool),
      datastore: member.datastore ?? proxmox.datastore,
      user: ssh.user,
    };
    return { ...spec, links: linksOf(pool, member).map(linkText) };
  }
  function restartRevisionAfter(change: object) {
    const spec = specAfter(change);
    return new Promise((resolve) => restartRevision({ ...vmArgs(spec, []), nodeName: '' }, spec.links).apply(resolve));
  }
  function reservationAfter(change: object): any {
    const spec = specAfter(change);
    const { vmId, generation } = spec.member;
    return { vmId, generation, keyRotation: 0, builtIn: builtInOf(spec), disks: disksOf(spec), links: spec.links };
  }
  const isRefused = (change: object) => unsafeChanges(reservationAfter({}), reservationAfter(change)).length > 0;
  const withRebuild = (change: object) => edited(change, pool({ rebuild: 1 }));

  test('restarts after an edit of any key that costs a restart', async () => {
    const samples = {
      'network.dns': network({ dns: ['192.168.30.2'] }),
      'network.searchDomain': network({ searchDomain: 'example.net' }),
      'pool.network.dns': pool(network({ dns: ['192.168.30.2'] })),
      'pool.network.searchDomain': pool(network({ searchDomain: 'example.net' })),
      'pool.members.NAME.pciDevices': member({ pciDevices: [{ mapping: 'gpu' }] }),
      'pool.cores': pool({ cores: 3 }),
      'pool.cpuType': pool({ cpuType: 'host' }),
      'pool.memory': pool({ memory: '5GiB' }),
      'pool.pciDevices': pool({ pciDevices: [{ mapping: 'gpu' }] }),
      'pool.interfaces': pool({ interfaces: [link, { bridge: 'vmbr2' }] }),
      'pool.members.NAME.cores': member({ cores: 3 }),
      'pool.members.NAME.memory': member({ memory: '5GiB' }),
    };
    const restarts = async (change: object) =>
      (await restartRevisionAfter(change)) !== (await restartRevisionAfter({}));
    expect(await restarts(pool({ tags: ['live'] }))).toBe(false);
    expect(await keysWithoutEffect('restart', schema, samples, restarts)).toEqual([]);
  });

  test('refuses an edit of any key that costs a rebuild, until the counter is raised', async () => {
    const onLink = (change: object) => pool({ interfaces: [{ ...link, ...change }] });
    const samples = {
      'proxmox.datastore': { proxmox: { datastore: 'other' } },
      'network.subnet': network({ subnet: '192.168.30.0/25' }),
      'network.gateway': network({ gateway: '192.168.30.2' }),
      'network.bridge': network({ bridge: 'vmbr2' }),
      'network.vlan': network({ vlan: 30 }),
      'network.mtu': network({ mtu: 1400 }),
      'network.ipv6.subnet': network({ ipv6: { subnet: '2001:db8:31::/64' } }),
      'network.ipv6.gateway': network({ ipv6: { gateway: 'fe80::2' } }),
      'pool.network.subnet': pool(network({ subnet: '192.168.30.0/25' })),
      'pool.network.gateway': pool(network({ gateway: '192.168.30.2' })),
      'pool.network.bridge': pool(network({ bridge: 'vmbr2' })),
      'pool.network.vlan': pool(network({ vlan: 30 })),
      'pool.network.mtu': pool(network({ mtu: 1400 })),
      'pool.network.ipv6.subnet': pool(network({ ipv6: { ...ipv6, subnet: '2001:db8:31::/64' } })),
      'pool.network.ipv6.gateway': pool(network({ ipv6: { ...ipv6, gateway: 'fe80::2' } })),
      'pool.members.NAME.ipv6Address': member({ ipv6Address: '2001:db8:30::5' }),
      'pool.members.NAME.macAddress': member({ macAddress: '02:00:00:00:00:01' }),
      'pool.members.NAME.datastore': member({ datastore: 'other' }),
      'ssh.user': { ssh: { user: 'ops' } },
      'pool.role': pool({ role: 'control-plane' }),
      'pool.machine': pool({ machine: 'q35' }),
      'pool.firstAddress': pool({ firstAddress: '192.168.30.12' }),
      'pool.datastore': pool({ datastore: 'other' }),
      'pool.dataDisks[].datastore': pool({ dataDisks: [{ size: '5GiB', datastore: 'other' }] }),
      'pool.interfaces[].bridge': onLink({ bridge: 'vmbr2' }),
      'pool.interfaces[].vlan': onLink({ vlan: 30 }),
      'pool.interfaces[].mtu': onLink({ mtu: 1400 }),
      'pool.interfaces[].subnet': onLink({ subnet: '10.9.0.0/25' }),
      'pool.interfaces[].firstAddress': onLink({ firstAddress: '10.9.0.2' }),
      'pool.members.NAME.name': member({ name: 'other' }),
      'pool.members.NAME.address': member({ address: '192.168.30.12' }),
    };
    const needsRebuild = (change: object) => isRefused(change) && !isRefused(withRebuild(change));
    expect(needsRebuild(pool({ tags: ['live'] }))).toBe(false);
    expect(await keysWithoutEffect('rebuild', schema, samples, needsRebuild)).toEqual([]);
  });

  test('refuses an edit of any key that can never change, even with a rebuild', async () => {
    const samples = { 'pool.firstVmId': pool({ firstVmId: 302 }), 'pool.members.NAME.vmId': member({ vmId: 302 }) };
    const isAlwaysRefused = (change: object) => isRefused(withRebuild(change));
    expect(isAlwaysRefused({})).toBe(false);
    expect(await keysWithoutEffect('never', schema, samples, isAlwaysRefused)).toEqual([]);
  });
});

test.each([
  [
    'EksDistroCluster',
    clusterSchema,
    { release: '1-36-7' },
    {
      cni: { cni: 'none' },
      'ipv6.podSubnet': { ipv6: { podSubnet: 'fd00:1::/48' } },
      'ipv6.serviceSubnet': { ipv6: { serviceSubnet: 'fd00:2::/112' } },
    },
  ],
  ['MicroK8sCluster', microK8sSchema, { channel: '1.36/stable' }, {}],
])('%s refuses an edit of any key that can never change', async (_, schema, required, ownSamples) => {
  const samples = {
    name: { name: 'other' },
    vip: { vip: '192.168.31.100' },
    routerId: { routerId: 7 },
    podSubnet: { podSubnet: '10.200.0.0/16' },
    serviceSubnet: { serviceSubnet: '10.201.0.0/16' },
    ...ownSamples,
  };
  const invariantsAfter = (change: object) => {
    const settings: any = readSettings('test', schema, { ...required, name: 'test', vip: '192.168.30.100', ...change });
    const nodes = [{ id: 'cp', ipv6Address: '2001:db8::1' }];
    return { ...commonInvariants(schema, { ...settings, nodes }, 6443), minor: 36 };
  };
  const isRefused = (change: object) =>
    [...invariantViolations(invariantsAfter({}), invariantsAfter(change))].length > 0;
  expect(isRefused({ protect: true })).toBe(false);
  expect(await keysWithoutEffect('never', schema, samples, isRefused)).toEqual([]);
});

describe("RabbitMQ's brokers", () => {
  const samples = {
    replicas: { replicas: 5 },
    version: { version: '4.3.0' },
    image: { image: 'example.net/rabbitmq' },
    cpu: { cpu: '2' },
    memory: { memory: '3GiB' },
    plugins: { plugins: ['shovel'] },
    config: { config: { heartbeat: '30' } },
    tls: { tls: true },
    nodeSelector: { nodeSelector: { tier: 'mq' } },
    tolerations: { tolerations: ['tier=mq:NoSchedule'] },
    stopTimeout: { stopTimeout: '1m' },
  };
  const revisionAfter = async (change: object) => {
    const declared = await declare(() => {
      const cluster = new eksd.ExistingCluster('cluster', { kubeconfig: KUBECONFIG });
      return new eksd.RabbitMqHa('mq', { cluster, storage: new eksd.LocalStorage('storage', { cluster }), ...change });
    });
    return JSON.stringify(declared.get('Gate mq').inputs.revision);
  };

  let before;
  beforeAll(async () => (before = await revisionAfter({})));

  test('have a sample edit for each key that restarts them', () => {
    expect(Object.keys(samples).sort()).toEqual(keysWithCost('brokers', rabbitMqSchema).sort());
  });

  test.each(Object.entries(samples))('restart after an edit of %s', async (_, change) => {
    expect(await revisionAfter(change)).not.toBe(before);
  });

  test('keep running after an edit of a live key', async () => {
    expect(await revisionAfter({ timeout: '1m' })).toBe(before);
  });
});
