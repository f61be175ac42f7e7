import type { Cluster } from './cluster';
import { refuse } from './errors';
import { isOn, parseProperties, type Properties } from './property-string';
import type { Vm } from './vm';

export const isPciSlot = (key: string): boolean => /^hostpci\d+$/.test(key);
export const parsePci = (text: string): Properties => parseProperties(text, 'host');

const devicesOf = ({ config }: Vm): Properties[] =>
  Object.entries(config).flatMap(([key, text]) => (isPciSlot(key) ? [parsePci(text)] : []));

/**
 * Proxmox accepts any mapping name in a VM's settings, and checks it only when the VM starts. No guest in the lab sees
 * a device.
 */
export function demandDevices(cluster: Cluster, vm: Vm): void {
  const running = cluster.vmsOn(vm.node).filter((other) => cluster.isRunning(other));
  const taken = [vm, ...running].flatMap(devicesOf).filter(({ mdev }) => !mdev);
  for (const { mapping = '', pcie } of devicesOf(vm)) {
    if (isOn(pcie) && !vm.config.machine?.includes('q35')) refuse('q35 machine model is not enabled');
    const here = cluster.mappings.get(mapping)?.filter((host) => host === vm.node) ?? [];
    if (here.length === 0) refuse(`PCI device mapping not found for '${mapping}'`);
    if (taken.filter((device) => device.mapping === mapping).length > here.length) {
      refuse(`could not find a free device for '${mapping}'`);
    }
  }
}
