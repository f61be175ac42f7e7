import { LEAST_PRIVILEGE } from '../../lab/proxmox/access';
import { Cluster, etcdMembers } from './support/cluster';
import { killUpWhen } from './support/killed-run';
import { inGuest, leftovers, note, proxmox, slow, Stack, vms } from './support/stack';
import { WitnessedCluster } from './support/witnesses';

const HOSTS = ['pve-01', 'pve-02', 'pve-03'];

const list = (stack: Stack, ...hosts: string[]) => stack.edit((config) => (config.proxmox.maintenance = hosts));
const apply = (stack: Stack) => stack.must('up', '--yes', '--skip-preview');
const bootOf = (vmId: number) => inGuest(vmId, 'systemctl show kubelet --property InvocationID');

/** Where each of these VMs is, and whether it runs. */
async function placesOf(...vmIds: number[]) {
  const all = await vms();
  return vmIds.map((vmId) => `${all.get(vmId).node} ${all.get(vmId).running ? 'on' : 'off'}`);
}

afterAll(async () => {
  for (const host of HOSTS) await proxmox.powerOnHost(host);
});

describe('three control planes, and a worker on shared storage', () => {
  const stack = new Stack('prod');
  const cluster = new Cluster('prod', '192.168.30.100');
  const zoneOf = async (name: string) =>
    (await cluster.nodes())[`eksd-prod-${name}`].metadata.labels['topology.kubernetes.io/zone'];

  slow("the endpoint's host is emptied by a run that is killed once, and may then be powered off", async () => {
    await stack.reset();
    stack.edit((config) => {
      Object.assign(config.pools.worker, { count: 1, datastore: 'shared' });
      config.cluster.cni = 'routed';
    });
    await apply(stack);
    const booted = await bootOf(411);

    list(stack, 'pve-01');
    await killUpWhen(stack, 'the control plane is off', async () => !(await vms()).get(401).running);
    await apply(stack);
    expect(await placesOf(401, 411)).toEqual(['pve-01 off', 'pve-02 on']);
    expect([await bootOf(411), await zoneOf('worker-01')]).toEqual([booted, 'pve-02']);

    await proxmox.powerOffHost('pve-01');
    await stack.must('up', '--yes', '--skip-preview', '--refresh', '--expect-no-changes');
  });

  slow('meanwhile, an edit is refused if it needs the majority, and otherwise made or kept for later', async () => {
    expect(await stack.refusal((config) => (config.pools.cp.memory = '6GiB'))).toContain(
      "eksd-prod-cp-02 can't be drained while eksd-prod-cp-01 is away",
    );
    stack.edit((config) => {
      Object.assign(config.pools.cp, { labels: { tier: 'control' }, sysctls: { 'net.core.somaxconn': 2048 } });
      config.pools.worker.count = 2;
    });
    await stack.up();
    expect(await placesOf(412)).toEqual(['pve-03 on']);
  });

  slow('taking the host off the list brings its nodes back, and they catch up', async () => {
    await proxmox.powerOnHost('pve-01');
    expect(await placesOf(401)).toEqual(['pve-01 off']);
    list(stack);
    await stack.up();
    expect(await placesOf(401, 411)).toEqual(['pve-01 on', 'pve-01 on']);
    expect((await vms()).get(401).config.onboot).toBe('1');
    await cluster.expectNodes('eksd-prod', ['cp-01', 'cp-02', 'cp-03', 'worker-01', 'worker-02']);
    expect(await etcdMembers(401)).toHaveLength(3);
    expect((await cluster.nodes())['eksd-prod-cp-01'].metadata.labels.tier).toBe('control');
    expect(await inGuest(401, 'cat /proc/sys/net/core/somaxconn')).toBe('2048');
    expect(await zoneOf('worker-01')).toBe('pve-01');
    await stack.destroy();
  });
});

describe("a member's host", () => {
  const stack = new Stack('dev');
  const moveWorker = (host: string) => stack.edit((config) => (config.pools.worker.members = { 1: { host } }));
  const storagesOf = async (vmId: number) => {
    const volumes = (await proxmox.inventory()).volumes.filter(({ vmid }) => vmid === vmId);
    return volumes.map(({ node, volid }) => `${node} ${volid.split(':')[0]}`);
  };

  afterAll(async () => {
    await stack.reset();
    await proxmox.setPrivileges(LEAST_PRIVILEGE);
    await proxmox.resetHosts();
  });

  slow('moves the VM with its disks, to other storage while it runs, and to another bridge while drained', async () => {
    await proxmox.setStorage('tank', { type: 'zfspool', hosts: ['pve-02'] });
    await proxmox.setBridges('pve-03', { vmbr1: 'vmbr0' });
    await proxmox.setPrivileges({
      ...LEAST_PRIVILEGE,
      '/storage/tank': LEAST_PRIVILEGE['/storage/local-lvm'],
      '/sdn/zones/localnetwork/vmbr1': ['SDN.Use'],
    });
    await stack.reset();
    stack.edit((config) => (config.pools.worker.dataDisks = [{ size: '1GiB', mount: '/srv/data' }]));
    await apply(stack);
    await inGuest(311, 'echo kept >/srv/data/file && sync');
    const booted = await bootOf(311);

    const hostSettings = { 'pve-02': { datastore: 'tank' }, 'pve-03': { bridge: 'vmbr1' } };
    stack.edit((config) => Object.assign(config.proxmox, { hosts: HOSTS, hostSettings }));
    moveWorker('pve-02');
    await stack.up();
    expect(await storagesOf(311)).toEqual(Array(3).fill('pve-02 tank'));
    expect(await bootOf(311)).toBe(booted);

    moveWorker('pve-01');
    await apply(stack);
    moveWorker('pve-03');
    await stack.up();
    expect(await storagesOf(311)).toEqual(Array(3).fill('pve-03 local-lvm'));
    expect((await vms()).get(311).config.net0).toContain('bridge=vmbr1');

    stack.edit((config) => (config.pools.worker.memory = '5GiB'));
    await apply(stack);
    await stack.must('preview', '--refresh', '--expect-no-changes', '--diff');
    expect((await vms()).get(311).config.memory).toBe('5120');
    expect(await inGuest(311, 'cat /srv/data/file')).toBe('kept');
    await new Cluster('dev', '192.168.30.50').expectNodes('eksd-dev', ['cp-01', 'worker-01']);
    await stack.destroy();
    expect(await leftovers()).toEqual([]);
  });

  slow(
    'may be one that was off when the stack was made, and a rebuild right after the move keeps the data',
    async () => {
      await stack.reset();
      await proxmox.powerOffHost('pve-02');
      stack.edit((config) => {
        Object.assign(config.proxmox, { hosts: ['pve-01', 'pve-02'], maintenance: ['pve-02'] });
        config.pools.worker.dataDisks = [{ size: '1GiB', mount: '/srv/data' }];
      });
      await apply(stack);
      await inGuest(311, 'echo kept >/srv/data/file && sync');

      await proxmox.powerOnHost('pve-02');
      list(stack);
      moveWorker('pve-02');
      await apply(stack);
      stack.edit((config) => (config.pools.worker.rebuild = 1));
      await stack.up();
      expect(await placesOf(311)).toEqual(['pve-02 on']);
      expect(await inGuest(311, 'cat /srv/data/file')).toBe('kept');
    },
  );
});

describe('the prod stack', () => {
  const prod = new WitnessedCluster();
  const { stack } = prod;

  slow(
    'each host in turn goes into maintenance, is powered off and comes back, and a second is refused',
    async () => {
      await prod.create();
      for (const [i, host] of HOSTS.entries()) {
        const other = HOSTS[(i + 1) % HOSTS.length];
        const gaps = await prod.witness(async () => {
          list(stack, host);
          await apply(stack);
          expect(await placesOf(401 + i, 411 + i)).toEqual([`${host} off`, `${host} off`]);
          await proxmox.powerOffHost(host);
          await stack.must('preview', '--refresh', '--expect-no-changes', '--diff');
          const refusalOf = (hosts: string[]) => stack.refusal((config) => (config.proxmox.maintenance = hosts));
          expect(await refusalOf([host, other])).toContain('only one host may be out at a time');

          await proxmox.powerOnHost(host);
          expect(await refusalOf([other])).toContain(`${other} can't go while ${host} is still out`);
          list(stack);
          await stack.up();
        });
        note(`${host}: ${JSON.stringify(gaps)}`);
        expect(gaps.serviceGap).toBeLessThan(5);
        await prod.expectWhole();
      }
      await stack.destroy();
    },
    3_600_000,
  );
});
