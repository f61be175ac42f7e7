import { diagnoseProxmox } from '../../../../components/machines/inspect';
import { SavedStack } from '../../../../lib/pulumi/saved-stack';
import { unsafeChanges } from '../../../../components/machines/vm-pool/reservation';
import { checkStack } from '../../../../config';
import { LEAST_PRIVILEGE } from '../../../../lab/proxmox/access';
import { startTestProxmox } from '../../../lab/proxmox/fixture';
import { example } from '../../../support/stack';

const claim = (more = {}): any => ({
  name: 'a',
  vmId: 1,
  generation: '0.0',
  builtIn: {},
  disks: [],
  keyRotation: 0,
  ...more,
});

test.each([
  ['a first interface', {}, { links: ['vmbr1'] }, undefined],
  ['one more at the end', { links: ['vmbr1'] }, { links: ['vmbr1', 'vmbr2'] }, undefined],
  ['one more at the start', { links: ['vmbr1'] }, { links: ['vmbr2', 'vmbr1'] }, /net1 can't change in place/],
  ['a removed interface', { links: ['vmbr1'] }, {}, /net1 can't be removed/],
  ['a removed interface, with a rebuild', { links: ['vmbr1'] }, { generation: '1.0' }, undefined],
  [
    'a first machine type',
    {},
    { builtIn: { machine: 'q35' } },
    /machine can't change in place from "default" to "q35"/,
  ],
  [
    'no more machine type',
    { builtIn: { machine: 'q35' } },
    {},
    /machine can't change in place from "q35" to "default"/,
  ],
])('%s', (_name, olds, news, refusal) => {
  expect(unsafeChanges(claim(olds), claim(news))).toEqual(refusal ? [expect.stringMatching(refusal)] : []);
});

describe('the live checks', () => {
  const GRANTS = { ...LEAST_PRIVILEGE, '/': ['Sys.Audit', 'Sys.Console'], '/mapping/pci/gpu': ['Mapping.Use'] };
  let pve;
  beforeEach(async () => {
    pve = await startTestProxmox();
    await pve.control.allowImport('local');
    await pve.control.setPrivileges(GRANTS);
    await pve.control.mapDevices('gpu', ['pve-01', 'pve-02', 'pve-03']);
  });
  afterEach(() => pve.close());

  async function problems(change: (stack: any) => unknown = () => {}) {
    const stack = example();
    Object.assign(stack.proxmox, { endpoint: pve.endpoint, insecure: true, datastore: 'shared' });
    Object.assign(stack.pools.worker, { pciDevices: [{ mapping: 'gpu' }], interfaces: [{ bridge: 'vmbr0', vlan: 7 }] });
    stack.template.customize = { firstAddress: '192.168.30.90', firstVmId: 9050 };
    stack.proxmoxHa = { pools: ['cp'] };
    delete stack.rabbitmq;
    change(stack);
    const context = { secrets: { proxmoxApiToken: pve.token }, env: {}, saved: new SavedStack() };
    const found = await diagnoseProxmox(checkStack('The stack', stack).clusterStage, context);
    return found.problems.map(({ path, message }) => `${path}: ${message}`);
  }
  const matching = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));

  test('pass with the documented privileges, and name each that is missing', async () => {
    expect(await problems()).toEqual([]);
    await pve.control.setPrivileges({ ...LEAST_PRIVILEGE, '/vms/9051': ['VM.Audit'] });
    expect(await problems()).toEqual(
      matching(
        /no PCI mapping "gpu"/,
        /VM.PowerMgmt on \/vms\/9051$/,
        /Mapping.Use on \/mapping\/pci\/gpu/,
        /Sys.Audit, Sys.Console on \/$/,
      ),
    );
  });

  test('refuse HA on Proxmox 8 and on local storage, a taken VMID and a missing bridge', async () => {
    await pve.control.setVersion('8.4.1');
    await pve.control.createVm({ vmid: 9052, node: 'pve-01' });
    const found = await problems(({ pools }) => {
      pools.cp.dataDisks = [{ size: '1GiB', datastore: 'local-lvm' }];
      pools.worker.interfaces[0].bridge = 'vmbr9';
    });
    expect(found).toEqual(
      matching(
        /^template.customize.firstVmId: VMID 9052/,
        /^pools.worker.interfaces\[0\].bridge: no bridge/,
        /SDN.Use on .*vmbr9\/7/,
        /8.4.1 has no HA rules/,
        /"local-lvm" is not shared/,
      ),
    );
  });

  test('count the devices of each host, and those that running VMs hold', async () => {
    await pve.control.mapDevices('gpu', ['pve-01', 'pve-02']);
    await pve.control.createVm({ vmid: 500, node: 'pve-02', config: { hostpci0: 'mapping=gpu' } });
    await pve.client.runTask('POST', '/nodes/pve-02/qemu/500/status/start');
    expect(await problems()).toEqual(
      matching(/needs 1 of "gpu" on pve-02, which has 1, and VM 500 runs with 1/, /pve-03 has no device/),
    );
    const shared = { hosts: ['pve-02'], pciDevices: [{ mapping: 'gpu', mdev: 'nvidia-63' }] };
    expect(await problems(({ pools }) => Object.assign(pools.worker, shared))).toEqual([]);
  });
});
