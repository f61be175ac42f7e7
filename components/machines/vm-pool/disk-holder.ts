// Proxmox deletes a VM together with every disk that it lists, even an unused one, and can't release a disk from its VM
// in any other way than by giving it to another VM. So during a rebuild, a VM that never starts holds the data disks.
// The handover renames a volume and copies nothing, and each disk belongs to one of the stack's VMs throughout.
import { type DiskPlan, lossesOf, type Origin } from '../../../lib/contracts/data-disks';
import { demandConsent } from '../../../lib/data-loss/consent';
import { rememberedDiskPlan } from '../../../lib/data-loss/disk-plans';
import { type ListedVm, ProxmoxApi, type VmConfig, vmPath } from '../../../lib/proxmox/api';
import {
  destroyOwned,
  findOwned,
  findVm,
  type FoundVm,
  ownershipTagOf,
  ownershipTagText,
  shutDown,
} from '../../../lib/proxmox/ownership';
import { diskLosses, type VmWithDisks } from './losses';

/** This stands in a holder's ownership tag, where a member has its rebuild counters. */
const GENERATION = 'disks';

/** The holder's VMID follows from the member's, so a later run finds it without any saved state. */
export const holderIdOf = (vmId: number): number => 900_000_000 + (vmId % 100_000_000);

/**
 * A holder's notes describe the origin, whose disks it has in the same slots. Returns undefined for a VM that is not
 * this reservation's holder.
 */
export function originOf(config: VmConfig, claim: string): Origin | undefined {
  const [, json] = /^proxmox-eksd origin=(.*)$/m.exec(config.description ?? '') ?? [];
  return json && ownershipTagOf(config)?.claim === claim ? (JSON.parse(json) as Origin) : undefined;
}

export async function findHolder(api: ProxmoxApi, vmId: number, claim: string): Promise<FoundVm | undefined> {
  const holder = await findOwned(api, holderIdOf(vmId), claim);
  return holder && originOf(holder.config, claim) ? holder : undefined;
}

/** A VMID is free in the middle of its VM's rebuild, but a member that took it would strand the parked disks. */
export async function refuseParkedVmId(api: ProxmoxApi, vmId: number): Promise<void> {
  const holder = await findVm(api, holderIdOf(vmId));
  if (!holder || ownershipTagOf(holder.config)?.generation !== GENERATION) return;
  throw new Error(
    `VMID ${vmId} belongs to an unfinished rebuild, whose data disks are on VM ${holder.vmid}. ` +
      'If it is a rebuild of this stack, undo this edit and finish it first; otherwise choose a free VMID',
  );
}

async function createHolder(api: ProxmoxApi, vm: FoundVm, claim: string, origin: Origin): Promise<FoundVm> {
  const vmid = holderIdOf(vm.vmid);
  const description = [
    `Holds the data disks of VM ${vm.vmid} during its rebuild. The next "pulumi up" gives them back.`,
    ownershipTagText({ claim, generation: GENERATION }),
    `proxmox-eksd origin=${JSON.stringify(origin)}`,
  ].join('\n\n');
  const settings = { vmid, name: `disks-of-${vm.vmid}`, description, protection: 1, ...(vm.pool && { pool: vm.pool }) };
  await api.run('POST', `/nodes/${vm.node}/qemu`, settings);
  return { vmid, node: vm.node, type: 'qemu', status: 'stopped', config: {} };
}

const moveDisk = (api: ProxmoxApi, source: ListedVm, from: string, target: ListedVm, to: string): Promise<void> =>
  api.run('POST', `${vmPath(source)}/move_disk`, { disk: from, 'target-vmid': target.vmid, 'target-disk': to });

/** Runs before a VM is deleted. In a rebuild, it shuts the VM down and parks the disks that are to be kept. */
export async function releaseDisks(saved: VmWithDisks & { readonly claim: string }): Promise<void> {
  const { vmId, claim, incarnation } = saved;
  const diskPlan = rememberedDiskPlan(incarnation);
  demandConsent(diskPlan ? lossesOf(diskPlan.lost) : diskLosses(saved));
  if (!diskPlan?.kept.some(({ from }) => from)) return;
  const { origin, kept } = diskPlan;
  const api = new ProxmoxApi(diskPlan.access);
  const vm = await findOwned(api, vmId, claim);
  if (!vm) return;
  // The holder comes first, because it tells a later run that the VM was stopped for a rebuild.
  const holder = (await findHolder(api, vmId, claim)) ?? (await createHolder(api, vm, claim, origin));
  await shutDown(api, vm);
  for (const { slot, from } of kept) {
    if (from && !holder.config[slot]) await moveDisk(api, vm, from, holder, slot);
  }
}

/** Returns the slots that must stay empty for parked disks. A holder that has none to give back is deleted. */
export async function slotsAwaitingDisks(
  api: ProxmoxApi,
  { vmId, claim, diskPlan }: { readonly vmId: number; readonly claim: string; readonly diskPlan?: DiskPlan },
): Promise<string[]> {
  if (!diskPlan || !(await findHolder(api, vmId, claim))) return [];
  if (diskPlan.kept.length === 0) await deleteHolder(api, vmId, claim);
  return diskPlan.kept.map(({ to }) => to);
}

export async function unparkDisks(api: ProxmoxApi, holder: FoundVm, vm: FoundVm, { kept }: DiskPlan): Promise<void> {
  for (const { slot, to } of kept.filter((disk) => holder.config[disk.slot])) {
    if (holder.node !== vm.node) {
      const where = `VM ${holder.vmid} on ${holder.node} holds the data disks of VM ${vm.vmid}, which is on ${vm.node}`;
      throw new Error(`${where}; migrate one of them to the other's host in Proxmox, and run again`);
    }
    // A template with several disks gives its clones a copy of each. Proxmox keeps a detached disk as an unused one.
    if (vm.config[to]) await api.call('PUT', `${vmPath(vm)}/config`, { delete: to });
    await moveDisk(api, holder, slot, vm, to);
  }
}

/** Deletes the holder, if there is one, with any disks that it still has. */
export async function deleteHolder(api: ProxmoxApi, vmId: number, claim: string): Promise<void> {
  const holder = await findHolder(api, vmId, claim);
  if (!holder) return;
  await api.call('PUT', `${vmPath(holder)}/config`, { protection: 0 });
  await destroyOwned(api, holder.vmid, claim);
}
