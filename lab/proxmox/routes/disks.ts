import type { Cluster } from '../cluster';
import { refuse } from '../errors';
import { announceDisk } from '../power';
import { parseSize } from '../property-string';
import type { Routes } from '../router';
import { storageIdOf } from '../storage';
import { type Drive, formatDrive, type Vm } from '../vm';
import { vmOf } from './vms';

export function diskRoutes(cluster: Cluster): Routes {
  const { access, tasks } = cluster;

  return {
    'PUT /nodes/{node}/qemu/{vmid}/resize': (call) => {
      const vm = vmOf(cluster, call, 'VM.Config.Disk');
      const { disk = '', size = '' } = call.params;
      return tasks.start(vm.node, 'resize', vm.vmid, async () => {
        const drive = driveOf(vm, disk);
        access.demand(`/storage/${storageIdOf(drive.file)}`, 'Datastore.AllocateSpace');
        const volume = cluster.volume(vm.node, drive.file);
        const bytes = parseSize(size) + (size.startsWith('+') ? volume.size : 0);
        if (bytes < volume.size) refuse('shrinking disks is not supported');
        volume.size = bytes;
        vm.config[disk] = formatDrive(drive, volume);
        await announceDisk(cluster, vm, disk);
      });
    },

    'POST /nodes/{node}/qemu/{vmid}/move_disk': (call) => {
      const vm = vmOf(cluster, call, 'VM.Config.Disk');
      const { disk = '', storage = '' } = call.params;
      access.demand(`/storage/${storage}`, 'Datastore.AllocateSpace');
      const drive = driveOf(vm, disk);
      if (storageIdOf(drive.file) === storage) refuse("you can't move to the same storage with same format");
      return tasks.start(vm.node, 'qmmove', vm.vmid, () => {
        cluster.copyDrive(vm, drive, vm, cluster.storage(vm.node, storage));
        cluster.freeVolume(vm.node, drive.file);
      });
    },
  };
}

function driveOf(vm: Vm, disk: string): Drive {
  vm.demandUnlocked();
  return vm.drives.find(({ slot }) => slot === disk) ?? refuse(`disk '${disk}' does not exist`);
}
