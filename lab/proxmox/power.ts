import { cloudInitFiles } from './cloud-init';
import type { Cluster } from './cluster';
import { demandDevices } from './devices';
import { refuse } from './errors';
import { type DataDisk, type Link, ROOT_DISK } from './hypervisor';
import { parseSize } from './property-string';
import { isCloudInitDrive, isNicSlot, parseNic, type Vm } from './vm';

export async function start(cluster: Cluster, vm: Vm): Promise<void> {
  vm.demandUnlocked();
  if (vm.isTemplate) refuse("you can't start a vm if it's a template");
  if (cluster.isRunning(vm)) refuse(`VM ${vm.vmid} already running`);
  vm.applyPending();
  demandDevices(cluster, vm);
  await cluster.hypervisor.start({
    vmId: vm.vmid,
    uuid: /\buuid=([\w-]+)/.exec(vm.config.smbios1 ?? '')?.[1] ?? '00000000-0000-0000-0000-000000000000',
    cores: Number(vm.config.cores ?? 1) * Number(vm.config.sockets ?? 1),
    memoryMiB: Number(vm.config.memory ?? 512),
    rootDiskBytes: rootDiskBytes(vm),
    nics: links(cluster, vm),
    cloudInit: vm.drives.some(isCloudInitDrive) ? cloudInitFiles(vm) : undefined,
    dataDisks: dataDisks(vm),
  });
}

export async function stop(cluster: Cluster, vm: Vm): Promise<void> {
  if (cluster.isRunning(vm)) await cluster.hypervisor.stop(vm.vmid);
  vm.applyPending();
}

export async function shutdown(cluster: Cluster, vm: Vm): Promise<void> {
  vm.demandUnlocked();
  if (cluster.isRunning(vm)) await cluster.hypervisor.shutdown(vm.vmid);
  vm.applyPending();
}

export async function reboot(cluster: Cluster, vm: Vm): Promise<void> {
  await shutdown(cluster, vm);
  await start(cluster, vm);
}

/** Shows a running guest a disk that is new or has grown. */
export async function announceDisk(cluster: Cluster, vm: Vm, slot: string): Promise<void> {
  if (!cluster.isRunning(vm)) return;
  const disk = dataDisks(vm).find((candidate) => candidate.slot === slot);
  if (disk) await cluster.hypervisor.attach(vm.vmid, disk);
  if (slot === ROOT_DISK) await cluster.hypervisor.growRootDisk(vm.vmid, rootDiskBytes(vm));
}

function rootDiskBytes(vm: Vm): number {
  return parseSize(vm.drives.find(({ slot }) => slot === ROOT_DISK)?.options.size ?? '0');
}

function dataDisks(vm: Vm): DataDisk[] {
  return vm.drives
    .filter(({ slot, options }) => /^scsi[1-9]/.test(slot) && options.media !== 'cdrom')
    .map(({ slot, options }) => ({ slot, serial: options.serial, sizeBytes: parseSize(options.size ?? '0') }));
}

function links(cluster: Cluster, { node, config }: Vm): Link[] {
  return Object.entries(config)
    .filter(([key]) => isNicSlot(key))
    .map(([slot, text]) => {
      const { mac = '', options } = parseNic(text);
      // Proxmox accepts any bridge name in a VM's settings, and checks it only when the VM starts.
      const bridge =
        cluster.host(node).bridges[options.bridge ?? ''] ?? refuse(`bridge '${options.bridge}' does not exist`);
      const [vlan, mtu] = [Number(options.tag) || undefined, Number(options.mtu) || undefined];
      return { index: Number(slot.slice('net'.length)), mac, bridge, vlan, mtu };
    });
}
