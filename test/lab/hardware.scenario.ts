import { LEAST_PRIVILEGE } from '../../lab/proxmox/access';
import { Cluster } from './support/cluster';
import { inGuest, leftovers, proxmox, proxmoxRequest, slow, Stack, vms } from './support/stack';

const stack = new Stack('hardware', 'dev');
const cluster = new Cluster('hardware', '192.168.30.80');
const GPU = 811;
const STORAGE = { bridge: 'vmbr0', vlan: 40, mtu: 9000, subnet: '10.40.0.0/24' };

async function expectHa(managed: number[], apart: number[]) {
  const { resources, rules } = (await proxmox.inventory()).ha;
  const sids = (vmIds: number[]) => vmIds.map((vmId) => `vm:${vmId}`);
  expect(resources.map(({ sid, state }) => `${sid} ${state}`).sort()).toEqual(
    sids(managed).map((sid) => `${sid} started`),
  );
  expect(rules).toMatchObject(apart.length > 0 ? [{ affinity: 'negative', resources: sids(apart).join() }] : []);
}

describe('HA, a PCI device and further interfaces', () => {
  afterAll(() => proxmox.setPrivileges(LEAST_PRIVILEGE));

  slow('are refused, with every reason, where they cannot work', async () => {
    const more = { '/': ['Sys.Audit', 'Sys.Console'], '/mapping/pci/gpu': ['Mapping.Use'] };
    await proxmox.setPrivileges({ ...LEAST_PRIVILEGE, ...more });
    await proxmox.mapDevices('gpu', ['pve-02']);
    await stack.reset();
    stack.edit((config) => {
      Object.assign(config.proxmox, {
        hosts: ['pve-01', 'pve-02', 'pve-03'],
        datastore: 'shared',
        sharedDatastore: true,
      });
      config.template = { vmId: 9800 };
      const interfaces = [
        { bridge: 'vmbr0', vlan: 50 },
        { ...STORAGE, firstAddress: '10.40.0.11' },
      ];
      config.pools = {
        cp: { role: 'control-plane', count: 3, firstAddress: '192.168.30.81', firstVmId: 801, interfaces },
        gpu: { count: 1, firstAddress: '192.168.30.86', firstVmId: GPU, hosts: ['pve-02'], machine: 'q35' },
      };
      config.pools.gpu.pciDevices = [{ mapping: 'gpu' }];
      config.proxmoxHa = { pools: ['cp'] };
      Object.assign(config.cluster, { name: 'hardware', vip: cluster.vip });
    });
    const refusal = await stack.refusal(({ pools }) => {
      pools.cp.datastore = 'local-lvm';
      pools.gpu.hosts = ['pve-03'];
    });
    expect(refusal).toMatch(/"local-lvm" is not shared storage/);
    expect(refusal).toMatch(/pve-03 has no device in "gpu"/);
  });

  slow('come up, and no request is refused', async () => {
    await proxmox.clearRequests();
    await stack.up();
    await cluster.expectNodes('hardware', ['cp-01', 'cp-02', 'cp-03', 'gpu-01']);
    await expectHa([801, 802, 803], [801, 802, 803]);
    expect((await vms()).get(GPU).config).toMatchObject({
      machine: 'q35',
      hostpci0: expect.stringMatching(/^mapping=gpu,pcie=1,rombar=1/),
    });
    // The first rule may come before the HA manager has counted the hosts.
    const refused = (await proxmox.requests()).filter(
      ({ status, path }) => status >= 400 && status < 500 && path !== '/cluster/ha/rules',
    );
    expect(refused).toEqual([]);
    expect(await stack.plan('--refresh')).toEqual([]);
  });

  slow('a new interface and a removed device restart the node, which stays the same machine', async () => {
    const identity = async () => [
      (await vms()).get(GPU).config.net0.split(',')[0],
      (await cluster.nodes())['hardware-gpu-01'].metadata.uid,
    ];
    const before = await identity();
    stack.edit(({ pools }) => {
      pools.gpu.interfaces = [{ ...STORAGE, firstAddress: '10.40.0.21' }];
      delete pools.gpu.pciDevices;
    });
    const plan = await stack.plan();
    expect(plan.filter((step) => !step.startsWith('update'))).toEqual([]);
    expect(plan).toContain('update VmRestart cluster-gpu-01');
    await stack.up();

    expect(await identity()).toEqual(before);
    expect((await vms()).get(GPU).config).not.toHaveProperty('hostpci0');
    expect(await inGuest(GPU, 'ip route show default')).toMatch(/^default via 192.168.30.1 dev eth0[^\n]*$/);
    expect(await inGuest(GPU, 'cat /sys/class/net/eth1/mtu; head -c 4 </dev/tcp/10.40.0.13/22')).toBe('9000\nSSH-');
    expect(await stack.refusal(({ pools }) => (pools.gpu.interfaces[0].vlan = 41))).toMatch(
      /net1 can't change in place/,
    );
  });

  slow('a restart and a rebuild keep the control planes under HA and apart', async () => {
    stack.edit(({ pools }) => (pools.cp.members = { 2: { memory: '5GiB' }, 3: { rebuild: 1 } }));
    await stack.up();
    await cluster.expectNodes('hardware', ['cp-01', 'cp-02', 'cp-03', 'gpu-01']);
    expect((await vms()).get(802)).toMatchObject({ running: true, config: { memory: '5120' } });
    await expectHa([801, 802, 803], [801, 802, 803]);
  });

  slow('a refresh finds what was taken out of HA, and destroy leaves nothing', async () => {
    await proxmoxRequest('DELETE', '/cluster/ha/resources/vm:801');
    await stack.up('--refresh');
    await expectHa([801, 802, 803], [801, 802, 803]);
    await stack.destroy();
    await expectHa([], []);
    expect(await leftovers()).toEqual([]);
  });
});
