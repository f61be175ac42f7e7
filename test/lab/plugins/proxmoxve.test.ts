import { createHash } from 'node:crypto';
import { parse } from 'yaml';
import { plugin } from '../../../lab/plugins/proxmoxve';
import { PartialFailure } from '../../../lab/plugins/resource';
import { UNKNOWN } from '../../../lab/plugins/values';
import { LEAST_PRIVILEGE } from '../../../lab/proxmox/access';
import { startTestProxmox, type TestProxmox } from '../proxmox/fixture';
import { engineFor } from './engine';

const VM_TYPE = 'proxmoxve:index/vmLegacy:VmLegacy';
const NODE = {
  vmId: 401,
  name: 'node',
  nodeName: 'pve-01',
  cdrom: { fileId: 'none' },
  networkDevices: [{ bridge: 'vmbr0' }],
  disks: [{ interface: 'scsi0', size: 10 }],
  initialization: { ipConfigs: [{ ipv4: { address: '10.0.0.5/24' } }] },
  rebootAfterUpdate: false,
};
const CLONE = { ...NODE, clone: { vmId: 9000, nodeName: 'pve-01' } };
const ignored = ['disks[0].speed'];

let pve: TestProxmox;
let vms: ReturnType<typeof engineFor>;
const engine = (type: string) =>
  engineFor(plugin, type, { endpoint: pve.endpoint, apiToken: pve.token, insecure: 'true' });
const configOf = async (id: number) => (await pve.control.inventory()).vms.find(({ vmid }) => vmid === id)?.config;
const createTemplate = () => vms.create({ ...NODE, vmId: 9000, template: true, started: false });

beforeEach(async () => {
  pve = await startTestProxmox();
  vms = engine(VM_TYPE);
});
afterEach(() => pve.close());

test('an image becomes a template and a clone on another host, and deletion leaves nothing', async () => {
  await pve.control.allowImport('local');
  const files = engine('proxmoxve:download/file:File');
  const source = { url: pve.publish('os.img', 'os'), checksum: createHash('sha512').update('os').digest('hex') };
  const place = { contentType: 'import', datastoreId: 'local', nodeName: 'pve-01', fileName: 'os.qcow2' };
  const image = await files.create({ ...source, ...place, checksumAlgorithm: 'sha512', overwrite: false });
  const disks = [{ interface: 'scsi0', importFrom: 'local:import/os.qcow2' }];
  const template = await vms.create({ ...NODE, vmId: 9000, template: true, started: false, disks });
  const inputs = { ...CLONE, nodeName: 'pve-02' };
  const clone = await vms.create(inputs);

  expect(pve.hypervisor.running.get(401)?.nics[0].mac).toBe(clone.networkDevices[0].macAddress);
  expect(vms.diff(await vms.read(clone), inputs, ignored).changes).toEqual([]);
  expect(vms.diff(clone, inputs, ['disks[*].speed']).changes).toEqual(['disks']);
  await Promise.all([vms.delete(clone), vms.delete(template), files.delete(image)]);
  expect(await pve.control.inventory()).toMatchObject({ vms: [], volumes: [] });
});

test('a state may have text that another provider has left, but no object', async () => {
  const state = await vms.create(NODE);
  expect(vms.diff({ ...state, __left: 'text' }, NODE, ignored).changes).toEqual([]);
  expect(() => vms.diff({ ...state, __left: {} }, NODE, ignored)).toThrow('Failed to recover raw state');
});

test('an upload is checked against its checksum', async () => {
  const files = engine('proxmoxve:index/fileLegacy:FileLegacy');
  const place = { contentType: 'import', datastoreId: 'shared', nodeName: 'pve-01' };
  const sourceFile = { path: __filename, fileName: 'os.raw' };
  await expect(files.create({ ...place, sourceFile: { ...sourceFile, checksum: '00' } })).rejects.toThrow(
    'does not match',
  );
  await files.create({ ...place, sourceFile });
  expect((await pve.control.inventory()).volumes).toMatchObject([{ volid: 'shared:import/os.raw' }]);
});

test('a preview makes no request, and knows the MAC address only of a VM that exists', async () => {
  expect((await vms.create(NODE, { preview: true })).networkDevices[0].macAddress).toBe(UNKNOWN);
  expect(await pve.control.requests()).toEqual([]);
  const state = await vms.create(NODE);
  const previewed = await vms.update(state, { ...NODE, memory: { dedicated: 1024 } }, { preview: true });
  expect(previewed.networkDevices).toEqual(state.networkDevices);
  const linked = await vms.update(state, { ...NODE, networkDevices: [{}, { vlanId: 7 }] }, { preview: true });
  expect(JSON.stringify(linked.networkDevices)).not.toContain(UNKNOWN);
});

test('devices and interfaces read back as they were given, and come and go under the same MAC address', async () => {
  await pve.control.setPrivileges({ ...LEAST_PRIVILEGE, '/mapping': ['Mapping.Use'] });
  await pve.control.mapDevices('gpu', ['pve-01']);
  const withDevice = { ...NODE, hostpcis: [{ device: 'hostpci0', mapping: 'gpu', rombar: true }] };
  const state = await vms.create(withDevice);
  expect(vms.diff(await vms.read(state), withDevice, ignored).changes).toEqual([]);

  const ipConfigs = [...NODE.initialization.ipConfigs, {}, { ipv4: { address: '10.1.0.5/24' } }];
  const linked = { ...NODE, networkDevices: [{}, { vlanId: 7 }, { vlanId: 8 }], initialization: { ipConfigs } };
  const updated = await vms.update(state, linked, { ignored });
  expect(vms.diff(await vms.read(updated), linked, ignored).changes).toEqual([]);
  expect(updated.networkDevices[0]).toEqual(state.networkDevices[0]);
  expect((await pve.control.inventory()).vms[0].pending).toEqual({ hostpci0: null });
});

test('a fixed MAC address and an IPv6 address reach the guest, and read back as they were given', async () => {
  await createTemplate();
  const ipv6 = { address: '2001:db8::5/64', gateway: '2001:db8::1' };
  const inputs = {
    ...CLONE,
    networkDevices: [{ macAddress: '02:00:00:00:00:0a' }],
    initialization: { ipConfigs: [{ ...NODE.initialization.ipConfigs[0], ipv6 }] },
  };
  const state = await vms.create(inputs);
  const { nics, cloudInit } = pve.hypervisor.running.get(401)!;
  expect(nics[0].mac).toBe('02:00:00:00:00:0a');
  expect(parse(cloudInit!.networkConfig).config[0].subnets).toMatchObject([
    { type: 'static' },
    { type: 'static6', ...ipv6 },
  ]);
  expect(vms.diff(await vms.read(state), inputs, ignored).changes).toEqual([]);
  const changed = { ...inputs, networkDevices: [{ macAddress: '02:00:00:00:00:0b' }] };
  expect(vms.diff(state, changed, ignored).changes).toEqual(['networkDevices']);
});

describe("the original's faults", () => {
  test("a retried clone adopts a stranger's VM", async () => {
    await createTemplate();
    await pve.control.createVm({ vmid: 401, node: 'pve-01' });
    await expect(vms.create(CLONE)).rejects.toThrow('already exists');
    await vms.create({ ...CLONE, clone: { vmId: 9000, retries: 2 } });
    expect(await configOf(401)).toMatchObject({ name: 'stranger', scsi0: expect.stringContaining('size=10G') });
  });

  test("by default a deletion takes a stranger's volume with the VMID, and fails while any storage is offline", async () => {
    await pve.control.createVolume({ vmid: 401, node: 'pve-01', storage: 'shared' });
    await vms.delete(await vms.create(NODE));
    expect((await pve.control.inventory()).volumes).toEqual([]);
    await pve.control.unmount('shared');
    await expect(vms.delete(await vms.create(NODE))).rejects.toThrow("unable to activate storage 'shared'");
  });

  test('some clones read back another boot order than they were given', async () => {
    await createTemplate();
    const inputs = { ...CLONE, bootOrders: ['scsi0'] };
    expect(vms.diff(await vms.create(inputs), inputs, ignored).changes).toEqual(['bootOrders']);
    expect((await vms.create({ ...inputs, vmId: 402 })).bootOrders).toEqual(['scsi0']);
  });

  test("a read fails without the right to see a CSI driver's volume", async () => {
    const state = await vms.create(NODE);
    await pve.control.attachDisk(401, { slot: 'scsi2', storage: 'shared' });
    await pve.control.setPrivileges({ ...LEAST_PRIVILEGE, '/storage/shared': [] });
    await expect(vms.read(state)).rejects.toThrow('/storage/shared, Datastore.Audit');
  });

  test('growing a disk detaches one that is not listed', async () => {
    const state = await vms.create(NODE);
    const volid = await pve.control.attachDisk(401, { slot: 'scsi2' });
    await vms.update(state, { ...NODE, disks: [{ interface: 'scsi0', size: 20 }] }, { ignored });
    expect(await configOf(401)).toMatchObject({ unused0: volid });
  });

  test('more memory pulls the plug, unless rebootAfterUpdate is off', async () => {
    const state = await vms.update(await vms.create(NODE), { ...NODE, memory: { dedicated: 1024 } }, { ignored });
    expect(pve.hypervisor.events).toEqual(['start 401']);
    await vms.update(state, { ...NODE, memory: { dedicated: 2048 }, rebootAfterUpdate: true }, { ignored });
    expect(pve.hypervisor.events).toEqual(['start 401', 'stop 401', 'start 401']);
  });

  test('a migrated VM cannot be deleted before a refresh, and is replaced after one', async () => {
    const state = await vms.create(NODE);
    await pve.control.migrate(401, 'pve-03');
    await expect(vms.delete(state)).rejects.toThrow('does not exist');
    const refreshed = await vms.read(state);
    expect(vms.diff(refreshed, NODE, ignored).replaces).toBe(true);
    expect(vms.diff(refreshed, NODE, [...ignored, 'nodeName']).changes).toEqual([]);
  });

  test("a clone with no cdrom block asks for the host's drive, fails, and is recorded anyway", async () => {
    await createTemplate();
    const failure = await vms.create({ ...CLONE, cdrom: undefined }).catch((error) => error);
    expect(failure).toBeInstanceOf(PartialFailure);
    expect(failure).toMatchObject({ id: '401', message: expect.stringContaining('Sys.Console') });
  });
});

test("a server that is not the lab's is refused", async () => {
  const site = engineFor(plugin, VM_TYPE, { endpoint: pve.publish('', ''), apiToken: pve.token, insecure: true });
  await expect(site.create(NODE)).rejects.toThrow("not the lab's Proxmox");
});
