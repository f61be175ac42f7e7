import { savedOutputsByUrn } from '../pulumi/outputs';
import { nameOf } from '../pulumi/saved-stack';
import type { Problem } from '../schema/problems';
import type { ListedVm } from './api';
import { ownershipTagOf } from './ownership';

/** The outputs of a VmLegacy in the stack's state. */
export interface SavedVm {
  readonly vmId: number;
  readonly description?: string;
  readonly bios?: string;
  readonly disks?: readonly { readonly datastoreId: string; readonly size: number; readonly importFrom?: string }[];
  readonly deleteUnreferencedDisksOnDestroy?: boolean;
}

/**
 * The provider deletes a VM with the settings in the state, and not with the program's. This returns, by resource name,
 * the existing VMs whose state has `deleteUnreferencedDisksOnDestroy`: deleting one also deletes every other volume
 * with its VMID. An update that doesn't replace the VM turns the setting off.
 */
export async function unsafeToReplace(
  vms: ReadonlyMap<number, ListedVm>,
): Promise<Map<string, SavedVm & { generation: string }>> {
  if (vms.size === 0) return new Map();
  const saved = [...(await savedOutputsByUrn<SavedVm | undefined>())];
  return new Map(
    saved.flatMap(([urn, vm]) => {
      if (vm?.deleteUnreferencedDisksOnDestroy !== true || !vms.has(vm.vmId)) return [];
      const tag = ownershipTagOf({ description: vm.description });
      return tag ? [[nameOf(urn), { ...vm, generation: tag.generation }] as const] : [];
    }),
  );
}

export function unsafeReplacement(path: string, what: string, vmId: number): Problem {
  const message =
    `${what} can't be replaced yet: its saved state would also delete every other volume with VMID ${vmId}, on any ` +
    `storage. Run "pulumi up" once without the edit that replaces it, which corrects the state. If that is not ` +
    `possible, delete VM ${vmId} in Proxmox and run "pulumi up --refresh"`;
  return { path, message };
}
