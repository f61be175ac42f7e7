import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { stringify } from 'yaml';
import { init } from '../../automation/init';
import { allocateAddresses } from '../../automation/init/allocate';
import { fitSite } from '../../automation/init/fit';
import { clusterRanges } from '../../automation/init/network';
import { Questions } from '../../automation/init/questions';
import { initText } from '../../automation/init/text';
import { StackFile } from '../../automation/stack-file';
import { README_GRANTS } from '../../lab/proxmox/access';
import { Subnet } from '../../lib/net';
import { startTestProxmox, type TestProxmox } from '../lab/proxmox/fixture';
import { failureOf } from '../support/refusal';
import { PROPERTY } from '../support/stack';
import { emptyFolder } from './fixture';
import { startMirror } from './mirror';

describe("with the manual's token", () => {
  const DISKS = README_GRANTS['/storage/local-lvm'];
  let pve: TestProxmox;
  let mirror: Awaited<ReturnType<typeof startMirror>>;
  let dir: string;
  let outside: string;

  beforeEach(async () => {
    [pve, mirror, dir, outside] = [await startTestProxmox(), await startMirror(), emptyFolder(), emptyFolder()];
    await pve.control.setPrivileges(README_GRANTS);
    writeFileSync(join(outside, 'ca.pem'), pve.ca);
    writeFileSync(join(outside, 'site.yaml'), stringify({ mirrors: { artifacts: mirror.url } }));
  });
  afterEach(() => Promise.all([pve.close(), mirror.close()]));

  function run(flags = {}, more = {}) {
    const usual = { endpoint: pve.endpoint, caFile: join(outside, 'ca.pem'), from: join(outside, 'site.yaml') };
    const env = { PROXMOX_VE_API_TOKEN: pve.token };
    return init({ dir, stack: 'dev', packageDir: outside, env, flags: { ...usual, ...flags }, ...more });
  }
  const written = (stack = 'dev') => StackFile.read(dir, stack).check().clusterStage.parsed;

  test('a stock site needs no answer, ends with doctor clean, and is only read', async () => {
    await pve.control.clearRequests();
    const result = await run();
    expect(result.diagnosis).toMatchObject({ healthy: true, problems: [], warnings: [] });
    expect(written()).toMatchObject({
      proxmox: { hosts: ['pve-01', 'pve-02', 'pve-03'], datastore: 'local-lvm', imageDatastore: 'eksd-images' },
      network: { gateway: '192.168.30.1', bridge: 'vmbr0', dns: ['192.168.30.1'] },
      cluster: { vip: '192.168.30.200' },
      pools: { cp: { count: 3, firstVmId: 401 }, worker: { count: 3, firstAddress: '192.168.30.211' } },
    });
    expect(written().proxmox).toMatchObject({ resourcePool: 'eksd', caFile: 'pve-root-ca.pem', insecure: false });
    expect(new Set((await pve.control.requests()).map(({ method }) => method))).toEqual(new Set(['GET']));
    const all = [initText(dir, result, true), ...result.files.map((file) => readFileSync(join(dir, file), 'utf8'))];
    expect(all.join()).not.toContain(pve.token.split('=')[1]);
  });

  test("a second stack takes the first one's CA and network, and keeps clear of it and of hidden VMs", async () => {
    await run({ vlan: '40', subnet: '10.100.0.0/24', gateway: '10.100.0.1' });
    for (const vmid of [512, 9101]) await pve.control.createVm({ vmid, node: 'pve-02' });
    const { diagnosis } = await run({ caFile: undefined }, { stack: 'second' });
    expect(diagnosis.problems).toEqual([]);
    expect(written('second')).toMatchObject({
      network: { vlan: 40, gateway: '10.100.0.1' },
      cluster: { vip: '10.100.0.170' },
      pools: { cp: { firstVmId: 601 } },
      template: { vmId: 9200 },
    });
  });

  test("a stopped VM's address and name, and a machine that answers, are avoided", async () => {
    await pve.control.setPrivileges({ ...README_GRANTS, '/vms': ['VM.Audit'] });
    const config = { name: 'eksd-dev-cp-01', net0: 'virtio,bridge=vmbr0', ipconfig0: 'ip=192.168.30.215/24' };
    await pve.control.createVm({ vmid: 100, node: 'pve-01', config });
    await run();
    expect(written().cluster).toMatchObject({ name: 'eksd-dev-2', vip: '192.168.30.220' });
    // Every loopback address answers, if only with a refusal.
    const loopback = { subnet: '127.0.0.0/24', gateway: '127.0.0.1', addresses: '127.0.0.2-127.0.0.12' };
    expect(await failureOf(run(loopback, { stack: 'local' }))).toContain('has no 7 free addresses in a row');
  });

  test('uneven hosts get hostSettings', async () => {
    await pve.control.setStorage('local-lvm', { type: 'lvmthin', content: ['images'], hosts: ['pve-01', 'pve-02'] });
    await pve.control.setStorage('tank', { type: 'zfspool', content: ['images'], hosts: ['pve-03'] });
    await pve.control.setBridges('pve-02', { vmbr1: 'vmbr0' });
    await pve.control.setPrivileges({ ...README_GRANTS, '/storage/tank': DISKS, '/sdn/zones': ['SDN.Use'] });
    const { diagnosis } = await run();
    expect(written().proxmox.hostSettings).toEqual({ 'pve-02': { bridge: 'vmbr1' }, 'pve-03': { datastore: 'tank' } });
    expect(diagnosis.problems).toEqual([]);
  });

  test('a host that is down is left out, and one host gets one control plane', async () => {
    await pve.control.removeHost('pve-03');
    await pve.control.powerOffHost('pve-02');
    const { diagnosis, notes } = await run();
    expect(written()).toMatchObject({
      proxmox: { hosts: ['pve-01'] },
      pools: { cp: { count: 1 }, worker: { count: 2 } },
    });
    expect([diagnosis.healthy, notes[0]]).toEqual([true, 'pve-02 is left out: it is down.']);
  });

  test('without a terminal, every missing answer is named at once; with one, just those are asked', async () => {
    await pve.control.setStorage('fast', {
      type: 'zfspool',
      content: ['images'],
      hosts: ['pve-01', 'pve-02', 'pve-03'],
    });
    await pve.control.setPrivileges({ ...README_GRANTS, '/storage/fast': DISKS });
    const message = await failureOf(run({ vlan: 40 }));
    expect(message.match(/--\w+: is missing/g).join()).toBe(
      '--subnet: is missing,--gateway: is missing,--datastore: is missing',
    );
    expect(readdirSync(dir)).toEqual([]);

    const typed = [join(outside, 'ca.pem'), '10.0.40.0/24', '10.0.40.1', '10.0.40.50-10.0.40.56'];
    const input = jest.fn(async (_, objection) => (expect(objection('junk')).toBeTruthy(), typed.shift()));
    const prompts = {
      input,
      select: async (_, [first]) => first.value,
      secret: async () => pve.token,
      tell: jest.fn(),
    };
    await run({ vlan: 40, caFile: undefined }, { prompts, env: {} });
    expect(prompts.tell).toHaveBeenCalledWith(expect.stringContaining('pveum user token add'));
    expect(written()).toMatchObject({
      proxmox: { datastore: 'fast' },
      pools: { worker: { firstAddress: '10.0.40.54' } },
    });
  });

  test("what the site doesn't have is named at once", async () => {
    const flags = {
      hosts: ['pve-01', 'pve9'],
      bridge: 'vmbr7',
      datastore: 'a1',
      imageDatastore: 'b1',
      resourcePool: 'c1',
    };
    expect((await failureOf(run(flags))).match(/--[\w-]+(?=: )/g)).toEqual([
      '--hosts',
      '--bridge',
      '--datastore',
      '--image-datastore',
      '--resource-pool',
    ]);
  });

  test('no token gets the pveum lines, and an unknown CA gets the flag', async () => {
    const withoutToken = await failureOf(run({ datastore: 'tank' }, { env: {} }));
    expect(withoutToken).toMatch(/acl modify \/storage\/tank [^]*PROXMOX_VE_API_TOKEN/);
    expect(await failureOf(run({ caFile: undefined }))).toMatch(/pve-root-ca.pem .* set --ca-file/);
    expect(readdirSync(dir)).toEqual([]);
  });
});

describe('fitting', () => {
  const storage = (id: string, freeGiB = 500, shared = false) => ({ id, type: 'dir', shared, freeGiB });
  const host = (name: string, more = {}) => ({
    ...{ name, cpus: 8, freeMemoryGiB: 60, dns: [], addresses: [] },
    ...{ datastores: [storage('lvm')], imageDatastores: [storage('local')] },
    links: [{ bridge: 'vmbr0', cidr: '10.0.0.2/24', gateway: '10.0.0.1' }],
    ...more,
  });
  const fit = (...hosts: any[]) => {
    const survey = { hosts, downHosts: [], pools: [], needsPool: false, vms: [], guestAddresses: [] };
    return fitSite(survey, { options: { insecure: false }, sections: {} }, new Questions());
  };

  test.each([
    [{ freeMemoryGiB: 14 }, { count: 2, cores: 2, memory: '4GiB', disk: '40GiB' }],
    [{ cpus: 2 }, { count: 2, cores: 2, memory: '4GiB', disk: '40GiB' }],
    [{ freeMemoryGiB: 6 }, { count: 1, cores: 2, memory: '2GiB', disk: '20GiB' }],
    [{ datastores: [storage('lvm', 90)] }, { count: 2, cores: 2, memory: '2GiB', disk: '20GiB' }],
  ])('one host with %j', async (room, worker) => {
    expect((await fit(host('a', room))).settings).toMatchObject({ pools: { worker } });
  });

  test('a full host and one in another subnet are left out, and a shared datastore is marked', async () => {
    const datastores = [storage('ceph', 900, true), storage('lvm', 10)];
    const elsewhere = { datastores, links: [{ bridge: 'vmbr1', cidr: '10.9.0.2/24' }] };
    const { settings } = await fit(
      host('a', { datastores }),
      host('b', { datastores, freeMemoryGiB: 3 }),
      host('c', elsewhere),
    );
    expect(settings.proxmox).toMatchObject({ hosts: ['a'], datastore: 'ceph', sharedDatastore: true });
  });

  test("the network is the one with the hosts' gateway, also in a VLAN", async () => {
    const links = [{ bridge: 'vmbr0' }, { bridge: 'vmbr0', vlan: 10, cidr: '10.1.0.2/23', gateway: '10.1.0.1' }];
    expect((await fit(host('a', { links, dns: ['127.0.0.1', '9.9.9.9'] }))).settings.network).toEqual({
      bridge: 'vmbr0',
      vlan: 10,
      subnet: '10.1.0.0/23',
      gateway: '10.1.0.1',
      dns: ['9.9.9.9'],
    });
  });

  test('no address is picked in a public subnet', async () => {
    const links = [{ bridge: 'vmbr0', cidr: '203.0.113.9/26', gateway: '203.0.113.1' }];
    expect(await failureOf(fit(host('a', { links })))).toContain('--addresses: is missing');
  });

  test("the pods' and Services' ranges give way to the site", () => {
    expect(clusterRanges(['192.168.1.1'], Subnet.parse('192.168.1.0/24'))).toEqual({});
    expect(clusterRanges(['10.244.0.53'], Subnet.parse('10.100.0.0/24'))).toEqual({
      podSubnet: '172.28.0.0/16',
      serviceSubnet: '172.29.0.0/16',
    });
  });
});

test('addresses are found whenever a run is free, and none of them is taken', async () => {
  const some = fc.uniqueArray(fc.integer({ min: 1, max: 60 }), { maxLength: 12 });
  const property = fc.asyncProperty(
    some,
    some,
    fc.nat(12),
    fc.nat(60),
    async (listed, answering, workers, preferred) => {
      const held = { addresses: listed.map((value) => [value, value] as const), room: [[20, 39] as const] };
      const isTaken = async (value: number) => answering.includes(value);
      const plan = await allocateAddresses([1, 60], preferred, { controlPlanes: 3, workers }, held, isTaken);
      const run = (first: number, length: number) => Array.from({ length }, (_, i) => first + i);
      const isFree = (value: number) => value >= 1 && value <= 60 && ![...listed, ...answering].includes(value);
      expect(Boolean(plan)).toBe(run(1, 60).some((first) => run(first, 4 + workers).every(isFree)));
      const used = plan ? [plan.vip, ...run(plan.firstControlPlane, 3), ...run(plan.firstWorker, workers)] : [];
      expect([...new Set(used)].filter(isFree)).toEqual(used);
    },
  );
  await fc.assert(property, PROPERTY);
});
