import { setTimeout as sleep } from 'node:timers/promises';
import * as eksd from '../../../../components';
import { ProxmoxInventory } from '../../../../components/machines/connection/inventory';
import { SavedVms } from '../../../../components/machines/connection/state';
import { existingProblems, templateName } from '../../../../components/machines/template/lookup';
import { plugin } from '../../../../lab/plugins/proxmoxve';
import { ProxmoxApi } from '../../../../lib/proxmox/api';
import { ownershipTagText } from '../../../../lib/proxmox/ownership';
import { engineFor } from '../../../lab/plugins/engine';
import { startTestProxmox, type TestProxmox } from '../../../lab/proxmox/fixture';
import { skipPauses } from '../../../support/pauses';
import { declare } from '../../../support/program';
import { example } from '../../../support/stack';

// How templates and pools fare on a site that is not at its best: hosts that hang, locks, and mixed storage.

const IMAGE = { url: 'https://example.net/os.qcow2', sha256: 'a'.repeat(64) };

skipPauses();

let pve: TestProxmox;
let saved: Record<string, { outputs: any }>;
beforeEach(async () => {
  pve = await startTestProxmox();
  await pve.control.allowImport('local');
  saved = {};
});
afterEach(() => pve.close());

/** Declares the templates and one pool. `refusal` has the live checks' objections, which here stop nothing. */
async function run(change: (config: any) => unknown = () => {}) {
  const config = example();
  config.template = { image: IMAGE };
  delete config.proxmox.imageDatastore;
  change(config);
  let refusal: string | undefined;
  const { preflightPassed } = eksd.ProxmoxConnection.prototype;
  const spy = jest.spyOn(eksd.ProxmoxConnection.prototype, 'preflightPassed').mockImplementation(function () {
    return preflightPassed.call(this).catch((error) => ((refusal = error.message), []));
  });
  const declared = await declare(() => {
    const { network } = config;
    const access = { endpoint: pve.endpoint, insecure: true, apiToken: pve.token };
    const proxmox = new eksd.ProxmoxConnection('proxmox', { ...config.proxmox, ...access });
    const template = new eksd.ProxmoxTemplate('template', { ...config.template, network, proxmox });
    new eksd.VmPool('worker', { ...config.pools.worker, network, template, ssh: new eksd.SshAccess('ssh') });
  }, saved).finally(() => spy.mockRestore());
  const vm = (name: string) => declared.get(`VmLegacy ${name}`);
  return { refusal, declared, vm };
}

const save = (kind: string, name: string, outputs: object) =>
  (saved[`urn:pulumi:test::proxmox-eksd::${kind}::${name}`] = { outputs });

async function existingMember(outputs = {}, config: object = { ipconfig0: 'ip=dhcp' }) {
  const description = ownershipTagText({ claim: 'member', generation: '0.0' });
  await pve.control.createVm({ vmid: 411, node: 'pve-01', config: { name: 'worker-01', description, ...config } });
  save('MemberClaim', 'worker-01', { stepId: 'member', vmId: 411 });
  save('VmLegacy', 'worker-01', { vmId: 411, description, ...outputs });
}

async function existingTemplate(host: string, vmId: number, outputs = {}) {
  const [name, description] = [templateName(9000, host), ownershipTagText({ claim: host, generation: '0' })];
  await pve.control.createVm({ vmid: vmId, node: host, config: { name, description, template: '1' } });
  const disks = [{ datastoreId: 'local-lvm', size: 8, importFrom: `local:import/eksd-${vmId}-aaaaaaaaaaaa.qcow2` }];
  save('VmClaim', `template-${host}`, { stepId: host, vmId });
  save('VmLegacy', `template-${host}`, { vmId, name, description, template: true, bios: 'seabios', disks, ...outputs });
}

const usersTemplate = (node: string, config = {}) =>
  pve.control.createVm({ vmid: 800, node, config: { name: 'gold', template: '1', scsi0: 'local-lvm:4', ...config } });
const fromGold = (config) => (config.template = { existing: 'gold' });
const rebuild = ({ pools }) => (pools.worker.rebuild = 1);
const configOf = async (id: number) => (await pve.control.inventory()).vms.find(({ vmid }) => vmid === id).config;
const provider = () =>
  engineFor(plugin, 'proxmoxve:index/vmLegacy:VmLegacy', {
    endpoint: pve.endpoint,
    apiToken: pve.token,
    insecure: true,
  });

describe('a member that the provider makes', () => {
  test("shows no second change, and its deletion spares a stranger's volume while a storage is offline", async () => {
    await usersTemplate('pve-01');
    const volid = await pve.control.createVolume({ vmid: 411, node: 'pve-01', storage: 'local-lvm' });
    await pve.control.unmount('shared');
    const { inputs, request } = (await run(fromGold)).vm('worker-01');
    const state = await provider().create(inputs);
    expect((await configOf(411)).boot).toBe('order=scsi0;ide3');
    expect(provider().diff(state, inputs, request.ignorechangesList).changes).toEqual([]);
    await provider().delete(state);
    expect((await pve.control.inventory()).volumes.filter(({ vmid }) => vmid === 411)).toMatchObject([{ volid }]);
  });

  test("goes from a template on shared storage to another host's local storage", async () => {
    await usersTemplate('pve-01', { scsi0: 'shared:4' });
    const { vm } = await run(fromGold);
    expect(vm('worker-01').inputs.clone.datastoreId).toBe('local-lvm');
    expect(vm('worker-03').dependencies).toContain('VmLegacy worker-02');
    await provider().create(vm('worker-02').inputs);
    const volumes = (await pve.control.inventory()).volumes.filter(({ vmid }) => vmid === 412);
    expect(volumes.map(({ node, volid }) => `${node} ${volid}`).sort()).toEqual([
      'pve-02 local-lvm:vm-412-cloudinit',
      'pve-02 local-lvm:vm-412-disk-0',
    ]);
  });

  test("likewise from the stack's own shared template", async () => {
    const { vm } = await run(({ proxmox, pools }) => {
      Object.assign(proxmox, { datastore: 'shared', sharedDatastore: true });
      pools.worker.datastore = 'local-lvm';
    });
    const { clone, disks } = vm('worker-02').inputs;
    expect([clone.datastoreId, disks[0].datastoreId]).toEqual(['shared', 'local-lvm']);
  });

  test('has its cloud-init drive on SCSI with q35 or OVMF', async () => {
    const slotWith = async (change?) => (await run(change)).vm('worker-01').inputs.initialization.interface;
    expect(await slotWith()).toBeUndefined();
    expect(await slotWith(({ pools }) => (pools.worker.machine = 'q35'))).toBe('scsi30');
    expect(await slotWith(({ template }) => (template.firmware = 'ovmf'))).toBe('scsi30');

    await usersTemplate('pve-01', { machine: 'pc-q35-9.0', ide2: 'local-lvm:cloudinit' });
    await provider().create((await run(fromGold)).vm('worker-01').inputs);
    const { ide2, scsi30 } = await configOf(411);
    expect([ide2, scsi30]).toEqual([undefined, 'local-lvm:vm-411-cloudinit,media=cdrom']);
  });

  test('keeps its cloud-init drive where it is, until it is rebuilt', async () => {
    const withOvmf = async (change?) => {
      const { vm } = await run((config) => {
        config.template.firmware = 'ovmf';
        change?.(config);
      });
      expect(vm('worker-01').request.ignorechangesList.join()).not.toContain('initialization');
      return vm('worker-01').inputs.initialization.interface;
    };
    await existingMember({}, { ipconfig0: 'ip=dhcp', ide2: 'local-lvm:cloudinit' });
    expect(await withOvmf()).toBeUndefined();
    expect(await withOvmf(rebuild)).toBe('scsi30');
    await pve.control.editConfig(411, { ide2: null, scsi30: 'local-lvm:vm-411-cloudinit,media=cdrom' });
    expect(await withOvmf()).toBe('scsi30');
  });

  test('follows the boot order that a transform sets', async () => {
    const vm = (args) => void (args.bootOrders = ['net0', 'scsi0']);
    const { request } = (await run(({ pools }) => (pools.worker.transform = { vm }))).vm('worker-01');
    expect(request.ignorechangesList).not.toContain('bootOrders');
  });
});

describe('state that would make the provider delete every volume with the VMID', () => {
  const UNSAFE = { deleteUnreferencedDisksOnDestroy: true };

  test('is corrected by a run that replaces nothing', async () => {
    await existingMember(UNSAFE);
    await existingTemplate('pve-01', 9000, UNSAFE);
    const { refusal, vm } = await run(({ pools }) => (pools.worker.memory = '6GiB'));
    expect(refusal).toBeUndefined();
    for (const name of ['worker-01', 'template-pve-01']) {
      expect(vm(name).inputs.deleteUnreferencedDisksOnDestroy).toBe(false);
    }
  });

  test('refuses a rebuild until then', async () => {
    await existingMember(UNSAFE);
    expect((await run(rebuild)).refusal).toMatch(/worker-01 can't be replaced yet.*VMID 411.*"pulumi up" once/);
  });

  test('refuses to clone a half-made VM anew', async () => {
    await existingMember(UNSAFE, {});
    expect((await run()).refusal).toMatch(/worker-01 can't be replaced yet.*delete VM 411 in Proxmox/);
  });

  test.each([
    ['image', ({ template }) => (template.image = { ...IMAGE, sha256: 'b'.repeat(64) })],
    ['image', ({ proxmox }) => (proxmox.imageDatastore = 'shared')],
    ['disk', ({ template }) => (template.disk = '9GiB')],
    ['disk', ({ proxmox }) => (proxmox.datastore = 'shared')],
    ['firmware', ({ template }) => (template.firmware = 'ovmf')],
    ['vmId', ({ template }) => (template.vmId = 9100)],
  ])("refuses a change of a template's %s until then", async (path, change) => {
    await existingTemplate('pve-01', 9000, UNSAFE);
    expect((await run(change)).refusal).toContain(`${path}: the template on pve-01 can't be replaced yet`);
  });
});

describe('a host that is not well', () => {
  const onTwoHosts = ({ proxmox }) => (proxmox.hosts = ['pve-02', 'pve-03']);

  test('is not asked if the stack does not use it, and stops no run if it hangs', async () => {
    await pve.control.hangHost('pve-01');
    expect((await run(onTwoHosts)).refusal).toBeUndefined();
    expect((await pve.control.requests()).filter(({ path }) => path.includes('pve-01'))).toEqual([]);
    await existingTemplate('pve-02', 9001);
    expect((await run()).refusal).toBeUndefined();
  });

  test.each(['powerOffHost', 'silenceHost'])("keeps its templates' VMIDs after %s", async (fault) => {
    await existingTemplate('pve-02', 9001);
    await existingTemplate('pve-03', 9002);
    const description = ownershipTagText({ claim: 'thick', generation: 'content' });
    const config = { name: templateName(9050, 'pve-03'), description, template: '1' };
    await pve.control.createVm({ vmid: 9052, node: 'pve-03', config });
    save('VmClaim', 'template-pve-03-thick', { stepId: 'thick', vmId: 9052 });
    save('TemplateBuild', 'template-pve-03-thick', { vmId: 9052, claim: 'thick', content: 'content', description });
    await pve.control[fault]('pve-03');

    const { refusal, declared } = await run((stack) => {
      onTwoHosts(stack);
      stack.template.customize = { firstAddress: '192.168.30.90', firstVmId: 9050 };
    });
    expect(refusal).toBeUndefined();
    const claims = ['pve-02', 'pve-03', 'pve-03-thick'].map((name) => declared.get(`VmClaim template-${name}`));
    expect(claims.map(({ inputs }) => inputs.vmId)).toEqual([9001, 9002, 9052]);
  });

  test('still offers an existing template while it answers, and is named once it is down', async () => {
    await usersTemplate('pve-03');
    await pve.control.silenceHost('pve-03');
    expect((await run(fromGold)).vm('worker-01').inputs.clone.vmId).toBe(800);
    await pve.control.powerOffHost('pve-03');
    const api = new ProxmoxApi({ key: 'test', endpoint: pve.endpoint, insecure: true, apiToken: pve.token });
    const problemsWith = async (existing: string) => {
      const inventory = await ProxmoxInventory.read(api, {
        hosts: ['pve-01'],
        readSaved: async () => new SavedVms([]),
      });
      return (await existingProblems(existing, inventory)).map(({ message }) => message);
    };
    expect(await problemsWith('800')).toEqual([expect.stringContaining('is on pve-03, which is down')]);
    expect(await problemsWith('gold')).toEqual([expect.stringMatching(/on a host that is down.*pve-03$/)]);
  });
});

describe('a rebuild', () => {
  beforeEach(() => existingMember({ deleteUnreferencedDisksOnDestroy: false }));

  test('is refused during a backup, before its node leaves the cluster', async () => {
    expect((await run(rebuild)).refusal).toBeUndefined();
    await pve.control.editConfig(411, { lock: 'backup' });
    expect((await run()).refusal).toBeUndefined();
    expect((await run(rebuild)).refusal).toContain("worker-01 can't be rebuilt while its VM is locked (backup)");
  });

  test("is refused while its template's host is down", async () => {
    await pve.control.powerOffHost('pve-03');
    const { refusal } = await run((config) => {
      rebuild(config);
      Object.assign(config.proxmox, { hosts: ['pve-03', 'pve-01'], datastore: 'shared', sharedDatastore: true });
    });
    expect(refusal).toContain("worker-01 can't be rebuilt while pve-03, which has its template, is down");
  });
});

test("a run waits for the import that a killed run began, and doesn't take that template for a stranger's", async () => {
  await pve.control.createVm({ vmid: 9000, node: 'pve-01', config: { lock: 'create' } });
  save('VmClaim', 'template-pve-01', { stepId: 'ours', vmId: 9000 });
  const ending = (async () => {
    while (!(await pve.control.requests()).some(({ path }) => path.endsWith('/9000/config'))) await sleep(50);
    await pve.control.editConfig(9000, {
      lock: null,
      description: ownershipTagText({ claim: 'ours', generation: '0' }),
    });
  })();
  const [{ refusal, declared }] = await Promise.all([run(), ending]);
  expect(refusal).toBeUndefined();
  expect(declared.get('VmClaim template-pve-01').inputs.standing).toBe('unrecorded');
});
