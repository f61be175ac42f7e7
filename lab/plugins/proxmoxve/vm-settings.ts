import type { Params } from '../../proxmox/client';
import type { Disk, VmState } from './vm-inputs';

/** Joins a property string, without the parts that are unset. */
function properties(parts: Params): string {
  const stated = Object.entries(parts).filter(([, value]) => value !== undefined && value !== '');
  return stated.map(([key, value]) => `${key}=${typeof value === 'boolean' ? Number(value) : value}`).join(',');
}

function numbered<T>(prefix: string, items: readonly T[], format: (item: T) => string): Params {
  return Object.fromEntries(items.map((item, index) => [`${prefix}${index}`, format(item) || undefined]));
}

/** Maps each input to its Proxmox settings. Drives that have volumes are handled separately. */
const SETTINGS: Record<string, (vm: VmState) => Params> = {
  name: ({ name }) => ({ name }),
  description: ({ description }) => ({ description }),
  tags: ({ tags }) => ({ tags: tags.join(';') }),
  onBoot: ({ onBoot }) => ({ onboot: onBoot }),
  agent: ({ agent }) => ({ agent: `enabled=${Number(agent.enabled)},fstrim_cloned_disks=0,type=virtio` }),
  hostpcis: ({ hostpcis = [] }) =>
    Object.fromEntries(hostpcis.map(({ device, ...parts }) => [device, properties({ ...parts, 'x-vga': false })])),
  bios: ({ bios }) => ({ bios }),
  machine: ({ machine }) => ({ machine }),
  bootOrders: ({ bootOrders }) => ({ boot: properties({ order: bootOrders.join(';') }) }),
  cdrom: ({ cdrom }) => ({ ide3: properties({ file: cdrom.fileId, media: 'cdrom' }) }),
  cpu: ({ cpu }) => ({ cores: cpu.cores, sockets: cpu.sockets, cpu: cpu.type, numa: false }),
  memory: ({ memory }) => ({ memory: memory.dedicated, balloon: 0 }),
  operatingSystem: ({ operatingSystem }) => ({ ostype: operatingSystem.type }),
  scsiHardware: ({ scsiHardware }) => ({ scsihw: scsiHardware }),
  serialDevices: ({ serialDevices }) => numbered('serial', serialDevices, ({ device }) => device),
  networkDevices: ({ networkDevices }) =>
    numbered('net', networkDevices, ({ model, bridge, macAddress, vlanId, mtu }) =>
      properties({ model, bridge, firewall: false, macaddr: macAddress, tag: vlanId || '', mtu: mtu || '' }),
    ),
  initialization: ({ initialization: { dns, ipConfigs = [], userAccount, upgrade } = {} }) => ({
    ...numbered('ipconfig', ipConfigs, ({ ipv4, ipv6 }) =>
      properties({ gw: ipv4?.gateway, gw6: ipv6?.gateway, ip: ipv4?.address, ip6: ipv6?.address }),
    ),
    nameserver: dns?.servers.join(' ') || undefined,
    searchdomain: dns?.domain || undefined,
    ciuser: userAccount?.username,
    sshkeys: encodeURIComponent(userAccount?.keys.join('\n') ?? '') || undefined,
    ciupgrade: upgrade,
  }),
};

export function settingsFor(vm: VmState, inputs: readonly string[]): Params {
  return inputs.reduce<Params>((settings, input) => ({ ...settings, ...SETTINGS[input]?.(vm) }), {});
}

/** Returns all settings of a new VM except its disks. */
export function initialSettings(vm: VmState, cloudInitSlot = 'ide2'): Params {
  const stated = Object.entries(settingsFor(vm, Object.keys(SETTINGS))).filter(([, value]) => value !== '');
  const cloudInitDrive = vm.initialization && `file=${vm.initialization.datastoreId}:cloudinit`;
  return { ...Object.fromEntries(stated), [vm.initialization?.interface ?? cloudInitSlot]: cloudInitDrive };
}

/** Attaches the volume `file` or, without one, asks for a new volume. */
export function diskSetting(disk: Disk, file?: string): string {
  const { datastoreId, importFrom, size, iothread, serial, ssd, discard } = disk;
  const volume = file ? { file } : { file: `${datastoreId}:${importFrom ? 0 : size}`, 'import-from': importFrom };
  return properties({
    ...volume,
    aio: 'io_uring',
    backup: true,
    iothread,
    serial,
    ssd,
    discard,
    cache: 'none',
    replicate: true,
  });
}

export function efiDiskSetting({ efiDisk }: VmState): string | undefined {
  if (!efiDisk) return undefined;
  const { datastoreId, type, preEnrolledKeys } = efiDisk;
  return properties({ file: `${datastoreId}:1`, format: 'raw', efitype: type, 'pre-enrolled-keys': preEnrolledKeys });
}
