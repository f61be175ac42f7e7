import type { Access } from './access';
import { isPciSlot, parsePci } from './devices';
import { refuse } from './errors';
import type { Properties } from './property-string';
import { storageIdOf } from './storage';
import { isCloudInitDrive, isDriveSlot, isNicSlot, parseDrive, parseNic } from './vm';

/** A change of a setting needs one of the privileges of the first pattern that matches the setting's name. */
const PRIVILEGES: [RegExp, string[]][] = [
  [/^(cores|cpu|cpulimit|cpuunits|numa|sockets|vcpus)$/, ['VM.Config.CPU']],
  [/^(memory|balloon|shares)$/, ['VM.Config.Memory']],
  [/^(acpi|hotplug|kvm|machine|scsihw|smbios1|tablet|vga|watchdog|serial\d|hostpci\d+)$/, ['VM.Config.HWType']],
  [/^(boot|bootdisk)$/, ['VM.Config.Disk']],
  [/^net\d+$/, ['VM.Config.Network']],
  [/^(ci[a-z]+|sshkeys|nameserver|searchdomain|ipconfig\d+)$/, ['VM.Config.Cloudinit', 'VM.Config.Network']],
];
const privilegesFor = (key: string): string[] =>
  PRIVILEGES.find(([pattern]) => pattern.test(key))?.[1] ?? ['VM.Config.Options'];

const ROOT_ONLY = ['affinity', 'arch', 'args', 'hookscript', 'hugepages', 'lock', 'skiplock'];

export function demandSettingsAccess(access: Access, vmid: number, settings: Properties): void {
  for (const [key, value] of Object.entries(settings)) {
    if (ROOT_ONLY.includes(key)) refuse(`only root can set '${key}' config`);
    if (key === 'startup') access.demand('/', 'Sys.Modify');
    if (isNicSlot(key) && value) demandBridgeAccess(access, value);
    if (isPciSlot(key) && value) demandDeviceAccess(access, key, value);
    if (isDriveSlot(key)) demandDriveAccess(access, vmid, key, value);
    else access.demand(`/vms/${vmid}`, ...privilegesFor(key));
  }
}

export function demandBridgeAccess(access: Access, nic: string): void {
  const { bridge, tag } = parseNic(nic).options;
  if (bridge) access.demand(`/sdn/zones/localnetwork/${bridge}${tag ? `/${tag}` : ''}`, 'SDN.Use');
}

function demandDeviceAccess(access: Access, slot: string, text: string): void {
  const { host, mapping } = parsePci(text);
  if (host) refuse(`only root can set '${slot}' config for non-mapped devices`);
  access.demand(`/mapping/pci/${mapping ?? refuse("either 'host' or 'mapping' must be set.")}`, 'Mapping.Use');
}

function demandDriveAccess(access: Access, vmid: number, slot: string, text: string): void {
  const drive = parseDrive(slot, text);
  const { file, options } = drive;
  const isCd = options.media === 'cdrom' || isCloudInitDrive(drive);
  access.demand(`/vms/${vmid}`, isCd ? 'VM.Config.CDROM' : 'VM.Config.Disk');
  if (isCloudInitDrive(drive)) access.demand(`/vms/${vmid}`, 'VM.Config.Cloudinit');
  if (file === 'cdrom') access.demand('/', 'Sys.Console');
  if (file.includes(':')) access.demand(`/storage/${storageIdOf(file)}`, 'Datastore.AllocateSpace');
  const source = options['import-from'];
  if (source) access.demand(`/storage/${storageIdOf(source)}`, 'Datastore.AllocateSpace', 'Datastore.Audit');
}
