import type { types, VmLegacyArgs } from '@muhlba91/pulumi-proxmoxve';
import type { VmConfig } from './api';

export const ROOT_DISK = 'scsi0';

/** Stated on every VM: for an omitted block the provider sends its own defaults, not the template's. */
export const commonHardware = (): Partial<VmLegacyArgs> => ({
  // Stock cloud images have no guest agent, and the provider would wait 15 minutes for it.
  agent: { enabled: false },
  // The default is the host's own drive, which needs Sys.Console.
  cdrom: { fileId: 'none' },
  operatingSystem: { type: 'l26' },
  scsiHardware: 'virtio-scsi-single',
  bootOrders: [ROOT_DISK],
  // The default also deletes every volume with the VM's ID on any storage, and fails while one of them is offline.
  deleteUnreferencedDisksOnDestroy: false,
  // Cloud images can panic without a serial console.
  serialDevices: [{ device: 'socket' }],
});

export function disk(slot: string, datastoreId: string, sizeGiB: number): types.input.VmLegacyDisk {
  return { interface: slot, datastoreId, size: sizeGiB, discard: 'on', iothread: true };
}

/** The datastore in a disk's line of the VM config. */
export const datastoreOf = (line?: string): string | undefined => line?.split(':')[0];

/** The size in a disk's line of the VM config, such as `local-lvm:vm-401-disk-0,size=20G`. */
export function diskSizeGiB(line: string): number {
  const [, amount, unit = ''] = /\bsize=([\d.]+)([KMGT]?)/.exec(line) ?? [];
  return Number(amount) * 1024 ** (['', 'K', 'M', 'G', 'T'].indexOf(unit) - 3);
}

/** The last SCSI slot, since data disks and CSI volumes fill them from the first. */
export const SCSI_CLOUD_INIT_SLOT = 'scsi30';

/**
 * With q35 or OVMF, cloud-init often misses a drive on the default `ide2` at the first boot, and the VM then has no
 * address and no key. Cloud images find a SCSI drive together with their root disk.
 */
export const needsScsiCloudInit = ({ bios, machine = '' }: VmConfig): boolean =>
  bios === 'ovmf' || machine.includes('q35');
