import { join } from 'node:path';
import { folderOf, type Recipe } from '../cache/recipe';
import type { Hypervisor } from '../proxmox/hypervisor';
import { ContainerHypervisor } from './hypervisor';
import { QemuHypervisor } from './qemu/hypervisor';
import { qemu, vmImage } from './qemu/recipes';
import { guestImage } from './recipes';

export type HypervisorName = 'container' | 'qemu';

export const DEFAULT_HYPERVISOR: HypervisorName = 'container';

/** The ways in which the lab can run a VM, each with the recipes that must be built first. */
export const HYPERVISORS: Readonly<Record<HypervisorName, { recipes: readonly Recipe[]; create(): Hypervisor }>> = {
  container: { recipes: [guestImage], create: () => new ContainerHypervisor(join(folderOf(guestImage), 'root')) },
  qemu: {
    recipes: [qemu, vmImage],
    create: () => new QemuHypervisor({ qemu: folderOf(qemu), image: folderOf(vmImage) }),
  },
};
