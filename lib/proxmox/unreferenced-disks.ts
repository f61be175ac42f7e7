import type { ProxmoxInventory } from '../../components/machines/connection/inventory';
import { savedOutputsByUrn } from '../pulumi/outputs';
import { nameOf } from '../pulumi/saved-stack';
import type { Problem } from '../schema/problems';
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
 * The provider deletes a VM with the settings in its state, not with the program's. Returns, by resource name, the
 * existing VMs whose state still makes it delete every volume with their VMID. An update that replaces none of them
 * corrects that.
 */
export async function unsafeToReplace(
  survey: ProxmoxInventory,
): Promise<Map<string, SavedVm & { generation: string }>> {
  if (survey.vms.size === 0) return new Map();
  const saved = [...(await savedOutputsByUrn<SavedVm | undefined>())];
  return new Map(
    saved.flatMap(([urn, vm]) => {
      if (vm?.deleteUnreferencedDisksOnDestroy !== true || !survey.vms.has(vm.vmId)) return [];
      const mark = ownershipTagOf({ description: vm.description });
      return mark ? [[nameOf(urn), { ...vm, generation: mark.generation }] as const] : [];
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
