import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { ProxmoxInventory } from '../../../../components/machines/connection/inventory';
import { SavedVms } from '../../../../components/machines/connection/state';
import { takenAddresses } from '../../../../components/machines/vm-pool/addresses';
import { actualVmOf } from '../../../../components/machines/vm-pool/actual-vm';
import { unsafeChanges } from '../../../../components/machines/vm-pool/reservation';
import { spaceProblems } from '../../../../components/machines/vm-pool/preflight';
import { README_GRANTS } from '../../../../lab/proxmox/access';
import { ProxmoxApi } from '../../../../lib/proxmox/api';
import { ownershipTagText } from '../../../../lib/proxmox/ownership';
import { SavedStack } from '../../../../lib/pulumi/saved-stack';
import { startTestProxmox } from '../../../lab/proxmox/fixture';

describe('against Proxmox', () => {
  let pve;
  beforeEach(async () => (pve = await startTestProxmox()));
  afterEach(() => pve.close());

  const inventory = () =>
    ProxmoxInventory.read(new ProxmoxApi({ key: '', endpoint: pve.endpoint, insecure: true, apiToken: pve.token }), {
      hosts: ['pve-01'],
      readSaved: async () => new SavedVms([]),
    });
  const createVm = (vmid: number, config: object) =>
    pve.control.createVm({ vmid, node: 'pve-01', config: { name: 'other', ...config } });

  test('an address is taken by a stopped VM on the same network, and by any machine that accepts or refuses', async () => {
    await createVm(100, { net0: 'virtio,bridge=vmbr0', ipconfig0: 'ip=192.0.2.10/24' });
    await createVm(101, { net0: 'virtio,bridge=vmbr0,tag=7', ipconfig0: 'ip=192.0.2.11/24' });
    const server = createServer((socket) => socket.destroy());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const { port } = server.address() as AddressInfo;
    const taken = async (...addresses: string[]) =>
      (
        await takenAddresses(
          addresses.map((address) => ({ path: 'vip', address, port })),
          { bridge: 'vmbr0' },
          await inventory(),
        )
      ).map(({ message }) => message);

    expect(await taken('192.0.2.10', '192.0.2.11', '127.0.0.1')).toEqual([
      expect.stringContaining('192.0.2.10 is taken by VM 100 ("other") on pve-01'),
      expect.stringContaining('127.0.0.1 is taken by a machine that answers'),
    ]);
    await once(server.close(), 'close');
    expect(await taken('127.0.0.1')).toHaveLength(1);
  });

  test('a token for one resource pool still learns that another VM has a VMID', async () => {
    await createVm(100, {});
    await pve.control.setPrivileges(README_GRANTS);
    const seen = await inventory();
    expect([seen.vms.size, await seen.isHidden(100), await seen.isHidden(101)]).toEqual([0, true, false]);
  });

  test.each([
    ['nothing', 1000, 0],
    ['nothing', 2000, 0],
    ['nothing', 2100, 1],
    ['clone', 2000, 0],
    ['clone', 4000, 1],
  ])('a VM that needs %s, with a disk of %i GiB on a thin datastore of 2048', async (needs, diskGiB, count) => {
    await createVm(100, { scsi0: 'local-lvm:1000' });
    const spec: any = {
      member: { vmId: 100, diskGiB, pathOf: () => 'disk' },
      pool: { dataDisks: [] },
      datastore: 'local-lvm',
    };
    expect(await spaceProblems([spec], [{ host: 'pve-01', needs } as any], await inventory())).toHaveLength(count);
  });
});

describe('an edit is judged by what the VM has, and not by what a failed run asked for', () => {
  const root = { slot: 'scsi0', datastore: 'local-lvm', sizeGiB: 40 };
  const data = { slot: 'scsi1', datastore: 'local-lvm', sizeGiB: 10, mount: '/data' };
  const built = { name: 'w', vmId: 411, generation: '0.0', builtIn: { address: 'a' }, disks: [root], keyRotation: 0 };

  function refusals(asked: object, wanted: object, { config = {}, steps = {} } = {}) {
    const outputs = {
      'VmDisks w': { incarnation: 'bc:24', builtIn: built.builtIn, disks: { ...built, ...asked }.disks },
      'Command w-contact': { stdout: 'key\nmemo:0' },
      'Command w-guest': { stdin: 'MOUNTS=()' },
      ...steps,
    };
    const saved = new SavedStack(
      Object.entries(outputs).map(([label, values]) => ({
        urn: `a::b::c::${label.split(' ')[1]}`,
        type: `:${label.split(' ')[0]}`,
        outputs: values,
      })),
    );
    const description = ownershipTagText({ claim: 'claim', generation: '0.0' });
    const vm: any = {
      vmid: 411,
      ownership: 'ours',
      config: { description, net0: 'virtio=BC:24', scsi0: 'local-lvm:vm-411-disk-0,size=40G', ...config },
    };
    const news: any = { ...built, ...wanted };
    return unsafeChanges({ ...built, ...asked } as any, {
      ...news,
      reached: actualVmOf('w', saved, vm, news.keyRotation),
    });
  }

  const attached = { config: { scsi1: 'local-lvm:vm-411-disk-1,size=10G' } };
  const rebuilt = { generation: '0.1', builtIn: { address: 'b' } };

  test.each([
    ['a disk that failed to grow', { disks: [{ ...root, sizeGiB: 4000 }] }, {}, {}],
    ['a disk that failed to be added', { disks: [root, data] }, {}, {}],
    ['a mount that failed', { disks: [root, data] }, { disks: [root, { ...data, mount: '/other' }] }, attached],
    ['a key that never reached the guest', { keyRotation: 1 }, {}, {}],
    ['a rebuild that never began', rebuilt, {}, {}],
    ['a disk that was grown in Proxmox', {}, {}, { config: { scsi0: 'local-lvm:vm-411-disk-0,size=90G' } }],
  ])('%s does not block the edit', (_what, asked, wanted, live) => {
    expect(refusals(asked, wanted, live)).toEqual([]);
  });

  test.each([
    ["can't be removed in place", { disks: [root, data] }, {}, attached],
    ['can only be raised from 0 to 1', { keyRotation: 1 }, { keyRotation: 2 }, {}],
    ['can only be raised from 1 to 2', { keyRotation: 1 }, {}, { steps: { 'Command w-key-1': {} } }],
    ["address can't change in place", rebuilt, { builtIn: rebuilt.builtIn }, {}],
  ])('the edit is still refused, with "%s"', (reason, asked, wanted, live) => {
    expect(refusals(asked, wanted, live)).toEqual([expect.stringContaining(reason)]);
  });
});
