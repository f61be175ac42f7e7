import { vmReservation } from '../../../../components/machines/connection/vm-reservation';
import { haResource, haRule, ruleName } from '../../../../components/machines/ha/steps';
import { vmRestart } from '../../../../components/machines/vm-pool/vm-steps';
import { LEAST_PRIVILEGE } from '../../../../lab/proxmox/access';
import { ownershipTagText } from '../../../../lib/proxmox/ownership';
import { startTestProxmox } from '../../../lab/proxmox/fixture';
import { skipPauses } from '../../../support/pauses';

skipPauses();

let proxmox, access;
beforeEach(async () => {
  proxmox = await startTestProxmox();
  access = { key: proxmox.endpoint, endpoint: proxmox.endpoint, insecure: true, apiToken: proxmox.token };
  await proxmox.control.setPrivileges({ ...LEAST_PRIVILEGE, '/': ['Sys.Audit', 'Sys.Console'] });
  for (const vmid of [401, 402, 403, 404]) {
    const description = ownershipTagText({ claim: `${vmid}`, generation: '0.0' });
    await proxmox.control.createVm({ vmid, node: 'pve-01', config: { description } });
  }
});
afterEach(() => proxmox.close());

const member = (vmId: number, apart = []) => ({
  access,
  vmId,
  claim: `${vmId}`,
  incarnation: '',
  rule: ruleName('id'),
  apart,
});
async function ha() {
  const { resources, rules } = (await proxmox.control.inventory()).ha;
  return [
    resources
      .map(({ sid }) => sid)
      .sort()
      .join(),
    ...rules.map((rule) => rule.resources),
  ];
}

test('with as many hosts as control planes, the rule stays correct through a replacement, a refresh and a scale-down', async () => {
  const three = [401, 402, 403];
  await Promise.all(three.map((vmId) => haResource.create(member(vmId, three))));
  expect(await ha()).toEqual(['vm:401,vm:402,vm:403', 'vm:401,vm:402,vm:403']);

  const next = [402, 403, 404];
  await haResource.create(member(404, next));
  expect(await ha()).toEqual(['vm:401,vm:402,vm:403,vm:404', 'vm:402,vm:403,vm:404']);
  await haResource.delete(member(401, three), '');
  expect(await haResource.read(member(401, three))).toBeUndefined();
  expect(await haResource.read(member(402, next))).toEqual({});

  await haResource.delete(member(404, next), '');
  await haResource.delete(member(403, next), '');
  expect(await ha()).toEqual(['vm:402']);
  expect(await haResource.read(member(402, next))).toEqual({ apart: [] });
  await haRule.delete({ access }, 'id');
});

test('an HA resource that an admin created is neither changed nor deleted', async () => {
  await proxmox.client.request('POST', '/cluster/ha/resources', { sid: 'vm:401' });
  await haResource.create(member(401));
  await haResource.delete(member(401), '');
  expect(await ha()).toEqual(['vm:401']);
});

test('a restart and a delete wait for the HA manager, which acts after the task has ended', async () => {
  await proxmox.client.runTask('POST', '/nodes/pve-01/qemu/401/status/start');
  await haResource.create(member(401));
  await vmRestart.update({ ...member(401), revision: 'a' }, { ...member(401), revision: 'b' }, '');
  expect(proxmox.hypervisor.events).toEqual(['start 401', 'shutdown 401', 'start 401']);
  await vmReservation.delete({ access, vmId: 401 }, '401');
  expect(await ha()).toEqual(['']);
});
