import * as lab from '../../lab';
import { LEAST_PRIVILEGE } from '../../lab/proxmox/access';
import { Cluster } from './support/cluster';
import { expectFullMesh } from './support/mesh';
import { inGuest, leftovers, proxmox, slow, Stack, vms } from './support/stack';

const stack = new Stack('sites', 'dev');
const cluster = new Cluster('sites', '192.168.30.50');

const [CP, EDGE, SECOND_EDGE] = [301, 311, 312];
const MAC = '02:00:00:00:40:0a';
const API_NAME = 'api.example.net';
const THIRD_HOST = { datastore: 'tank', imageDatastore: 'third-images', bridge: 'vmbr1' };

/** Where a VM runs, the storages of its volumes, and its first interface if it has one. */
async function placeOf(vmId: number) {
  const { node, config } = (await vms()).get(vmId);
  const volumes = (await proxmox.inventory()).volumes.filter(({ vmid }) => vmid === vmId);
  const storages = [...new Set(volumes.map(({ volid }) => volid.split(':')[0]))];
  return [node, ...storages, ...(config.net0?.match(/(bridge|tag)=\w+/g) ?? [])].join(' ');
}

const templates = async () => [...(await vms()).values()].filter(({ config }) => config.template);

// The third host has ZFS in place of LVM, its own folder for images, and another name for the same bridge.
beforeAll(async () => {
  await proxmox.setStorage('local-lvm', { type: 'lvmthin', hosts: ['pve-01', 'pve-02'] });
  await proxmox.setStorage('eksd-images', { type: 'dir', content: ['import'], hosts: ['pve-01', 'pve-02'] });
  await proxmox.setStorage('tank', { type: 'zfspool', hosts: ['pve-03'] });
  await proxmox.setStorage('third-images', { type: 'dir', content: ['import'], hosts: ['pve-03'] });
  await proxmox.setBridges('pve-03', { vmbr1: lab.BRIDGE });
  await proxmox.setPrivileges({
    ...LEAST_PRIVILEGE,
    '/storage/tank': LEAST_PRIVILEGE['/storage/local-lvm'],
    '/storage/third-images': LEAST_PRIVILEGE['/storage/eksd-images'],
    '/sdn/zones/localnetwork/vmbr1': ['SDN.Use'],
  });
});

afterAll(async () => {
  // After a failed test, the stack still has volumes on the storages that go.
  await stack.reset();
  await proxmox.setDnsRecords(API_NAME, []);
  await proxmox.setPrivileges(LEAST_PRIVILEGE);
  await proxmox.resetHosts();
});

slow('a pool on another host, bridge, VLAN and subnet joins through the router and the firewall', async () => {
  await stack.reset();
  stack.edit((config) => {
    const { id: vlan, subnet, gateway } = lab.ROUTED_VLAN;
    Object.assign(config.proxmox, { hosts: ['pve-01', 'pve-03'], hostSettings: { 'pve-03': THIRD_HOST } });
    const edge = {
      ...config.pools.worker,
      hosts: ['pve-03'],
      firstAddress: '192.168.40.61',
      network: { subnet, gateway, vlan },
      members: { 1: { datastore: 'shared', macAddress: MAC } },
    };
    config.pools = { cp: { ...config.pools.cp, hosts: ['pve-01'] }, edge };
    config.cluster.cni = 'cilium';
    config.firewall = { ssh: lab.GATEWAY };
  });
  await stack.up();

  await cluster.expectNodes('eksd-dev', ['cp-01', 'edge-01']);
  expect(await placeOf(CP)).toBe('pve-01 local-lvm bridge=vmbr0');
  expect(await placeOf(EDGE)).toBe('pve-03 shared bridge=vmbr1 tag=40');
  expect(await inGuest(EDGE, 'cat /sys/class/net/eth0/address')).toBe(MAC);
  expect(await inGuest(EDGE, `ip route get ${cluster.vip}`)).toContain(`via ${lab.ROUTED_VLAN.gateway}`);
  await expectFullMesh(cluster);
  await expect(lab.exec(['curl', '--max-time', '2', 'http://192.168.40.61:10250'])).rejects.toMatchObject({
    exitCode: 28,
  });
  await stack.must('preview', '--refresh', '--expect-no-changes', '--diff');
});

slow('the pool grows onto ZFS, and a rebuilt member rejoins under its fixed MAC address', async () => {
  const uid = async () => (await cluster.nodes())['eksd-dev-edge-01'].metadata.uid;
  const before = await uid();
  await inGuest(EDGE, 'touch /root/old');
  stack.edit(({ pools }) => {
    pools.edge.count = 2;
    pools.edge.members[1].rebuild = 1;
  });
  await stack.up();

  await cluster.expectNodes('eksd-dev', ['cp-01', 'edge-01', 'edge-02']);
  expect(await placeOf(SECOND_EDGE)).toBe('pve-03 tank bridge=vmbr1 tag=40');
  expect(await inGuest(EDGE, 'test ! -e /root/old; cat /sys/class/net/eth0/address')).toBe(MAC);
  expect(await uid()).not.toBe(before);
  await expectFullMesh(cluster);
});

slow('the running cluster gets a DNS name for its API, and the old kubeconfig goes on working', async () => {
  const oldKubectl = await cluster.saveKubeconfig();
  await proxmox.setDnsRecords(API_NAME, [cluster.vip]);
  stack.edit((config) => {
    config.cluster.endpoint = `${API_NAME}:6443`;
    config.pools.edge.count = 1;
  });
  await stack.up();

  expect((await stack.outputs()).kubeconfig).toContain(`https://${API_NAME}:6443`);
  expect(await cluster.kubectl('cluster-info')).toContain(`https://${API_NAME}:6443`);
  await cluster.expectNodes('eksd-dev', ['cp-01', 'edge-01']);
  expect((await oldKubectl('get --raw /readyz')).stdout).toBe('ok');
  expect(await inGuest(EDGE, `getent hosts ${API_NAME}`)).toContain(cluster.vip);
  await stack.destroy();
  expect(await leftovers()).toEqual([]);
});

slow("one template on shared storage serves a node on another host's local disks", async () => {
  await stack.reset();
  stack.edit((config) => {
    Object.assign(config.proxmox, {
      hosts: ['pve-01', 'pve-03'],
      datastore: 'shared',
      sharedDatastore: true,
      hostSettings: { 'pve-01': { datastore: 'local-lvm' }, 'pve-03': THIRD_HOST },
    });
    config.pools.cp.hosts = ['pve-03'];
    config.pools.worker.hosts = ['pve-01'];
  });
  await stack.up();

  await cluster.expectNodes('eksd-dev', ['cp-01', 'worker-01']);
  expect(await Promise.all((await templates()).map(({ vmid }) => placeOf(vmid)))).toEqual(['pve-01 shared']);
  expect(await placeOf(CP)).toBe('pve-03 tank bridge=vmbr1');
  expect(await placeOf(311)).toBe('pve-01 local-lvm bridge=vmbr0');
  await stack.must('preview', '--refresh', '--expect-no-changes', '--diff');
  await stack.destroy();
  expect(await leftovers()).toEqual([]);
});
