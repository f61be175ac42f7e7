import { frozenProvider } from '../../../../components/machines/connection/frozen';
import { ownershipTagText } from '../../../../lib/proxmox/ownership';
import { startTestProxmox, type TestProxmox } from '../../../lab/proxmox/fixture';

const description = ownershipTagText({ claim: 'ours', generation: '0.0' });
const saved: any = { vmId: 401, nodeName: 'pve-01', description, memory: 1024 };

let pve: TestProxmox;
let news: any;
beforeEach(async () => {
  pve = await startTestProxmox();
  await pve.control.createVm({ vmid: 401, node: 'pve-02', config: { description } });
  const access = { key: 'test', endpoint: pve.endpoint, insecure: true, apiToken: pve.token };
  news = { ...saved, memory: 2048, __provider: 'code', __frozenAt: 'pve-02', __access: JSON.stringify(access) };
});
afterEach(() => pve.close());

test("it corrects a VM's host, leaves other edits to the provider, and refreshes while the host is off", async () => {
  const { inputs } = await frozenProvider.check(saved, news);
  const { outs } = await frozenProvider.update('401', saved, inputs);
  expect(outs).toMatchObject({ nodeName: 'pve-02', memory: 1024 });
  expect(await frozenProvider.diff('401', outs, inputs)).toEqual({ changes: false });

  await pve.control.powerOffHost('pve-02');
  expect(await frozenProvider.read('401', outs)).toEqual({ id: '401', props: outs });
  await pve.control.removeHost('pve-02');
  expect(await frozenProvider.read('401', outs)).toEqual({});
});

test("it deletes the stack's own VM for a rebuild, and no other", async () => {
  await frozenProvider.delete('401', { ...news, description: description.replace('ours', 'other') });
  expect((await pve.control.inventory()).vms).toHaveLength(1);
  await frozenProvider.delete('401', news);
  expect((await pve.control.inventory()).vms).toEqual([]);
});
