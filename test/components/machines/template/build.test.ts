import { vmReservation } from '../../../../components/machines/connection/vm-reservation';
import { templateBuild } from '../../../../components/machines/template/build';
import { execute, runScript } from '../../../../lib/ssh/session';
import { startTestProxmox } from '../../../lab/proxmox/fixture';

// The scripts run for real in test/lab/thick.scenario.ts.
jest.mock('../../../../lib/ssh/session');
jest.mock('../../../../lab/proxmox/storage', () => {
  const actual = jest.requireActual('../../../../lab/proxmox/storage');
  actual.Storage.prototype.holdLockForCopy = async () => {};
  return actual;
});

let proxmox, inputs, onStep;
beforeEach(async () => {
  proxmox = await startTestProxmox();
  const config = { template: '1', scsi0: 'local-lvm:8', ide2: 'local-lvm:cloudinit' };
  await proxmox.control.createVm({ vmid: 9000, node: 'pve-01', config });
  const network = { net0: 'virtio,bridge=vmbr0', ipconfig0: 'ip=192.168.30.9/24,gw=192.168.30.1' };
  inputs = {
    access: { key: 'build', endpoint: proxmox.endpoint, insecure: true, apiToken: proxmox.token },
    vmId: 9050,
    claim: 'ours',
    content: 'one',
    builder: { name: 'thick', host: 'pve-01', baseVmId: 9000, address: '127.0.0.1', network },
    steps: [{ script: { step: 'customize' }, values: {} }],
  };
  onStep = {};
  jest.mocked(execute).mockImplementation(async () => `${(await thick()).config.smbios1.slice(5)}\nssh-ed25519 AAAA`);
  jest.mocked(runScript).mockReset();
  jest.mocked(runScript).mockImplementation(async (_name, _login, { step }) => {
    await onStep[step]?.();
    return 'ssh-ed25519 AAAA\nmemo:';
  });
});
afterEach(() => proxmox.close());

const thick = async () => (await proxmox.control.inventory()).vms.find(({ vmid }) => vmid === 9050);
const steps = () => jest.mocked(runScript).mock.calls.map(([, { hostKey }, { step }]) => `${step} ${hostKey}`);
const refuse = () => Promise.reject(new Error('no luck'));

test('builds once for each content, with the host key pinned, and keeps none of the settings of the builder', async () => {
  await templateBuild.create(inputs);
  await templateBuild.create(inputs);
  expect(steps()).toEqual(['contact ssh-ed25519 AAAA', 'customize ssh-ed25519 AAAA', 'seal ssh-ed25519 AAAA']);
  const { config } = await thick();
  expect(Object.keys(config).sort()).toEqual(['description', 'ide2', 'name', 'scsi0', 'smbios1', 'template']);

  await templateBuild.create({ ...inputs, content: 'two' });
  expect((await thick()).config.description).toMatch(/generation=two$/);
});

test('a builder with OVMF boots with its cloud-init drive on SCSI', async () => {
  await proxmox.control.editConfig(9000, { bios: 'ovmf' });
  onStep.customize = async () => {
    const { config } = await thick();
    expect([config.ide2, config.scsi30]).toEqual([undefined, 'local-lvm:vm-9050-cloudinit,media=cdrom']);
  };
  await templateBuild.create(inputs);
  expect(steps()).toHaveLength(3);
});

test.each(['customize', 'seal'])('a failure in %s leaves no VM', async (step) => {
  onStep[step] = refuse;
  await expect(templateBuild.create(inputs)).rejects.toThrow('no luck');
  expect(await thick()).toBeUndefined();
});

test('a builder that could not be deleted is no template, and its reservation deletes it', async () => {
  onStep.seal = refuse;
  await proxmox.control.failNext({ method: 'POST', path: 'status/stop' });
  await expect(templateBuild.create(inputs)).rejects.toThrow('no luck');
  expect((await thick()).config).not.toHaveProperty('template');
  await vmReservation.delete(inputs, 'ours');
  expect(await thick()).toBeUndefined();
});

test("a run that was overtaken neither converts nor deletes the later run's builder", async () => {
  const description = 'proxmox-eksd claim=ours generation=unsealed-later';
  onStep.seal = () => proxmox.client.request('PUT', '/nodes/pve-01/qemu/9050/config', { description });
  await expect(templateBuild.create(inputs)).rejects.toThrow('Another run has taken over VM 9050');
  expect(await thick()).toMatchObject({ running: true });
});

test('leaves a foreign VM alone', async () => {
  await proxmox.control.createVm({ vmid: 9050, node: 'pve-01' });
  await expect(templateBuild.create(inputs)).rejects.toThrow(/already exists/);
  expect((await thick()).config.name).toBe('stranger');
});
