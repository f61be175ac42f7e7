import type { VmConfig } from './api';

/** The last SCSI slot, since data disks and CSI volumes fill them from the first. */
export const SCSI_CLOUD_INIT_SLOT = 'scsi30';

/**
 * With q35 or OVMF, cloud-init often misses a drive on the default `ide2` at the first boot, and the VM then has no
 * address and no key. Cloud images find a SCSI drive together with their root disk.
 */
export const needsScsiCloudInit = ({ bios, machine = '' }: VmConfig): boolean =>
  bios === 'ovmf' || machine.includes('q35');
