import { setTimeout as sleep } from 'node:timers/promises';
import { Agent } from 'undici';
import { vmReservation } from '../../../../components/machines/connection/vm-reservation';
import { vmDisks, vmRestart } from '../../../../components/machines/vm-pool/vm-steps';
import { LEAST_PRIVILEGE } from '../../../../lab/proxmox/access';
import * as http from '../../../../lib/http';
import { ProxmoxApi } from '../../../../lib/proxmox/api';
import { ownershipTagText } from '../../../../lib/proxmox/ownership';
import { startTestProxmox } from '../../../lab/proxmox/fixture';
import { skipPauses } from '../../../support/pauses';

let proxmox, access;
let key = 0;
beforeEach(async () => {
  proxmox = await startTestProxmox();
  access = { key: `${key++}`, endpoint: proxmox.endpoint, insecure: true, apiToken: proxmox.token };
});
afterEach(() => proxmox.close());

async function createVm(claim: string, running = true) {
  const config = {
    name: 'node',
    scsi0: 'local-lvm:8',
    memory: '2048',
    description: `Notes\n${ownershipTagText({ claim, generation: '0.0' })}`,
  };
  await proxmox.control.createVm({ vmid: 401, node: 'pve-01', config });
  if (running) await proxmox.client.runTask('POST', '/nodes/pve-01/qemu/401/status/start');
}
const vms = async () => (await proxmox.control.inventory()).vms;

describe('deleting a claim', () => {
  test('deletes its VM and disks on whichever host they are now', async () => {
    await createVm('ours');
    await proxmox.control.migrate(401, 'pve-03');
    await vmReservation.delete({ access, vmId: 401 }, 'ours');
    expect(await proxmox.control.inventory()).toMatchObject({ vms: [], volumes: [] });
  });

  test('leaves the volumes that only have its VMID, and needs no unrelated storage to be online', async () => {
    const places = ['local-lvm', 'shared'].map((storage) => ({ vmid: 401, node: 'pve-01', storage }));
    const strangers = await Promise.all(places.map((place) => proxmox.control.createVolume(place)));
    await createVm('ours');
    await proxmox.control.unmount('shared');
    await vmReservation.delete({ access, vmId: 401 }, 'ours');
    const { vms: left, volumes } = await proxmox.control.inventory();
    expect(left).toEqual([]);
    expect(volumes.map(({ volid }) => volid)).toEqual(strangers);
  });

  describe('after a deletion that failed', () => {
    skipPauses();

    test('tries again', async () => {
      await createVm('ours');
      await proxmox.control.failNext({
        method: 'DELETE',
        path: 'qemu/401',
        message: 'Could not open vm-404-cloudinit',
      });
      await vmReservation.delete({ access, vmId: 401 }, 'ours');
      expect(await vms()).toEqual([]);
    });
  });

  test.each([
    ['ours', 0],
    ['theirs', 1],
  ])('waits for a VM that is still being made, and then finds that it is %s', async (claim, left) => {
    await proxmox.control.createVm({ vmid: 401, node: 'pve-01', config: { lock: 'create' } });
    const description = ownershipTagText({ claim, generation: '0' });
    const ending = sleep(500).then(() => proxmox.control.editConfig(401, { lock: null, description }));
    await Promise.all([vmReservation.delete({ access, vmId: 401 }, 'ours'), ending]);
    expect(await vms()).toHaveLength(left);
  });

  test('takes a host that hangs for one that is down', async () => {
    await createVm('ours');
    await proxmox.control.hangHost('pve-01');
    await expect(vmReservation.delete({ access, vmId: 401 }, 'ours')).rejects.toThrow(
      /pve-01 is unreachable \(596.*delnode/,
    );
  });

  test("leaves another stack's VM under that VMID running", async () => {
    await createVm('theirs');
    await vmReservation.delete({ access, vmId: 401 }, 'ours');
    expect(await vms()).toMatchObject([{ vmid: 401, running: true }]);
  });

  test('fails with a way out while the host is down, and is done once the host is gone', async () => {
    await createVm('ours');
    await proxmox.control.powerOffHost('pve-01');
    await expect(vmReservation.delete({ access, vmId: 401 }, 'ours')).rejects.toThrow(
      /pve-01 is unreachable.*pvecm delnode/,
    );
    await proxmox.control.removeHost('pve-01');
    await expect(vmReservation.delete({ access, vmId: 401 }, 'ours')).resolves.toBeUndefined();
  });

  test("uses this run's token, not the expired one in state", async () => {
    await createVm('ours');
    const saved = { access: { ...access, apiToken: 'old@pve!token=planted' }, vmId: 401 };
    await expect(vmReservation.delete(saved, 'ours')).rejects.toThrow(
      /^Proxmox refused the API token; check its ID, secret and expiry$/,
    );
    await vmReservation.check({ access, vmId: 402 }, undefined);
    await vmReservation.delete(saved, 'ours');
    expect(await vms()).toEqual([]);
  });
});

test("a new claim refuses a VMID in use, even by a twin stack's VM", async () => {
  await createVm('theirs');
  await expect(vmReservation.create({ access, vmId: 401 })).rejects.toThrow(/VMID 401 is in use on pve-01/);
});

test('a VM that a killed run left is deleted only while it is stopped', async () => {
  await createVm('ours');
  const inputs = { access, vmId: 401, standing: 'unrecorded' as const };
  await expect(vmReservation.update(inputs, inputs, 'ours')).rejects.toThrow(/is running, but is not in its state/);
  await proxmox.client.runTask('POST', '/nodes/pve-01/qemu/401/status/stop');
  await vmReservation.update(inputs, inputs, 'ours');
  expect(await vms()).toEqual([]);
});

describe('the steps on a VM', () => {
  const reference = () => ({ access, vmId: 401, claim: 'ours', incarnation: 'a' });
  const disk = (slot: string, sizeGiB: number) => ({ slot, sizeGiB, datastore: 'local-lvm' });

  test('grow and add disks, and leave a CSI volume attached', async () => {
    await createVm('ours');
    const volume = await proxmox.control.attachDisk(401, { slot: 'scsi2' });
    await vmDisks.create({ ...reference(), disks: [disk('scsi0', 20), disk('scsi1', 5)] });
    const { config } = (await vms())[0];
    expect([config.scsi0, config.scsi1, config.scsi2]).toEqual(
      ['size=20G', 'size=5G', volume].map((text) => expect.stringContaining(text)),
    );
    await expect(vmDisks.create({ ...reference(), disks: [disk('scsi2', 50)] })).rejects.toThrow(
      /belongs to something else on scsi2/,
    );
  });

  test('restart it gently, which applies its pending settings, and not when it is new', async () => {
    await createVm('ours');
    await proxmox.client.request('PUT', '/nodes/pve-01/qemu/401/config', { memory: '4096' });
    const olds = { ...reference(), revision: '1' };
    await vmRestart.update(olds, { ...olds, revision: '2', incarnation: 'b' }, 'id');
    expect((await vms())[0].config.memory).toBe('2048');
    await vmRestart.update(olds, { ...olds, revision: '2' }, 'id');
    expect((await vms())[0].config.memory).toBe('4096');
    expect(proxmox.hypervisor.events).toEqual(['start 401', 'shutdown 401', 'start 401']);
  });

  const restart = () => vmRestart.update({ ...reference(), revision: '1' }, { ...reference(), revision: '2' }, 'id');

  test('wait for a backup to end', async () => {
    await createVm('ours');
    await proxmox.control.editConfig(401, { lock: 'backup' });
    const ending = sleep(500).then(() => proxmox.control.editConfig(401, { lock: null }));
    await Promise.all([restart(), vmDisks.create({ ...reference(), disks: [disk('scsi0', 20)] }), ending]);
    expect(proxmox.hypervisor.events).toEqual(expect.arrayContaining(['shutdown 401']));
    expect(await vms()).toMatchObject([{ running: true, config: { scsi0: expect.stringContaining('size=20G') } }]);
  });

  test('follow a VM that HA starts on another host', async () => {
    await createVm('ours');
    await proxmox.control.setPrivileges({ ...LEAST_PRIVILEGE, '/': ['Sys.Audit', 'Sys.Console'] });
    await proxmox.client.request('POST', '/cluster/ha/resources', { sid: 'vm:401', state: 'started' });
    await proxmox.control.rebalanceOnStart('pve-02');
    await restart();
    expect(await vms()).toMatchObject([{ node: 'pve-02', running: true }]);
  });

  test("never touch another's", async () => {
    await createVm('theirs');
    await expect(vmDisks.create({ ...reference(), disks: [disk('scsi0', 20)] })).rejects.toThrow(
      /is gone from Proxmox/,
    );
    expect((await vms())[0].config.scsi0).toContain('size=8G');
  });
});

test('a self-signed certificate and a malformed token each get their remedy', async () => {
  await expect(new ProxmoxApi({ ...access, insecure: false }).listVms()).rejects.toThrow(
    /pve-root-ca.pem.*proxmox.insecure/,
  );
  await expect(new ProxmoxApi({ ...access, apiToken: 'planted' }).listVms()).rejects.toThrow(
    /^The Proxmox API token is not of the form/,
  );
});

test('a trusted certificate for another name gets the remedy of changing the endpoint', async () => {
  const dispatcher = new Agent({ connect: { ca: proxmox.ca, servername: 'pve.example.net' } });
  const { send } = http;
  const trusting = jest.spyOn(http, 'send').mockImplementation((url, request) => send(url, { ...request, dispatcher }));
  const failure = await new ProxmoxApi(access).listVms().catch((error) => error);
  trusting.mockRestore();
  expect(failure.message).toMatch(/altnames.*Set proxmox.endpoint to a name or address that the certificate lists/);
  expect(failure.message).not.toContain('pve-root-ca.pem');
});
