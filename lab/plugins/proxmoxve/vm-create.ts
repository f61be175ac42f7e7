import type { ProxmoxClient } from '../../proxmox/client';
import { storageIdOf } from '../../proxmox/storage';
import { DEFAULT_ATTEMPTS, retrying } from './api';
import { cloudInitSlotIn, disksIn, VmHandle } from './vm-handle';
import type { VmInputs } from './vm-inputs';
import { diskSetting, efiDiskSetting, initialSettings } from './vm-settings';

const TAKEN = 'already exists';

/** The first half of creating a VM. If it fails, the state records nothing. */
export async function allocate(client: ProxmoxClient, vm: VmInputs): Promise<void> {
  if (vm.clone) return clone(client, vm, vm.clone);
  const disks = Object.fromEntries(vm.disks.map((disk) => [disk.interface, diskSetting(disk)]));
  const params = { ...initialSettings(vm), ...disks, efidisk0: efiDiskSetting(vm), vmid: vm.vmId, pool: vm.poolId };
  await retrying(DEFAULT_ATTEMPTS, () => client.runTask('POST', `/nodes/${vm.nodeName}/qemu`, params), TAKEN);
}

/** The second half of creating a VM. If it fails, the state records the VM as complete anyway. */
export async function finish(handle: VmHandle, vm: VmInputs): Promise<void> {
  if (vm.clone) await adaptClone(handle, vm);
  else for (const disk of vm.disks) if (disk.importFrom) await handle.resize(disk.interface, disk.size);

  if (vm.template) await handle.task('POST', '/template');
  else if (vm.started) await handle.start();
}

async function clone(client: ProxmoxClient, vm: VmInputs, from: NonNullable<VmInputs['clone']>): Promise<void> {
  const source = new VmHandle(client, from.nodeName ?? vm.nodeName, from.vmId);
  const changesHost = source.nodeName !== vm.nodeName;
  const needsMigration = changesHost && !(await isOnSharedStorage(source));
  const params = {
    newid: vm.vmId,
    full: true,
    name: vm.name,
    description: vm.description || undefined,
    pool: vm.poolId,
    storage: from.datastoreId,
    target: changesHost && !needsMigration ? vm.nodeName : undefined,
  };
  await retrying(from.retries, () => client.runTask('POST', `${source.path}/clone`, params), TAKEN);
  if (!needsMigration) return;
  const migration = { target: vm.nodeName, 'with-local-disks': true, targetstorage: from.datastoreId };
  await new VmHandle(client, source.nodeName, vm.vmId).task('POST', '/migrate', migration);
}

async function isOnSharedStorage(source: VmHandle): Promise<boolean> {
  for (const { datastoreId } of disksIn(await source.config()).values()) {
    const path = `/nodes/${source.nodeName}/storage/${datastoreId}/status`;
    if (!(await source.client.request<{ shared: number }>('GET', path)).shared) return false;
  }
  return true;
}

async function adaptClone(handle: VmHandle, vm: VmInputs): Promise<void> {
  const cloudInitSlot = cloudInitSlotIn(await handle.config()) ?? 'ide2';
  if (vm.initialization) await handle.configure({ delete: cloudInitSlot });
  await handle.configure({
    ...initialSettings(vm, cloudInitSlot),
    // A clone inherits these two settings while they are at their defaults.
    bios: vm.bios === 'seabios' ? undefined : vm.bios,
    scsihw: vm.scsiHardware === 'virtio-scsi-pci' ? undefined : vm.scsiHardware,
    // The clone call has set these.
    name: undefined,
    description: undefined,
  });

  const config = await handle.config();
  if (vm.efiDisk && !config.efidisk0) await handle.configure({ efidisk0: efiDiskSetting(vm) });
  else if (vm.efiDisk && storageIdOf(config.efidisk0 ?? '') !== vm.efiDisk.datastoreId) {
    await handle.task('POST', '/move_disk', { disk: 'efidisk0', storage: vm.efiDisk.datastoreId, delete: true });
  }
  for (const disk of vm.disks) {
    const { interface: slot, datastoreId, size } = disk;
    const inherited = disksIn(config).get(slot);
    if (inherited && size < inherited.size) {
      throw new Error(`disk resize fails requests size (${size}G) is lower than current size (${inherited.size}G)`);
    }
    await handle.configure({ [slot]: diskSetting(disk, inherited?.file) });
    if (!inherited) continue;
    if (datastoreId !== inherited.datastoreId)
      await handle.task('POST', '/move_disk', { disk: slot, storage: datastoreId, delete: true });
    if (size > inherited.size) await handle.resize(slot, size);
  }
}
