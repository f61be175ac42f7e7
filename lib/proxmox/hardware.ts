import type { types, VmLegacyArgs } from '@muhlba91/pulumi-proxmoxve';
import type { Input } from '@pulumi/pulumi';
import type { VmConfig } from './api';

export const ROOT_DISK = 'scsi0';

/**
 * Every VM sets these explicitly. For an omitted block the provider sends its own defaults, and not the template's
 * values.
 */
export const commonHardware = (): Partial<VmLegacyArgs> => ({
  // Cloud images have no guest agent, and the provider would wait 15 minutes for one.
  agent: { enabled: false },
  // The provider's default is the host's physical drive, which requires Sys.Console.
  cdrom: { fileId: 'none' },
  operatingSystem: { type: 'l26' },
  scsiHardware: 'virtio-scsi-single',
  bootOrders: [ROOT_DISK],
  // By default, deleting a VM also deletes every volume with its VMID on any datastore, and fails while a datastore is
  // offline.
  deleteUnreferencedDisksOnDestroy: false,
  // Cloud images can panic without a serial console.
  serialDevices: [{ device: 'socket' }],
});

export function disk(slot: string, datastoreId: Input<string>, sizeGiB: number): types.input.VmLegacyDisk {
  return { interface: slot, datastoreId, size: sizeGiB, discard: 'on', iothread: true };
}

/** Reads the datastore from a disk's line in the VM's configuration. */
export const datastoreOf = (line?: string): string | undefined => line?.split(':')[0];

/** Reads the bridge from an interface's line in the VM's configuration, such as `virtio=BC:24:11:00:00:01,bridge=vmbr0`. */
export const bridgeOf = (line = ''): string | undefined => /(?:^|,)bridge=([^,]+)/.exec(line)?.[1];

/** Reads the size from a disk's line in the VM's configuration, such as `local-lvm:vm-401-disk-0,size=20G`. */
export function diskSizeGiB(line: string): number {
  const [, amount, unit = ''] = /\bsize=([\d.]+)([KMGT]?)/.exec(line) ?? [];
  return Number(amount) * 1024 ** (['', 'K', 'M', 'G', 'T'].indexOf(unit) - 3);
}

/** The cloud-init drive takes the last SCSI slot, since data disks and CSI volumes fill the slots from the first. */
export const SCSI_CLOUD_INIT_SLOT = 'scsi30';

/**
 * With q35 or OVMF, cloud-init often misses a drive on the default `ide2` at the first boot, and the VM then has no
 * address and no key. Cloud images find a SCSI drive together with their root disk.
 */
export const needsScsiCloudInit = ({ bios, machine = '' }: VmConfig): boolean =>
  bios === 'ovmf' || machine.includes('q35');
