import type { Params } from '../../proxmox/client';
import { isPciSlot } from '../../proxmox/devices';
import { type AttachedDisk, cloudInitSlotIn, disksIn, type VmHandle } from './vm-handle';
import type { Disk, VmState } from './vm-inputs';
import { diskSetting, settingsFor } from './vm-settings';

const NEED_RESTART = [
  'agent',
  'bios',
  'bootOrders',
  'cpu',
  'efiDisk',
  'hostpcis',
  'initialization',
  'machine',
  'memory',
  'operatingSystem',
  'scsiHardware',
  'serialDevices',
];

/** Applies the `changed` inputs of `vm`, which was in `oldPool`. */
export async function update(handle: VmHandle, vm: VmState, changed: string[], oldPool?: string): Promise<void> {
  if (changed.includes('poolId')) await moveToPool(handle, oldPool, vm.poolId);
  const config = await handle.config();
  const cloudInitSlot = vm.initialization?.interface;
  if (cloudInitSlot && cloudInitSlot !== cloudInitSlotIn(config)) {
    throw new Error(
      "the lab's stand-in plugin doesn't move a cloud-init drive, for which the original powers the VM off",
    );
  }
  const attached = disksIn(config);
  const changesDisks = changed.includes('disks');
  await handle.configure({ ...settingsFor(vm, ['name', ...changed]), ...(changesDisks && diskSettings(vm, attached)) });
  const removed = Object.keys(config).filter(
    (key) => isPciSlot(key) && !vm.hostpcis.some(({ device }) => device === key),
  );
  if (changed.includes('hostpcis') && removed.length > 0) await handle.configure({ delete: removed.join() });
  if (changed.includes('initialization')) await handle.client.request('PUT', `${handle.path}/cloudinit`);

  const growing = changesDisks ? vm.disks.filter((disk) => mustGrow(disk, attached.get(disk.interface), vm)) : [];
  if (changed.some((input) => NEED_RESTART.includes(input)) && (await handle.isRunning())) {
    if (vm.rebootAfterUpdate) await handle.stop();
    else if (growing.length > 0) {
      throw new Error(
        "cannot resize disks while the VM is running: power-offs are disabled by 'reboot_after_update = false'",
      );
    }
  }
  for (const disk of growing) await handle.resize(disk.interface, disk.size);

  // Any update starts a VM that someone else has stopped.
  if (vm.started && !vm.template) await handle.start();
  else if (changed.includes('started')) await handle.stop();
}

async function moveToPool({ client, vmId }: VmHandle, from?: string, to?: string): Promise<void> {
  if (from) await client.request('PUT', '/pools', { poolid: from, vms: vmId, delete: true });
  if (to) await client.request('PUT', '/pools', { poolid: to, vms: vmId });
}

/** Like the real plugin, this detaches every disk that the program doesn't list, even a CSI driver's. */
function diskSettings({ disks }: VmState, attached: Map<string, AttachedDisk>): Params {
  const listed = Object.fromEntries(
    disks.map((disk) => [disk.interface, diskSetting(disk, attached.get(disk.interface)?.file)]),
  );
  return { ...listed, delete: [...attached.keys()].filter((slot) => !(slot in listed)).join(',') || undefined };
}

function mustGrow(disk: Disk, attached: AttachedDisk | undefined, { vmId }: VmState): boolean {
  if (!attached) return false;
  if (disk.datastoreId !== attached.datastoreId) throw new Error("the lab's stand-in plugin doesn't move disks");
  if (disk.size < attached.size) throw new Error(`Cannot shrink ${attached.file} in VM ${vmId}, it is not supported!`);
  return disk.size > attached.size;
}
