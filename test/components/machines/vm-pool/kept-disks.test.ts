// Rebuilds against the lab's Proxmox, with the steps in the order in which the engine runs them.
import { ProxmoxInventory } from '../../../../components/machines/connection/inventory';
import { SavedVms } from '../../../../components/machines/connection/state';
import { diskPlanOf } from '../../../../components/machines/vm-pool/disk-plan';
import { checkPool } from '../../../../components/machines/vm-pool/preflight';
import { disksOf } from '../../../../components/machines/vm-pool/vm-args';
import { providerOf } from '../../../../components/providers';
import { README_GRANTS } from '../../../../lab/proxmox/access';
import { lossesOf } from '../../../../lib/contracts/data-disks';
import { rememberConsent } from '../../../../lib/data-loss/consent';
import { ProxmoxApi } from '../../../../lib/proxmox/api';
import { destroyOwned, ownershipTagText } from '../../../../lib/proxmox/ownership';
import { SavedStack } from '../../../../lib/pulumi/saved-stack';
import { startTestProxmox, type TestProxmox } from '../../../lab/proxmox/fixture';
import { skipPauses } from '../../../support/pauses';
import { entriesIn, failureOf } from '../../../support/refusal';

skipPauses();
const [VM, HOLDER, claim] = [411, 900000411, 'claim'];
const description = ownershipTagText({ claim, generation: '0.0' });
const A = { size: 5, mount: '/a' };
const B = { size: 7, mount: '/b' };

let pve: TestProxmox;
let access;
let clones = 0;
/** The outputs of the VmDisks step, with no more than the released version has saved. */
let record;

const placed = (dataDisks: object[], more = {}): any => ({
  member: { vmId: VM, name: 'db-01', generation: '0.1', diskGiB: 8 },
  pool: { dataDisks },
  datastore: 'local-lvm',
  host: 'pve-02',
  ...more,
});

const inventory = () =>
  ProxmoxInventory.read(new ProxmoxApi(access), {
    hosts: ['pve-02'],
    readSaved: async () => new SavedVms([{ stepId: claim, vmId: VM }, { description }, { claim }]),
  });

async function planWith(spec) {
  const outputs = { 'VmDisks db': record, 'VmLegacy db': { name: 'db-01' }, 'Command db-guest': { stdin: "'/a'" } };
  const resources = Object.entries(outputs).map(([label, values]) => {
    const [kind, name] = label.split(' ');
    return { urn: `a::b::c::${name}`, type: `:${kind}`, outputs: values };
  });
  return diskPlanOf('db', spec, new SavedStack(resources), await inventory());
}

async function clone() {
  const incarnation = `BC:24:11:00:${1000 + ++clones}`.replace(/(\d\d)$/, ':$1');
  const config = {
    vmid: VM,
    pool: 'eksd',
    description,
    scsi0: 'local-lvm:8',
    net0: `virtio=${incarnation},bridge=vmbr0`,
  };
  await pve.client.runTask('POST', '/nodes/pve-02/qemu', config);
  await pve.client.runTask('POST', `/nodes/pve-02/qemu/${VM}/status/start`);
  return incarnation;
}

async function attach(spec, incarnation: string, diskPlan?: object) {
  const inputs = { access, vmId: VM, claim, incarnation, disks: disksOf(spec), diskPlan };
  await providerOf('VmDisks').create(inputs);
  record = { vmId: VM, claim, incarnation, disks: inputs.disks };
  return (await providerOf('KeptDisks').create(inputs)).outs.result;
}

/** Begins a run as the member's reservation does, and deletes the VmDisks step. */
async function park(spec) {
  const diskPlan = await planWith(spec);
  await providerOf('MemberClaim').check({}, { access, vmId: VM, diskPlan });
  await providerOf('VmDisks').delete('id', record);
  return diskPlan;
}

async function rebuild(spec) {
  const diskPlan = await park(spec);
  await destroyOwned(new ProxmoxApi(access), VM, claim);
  return attach(spec, await clone(), diskPlan);
}

/** Writes a label on each data disk. It is a drive's option, so it is lost if the disk is made anew. */
async function build(dataDisks: object[]) {
  await attach(placed(dataDisks), await clone());
  const { config } = (await pve.control.inventory()).vms[0];
  const labelled = dataDisks.map((_, i) => [`scsi${i + 1}`, `${config[`scsi${i + 1}`]},serial=old${i + 1}`]);
  await pve.control.editConfig(VM, Object.fromEntries(labelled));
}

/** Returns each data disk as `VMID slot label size`, and checks that no volume is without a VM. */
async function disks() {
  const { vms, volumes } = await pve.control.inventory();
  for (const { volid } of volumes) expect(JSON.stringify(vms)).toContain(volid);
  return vms.flatMap(({ vmid, config }) => {
    const lines = Object.entries(config).filter(([slot]) => /^(scsi[1-9]|unused)/.test(slot));
    const labels = lines.map(
      ([slot, line]) => `${slot} ${/serial=(\w+)/.exec(line)?.[1] ?? 'blank'} ${/size=(\w+)/.exec(line)?.[1]}`,
    );
    return (labels.length > 0 ? labels.sort() : ['none']).map((label) => `${vmid} ${label}`);
  });
}

beforeEach(async () => {
  pve = await startTestProxmox();
  access = { key: 'proxmox', endpoint: pve.endpoint, insecure: true, apiToken: pve.token };
  await pve.control.setPrivileges(README_GRANTS);
  rememberConsent([]);
});
afterEach(() => pve.close());
afterAll(() => rememberConsent(undefined));

const BOTH = ['411 scsi1 old1 5G', '411 scsi2 old2 7G'];

test('a rebuild shuts the VM down and keeps its disks, which follow their mount points and may grow', async () => {
  await build([A, B, { size: 3 }, { size: 2, mount: '/var/lib/etcd' }]);
  const formatted = await rebuild(placed([{ ...B, size: 9 }, A, { size: 3 }, { size: 2, mount: '/var/lib/etcd' }]));
  expect(await disks()).toEqual(['411 scsi1 old2 9G', '411 scsi2 old1 5G', '411 scsi3 old3 3G', '411 scsi4 blank 2G']);
  expect(pve.hypervisor.events).toContain('shutdown 411');
  expect(formatted).toEqual(['scsi2']);
});

describe.each([
  ['POST', '/qemu$'],
  ['POST', '/status/shutdown$'],
  ['POST', `/${VM}/move_disk$`],
  ['DELETE', `/qemu/${VM}$`],
])('a rebuild that fails at %s %s', (method, path) => {
  beforeEach(async () => {
    await build([A, B]);
    await pve.control.failNext({ method, path, times: 3 });
    await expect(rebuild(placed([B, A]))).rejects.toThrow('injected fault');
    await pve.control.clearFaults();
  });

  test('is finished by the next run', async () => {
    await rebuild(placed([B, A]));
    expect(await disks()).toEqual(['411 scsi1 old2 7G', '411 scsi2 old1 5G']);
  });

  test('can be undone', async () => {
    await attach(placed([A, B]), record.incarnation, await planWith(placed([A, B])));
    expect([await disks(), pve.hypervisor.isRunning(VM)]).toEqual([BOTH, true]);
  });
});

test.each([
  ['POST', `/${HOLDER}/move_disk$`],
  ['PUT', `/${HOLDER}/config$`],
  ['DELETE', `/qemu/${HOLDER}$`],
])('a rebuild that fails at %s %s loses nothing in a second rebuild', async (method, path) => {
  await build([A, B]);
  await pve.control.failNext({ method, path, times: 3 });
  await expect(rebuild(placed([B, A]))).rejects.toThrow('injected fault');
  await pve.control.clearFaults();
  await rebuild(placed([A, B]));
  expect(await disks()).toEqual(BOTH);
});

describe('while the VM is gone and its disks are parked', () => {
  beforeEach(async () => {
    await build([A, B]);
    await park(placed([A, B]));
    await destroyOwned(new ProxmoxApi(access), VM, claim);
  });

  test("the holder can't be deleted by a slip, and the clone goes to its host", async () => {
    await expect(pve.client.request('DELETE', `/nodes/pve-02/qemu/${HOLDER}`)).rejects.toThrow('protection');
    const member: any = { vmId: VM, pciDevices: [], pathOf: () => '' };
    const { placements } = await checkPool({ dataDisks: [] } as any, [member], ['pve-01', 'pve-02'], await inventory());
    expect(placements).toEqual([{ host: 'pve-02', needs: 'clone' }]);
  });

  test("the member can't get another VMID, nor another member its VMID", async () => {
    const [olds, reservation] = [{ access, vmId: VM, name: 'db-01' }, providerOf('MemberClaim')];
    const { failures } = await reservation.check(olds, {
      ...olds,
      vmId: 412,
      taken: false,
      diskPlan: await planWith(placed([A, B])),
    });
    expect(failures).toMatchObject([{ reason: expect.stringContaining('set its VMID back') }]);
    await expect(reservation.create(olds)).rejects.toThrow('belongs to an unfinished rebuild');
  });

  test('a destroy leaves nothing behind', async () => {
    await providerOf('MemberClaim').check({}, { access, vmId: VM });
    await providerOf('MemberClaim').delete(claim, { access, vmId: VM });
    expect(await pve.control.inventory()).toMatchObject({ vms: [], volumes: [] });
  });

  test.each([
    [[B], ['411 scsi1 old2 7G'], 1],
    [[], ['411 none'], 2],
  ])('an edit to %j needs consent, and then deletes the others', async (wanted, expected, losses) => {
    const diskPlan = await planWith(placed(wanted));
    expect(lossesOf(diskPlan.lost.filter(({ isParked }) => isParked))).toHaveLength(losses);
    await attach(placed(wanted), await clone(), diskPlan);
    expect(await disks()).toEqual(expected);
  });

  test("a disk that the template gave the clone makes way, and isn't deleted", async () => {
    const [diskPlan, incarnation] = [await planWith(placed([A, B])), await clone()];
    await pve.client.request('PUT', `/nodes/pve-02/qemu/${VM}/config`, { scsi1: 'local-lvm:1' });
    await attach(placed([A, B]), incarnation, diskPlan);
    expect(await disks()).toEqual([...BOTH, '411 unused0 blank undefined']);
  });
});

describe("a disk that can't be kept", () => {
  const nothing = () => undefined;
  const strangersVm = () => pve.control.createVm({ vmid: HOLDER, node: 'pve-01', config: { name: 'other' } });

  test.each([
    ['its keepOnRebuild is false', placed([{ ...A, keepOnRebuild: false }]), nothing],
    ["it can't shrink to 4 GiB", placed([{ ...A, size: 4 }]), nothing],
    ['no longer has a disk with that mount point', placed([{ ...A, mount: '/c' }]), nothing],
    ['move the VM in one run', placed([A], { host: 'pve-01' }), nothing],
    ['set its datastore to "local-lvm"', placed([{ ...A, datastore: 'shared' }]), nothing],
    ['VM 411 has snapshots', placed([A]), () => pve.control.editConfig(VM, { parent: 'monday' })],
    ['it is detached', placed([A]), () => pve.control.editConfig(VM, { scsi1: null })],
    [`the VMID ${HOLDER}, which would hold it`, placed([A]), strangersVm],
  ])('stops the rebuild before the shutdown: %s', async (cause, spec, prepare) => {
    await build([A]);
    await prepare();
    expect(await failureOf(rebuild(spec))).toContain(cause);
    expect([(await planWith(spec)).mounts, pve.hypervisor.isRunning(VM)]).toEqual([{ '/a': false }, true]);
  });

  test('is deleted only by the entry for this rebuild and this cause, and an entry alone deletes nothing', async () => {
    await build([A, B]);
    const emptied = placed([{ ...A, keepOnRebuild: false }, B]);
    const ofRemoval = entriesIn(await failureOf(providerOf('VmDisks').delete('id', record)));
    const ofShrinking = entriesIn(await failureOf(rebuild(placed([{ ...A, size: 1 }, B]))));
    rememberConsent([...ofRemoval, ...ofShrinking]);
    const entries = entriesIn(await failureOf(rebuild(emptied)));
    rememberConsent([...ofRemoval, ...entries]);
    expect((await planWith(placed([A, B]))).lost).toEqual([]);
    await expect(rebuild({ ...emptied, member: { ...emptied.member, generation: '0.2' } })).rejects.toThrow('scsi1');

    expect(await rebuild(emptied)).toEqual([]);
    expect(await disks()).toEqual(['411 scsi1 blank 5G', '411 scsi2 old2 7G']);
  });

  test.each([
    ['/var/lib/kubelet', false, 0],
    ['/var/lib/containerd', false, 0],
    ['/var/snap', false, 1],
    ['/var/snap/microk8s/common', false, 1],
    ['/var/snap/microk8s/common/default-storage', true, 0],
    ['/var/lib/etcd-backups', true, 0],
  ])("includes one with a node's own state: on %s, kept is %s", async (mount, isKept, losses) => {
    await build([{ size: 1, mount }]);
    const diskPlan = await planWith(placed([{ size: 1, mount }]));
    expect([diskPlan.kept.length > 0, lossesOf(diskPlan.lost).length]).toEqual([isKept, losses]);
  });
});

test('a renamed node keeps its disks but not its volumes, and a VM that is gone has nothing to lose', async () => {
  await build([A]);
  const renamed = placed([A]);
  renamed.member.name = 'other';
  expect(await planWith(renamed)).toMatchObject({ kept: [{ slot: 'scsi1' }], mounts: { '/a': false } });
  await destroyOwned(new ProxmoxApi(access), VM, claim);
  expect(await park(placed([A]))).toMatchObject({ kept: [], lost: [], mounts: { '/a': false } });
});

test('a rebuild stops while the host is down, with the disks where they were', async () => {
  await build([A, B]);
  await pve.control.powerOffHost('pve-02');
  await expect(park(placed([A, B]))).rejects.toThrow('pve-02 is unreachable');
  expect(await disks()).toEqual(BOTH);
});

test("an undo doesn't count the disks that are still on the VM as parked", async () => {
  const etcd = { size: 1, mount: '/var/lib/etcd' };
  await build([A, etcd]);
  await park(placed([A, etcd]));
  expect(await planWith(placed([A, etcd]))).toMatchObject({
    isParked: true,
    lost: [{ slot: 'scsi2', isParked: false }],
  });
});

test('a disk that the guest has failed to mount holds no volumes, and may be formatted', async () => {
  await build([A, B]);
  const { mounts, kept } = await planWith(placed([A, B]));
  expect([mounts, kept.map(({ isFormatted }) => isFormatted)]).toEqual([{ '/a': true }, [true, false]]);
});

test("the lab's Proxmox deletes an unused disk with its VM, and is strict about giving one away", async () => {
  await build([A]);
  const path = `/nodes/pve-02/qemu/${VM}`;
  const giveTo = (vmid: number, more = {}) =>
    pve.client.runTask('POST', `${path}/move_disk`, { disk: 'scsi1', 'target-vmid': vmid, ...more });
  await pve.client.runTask('POST', '/nodes/pve-01/qemu', { vmid: 501, pool: 'eksd' });
  await pve.client.runTask('POST', '/nodes/pve-02/qemu', { vmid: 502, pool: 'eksd', scsi2: 'local-lvm:1' });
  await expect(giveTo(503)).rejects.toThrow('Permission check failed');
  await expect(giveTo(501)).rejects.toThrow('same node');
  await expect(giveTo(502, { 'target-disk': 'scsi2' })).rejects.toThrow('already in use');
  await expect(giveTo(502)).rejects.toThrow('source VM is running');
  await pve.control.editConfig(VM, { parent: 'monday' });
  await expect(giveTo(502)).rejects.toThrow('used by a snapshot');

  await pve.client.request('PUT', `${path}/config`, { delete: 'scsi1' });
  await destroyOwned(new ProxmoxApi(access), VM, claim);
  expect(await disks()).toEqual(['501 none', '502 scsi2 blank 1G']);
});
