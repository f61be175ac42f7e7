import { diskSizeGiB } from '../../../lib/proxmox/hardware';
import { ownershipTagOf } from '../../../lib/proxmox/ownership';
import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import { contactLine } from '../../../lib/ssh/remote-step';
import { quote } from '../../../lib/ssh/script';
import type { InspectedVm } from '../connection/inventory';
import type { Reached } from './reservation';
import { type DisksInputs, vmDisks } from './vm-steps';

/**
 * What a member's VM really has. A claim's saved inputs are only what the last run asked for: the claim comes first,
 * so they are saved even if the disk then fails to grow, or the rebuild never happens.
 */
export function reachedBy(id: string, saved: SavedStack, vm: InspectedVm | undefined, rotation: number): Reached {
  if (vm?.ownership !== 'ours') return {};
  const step = saved.outputsOf<Partial<DisksInputs>>(vmDisks.kind, id);
  const isOfThisVm = vm.config.net0?.toUpperCase().includes(`=${step?.incarnation?.toUpperCase()}`);
  const guestScript = saved.outputsOf<{ stdin?: string }>('Command', `${id}-guest`)?.stdin;
  const mounts = step?.disks?.flatMap(({ mount }) => mount ?? []) ?? [];
  return {
    generation: ownershipTagOf(vm.config)?.generation,
    ...(isOfThisVm && step?.builtIn && { builtIn: step.builtIn, links: step.links ?? [] }),
    diskSizes: Object.fromEntries(
      Object.entries(vm.config)
        .filter(([slot, line]) => /^scsi\d+$/.test(slot) && line?.includes(`vm-${vm.vmid}-disk-`))
        .map(([slot, line = '']) => [slot, diskSizeGiB(line)]),
    ),
    mounts: guestScript === undefined ? undefined : mounts.filter((mount) => guestScript.includes(quote(mount))),
    keyRotation: isOfThisVm ? keyRotationOf(id, saved, rotation) : undefined,
  };
}

/** The newest of the stack's keys that the guest has. Undefined if it is older than the steps in state can tell. */
function keyRotationOf(id: string, saved: SavedStack, wanted: number): number | undefined {
  const stdout = saved.outputsOf<{ stdout?: string }>('Command', `${id}-contact`)?.stdout;
  if (stdout === undefined) return undefined;
  const bornWith = Number(contactLine(stdout, 'memo').replace('memo:', ''));
  const near = [wanted + 1, wanted, wanted - 1, wanted - 2];
  return near.find((rotation) => rotation === bornWith || saved.outputsOf('Command', `${id}-key-${rotation}`));
}
