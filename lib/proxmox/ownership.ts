import { setTimeout as sleep } from 'node:timers/promises';
import { waitFor } from '../retry';
import { type ListedVm, type ProxmoxApi, type VmConfig, vmPath } from './api';

/** Written into a VM's notes by the very call that creates it. It shows at the latest when that call's task ends. */
export interface OwnershipTag {
  /** The ID of the VmClaim that the VM was made under. It is random, and only this stack's state has it. */
  readonly claim: string;
  /** The rebuild counters of that time. */
  readonly generation: string;
}

export function ownershipTagText({ claim, generation }: OwnershipTag): string {
  return `Managed by Pulumi; keep this line: proxmox-eksd claim=${claim} generation=${generation}`;
}

export function ownershipTagOf({ description = '' }: VmConfig): OwnershipTag | undefined {
  const [, claim, generation] = /proxmox-eksd claim=(\S+) generation=(\S+)/.exec(description) ?? [];
  return claim && generation ? { claim, generation } : undefined;
}

export interface FoundVm extends ListedVm {
  readonly config: VmConfig;
}

export async function withConfig(api: ProxmoxApi, vm: ListedVm): Promise<FoundVm> {
  return { ...vm, config: vm.type === 'qemu' ? await api.get<VmConfig>(`${vmPath(vm)}/config`) : {} };
}

async function findVm(api: ProxmoxApi, vmId: number): Promise<FoundVm | undefined> {
  const listed = (await api.listVms()).find(({ vmid }) => vmid === vmId);
  return listed && withConfig(api, listed);
}

/** Under these locks, a VM's configuration may hold nothing but the lock, so it doesn't tell whose the VM is. */
export const hidesOwner = (lock = ''): boolean => ['create', 'clone', 'destroyed'].includes(lock);

const LOCK_SECONDS = 600;
const BACKUP_SECONDS = 3600;

/** Returns the VM as it is once its lock is gone, or undefined if the VM went with it. */
export async function awaitUnlocked(api: ProxmoxApi, vmId: number, lock?: string): Promise<FoundVm | undefined> {
  return waitFor(`Proxmox to unlock VM ${vmId}`, lock === 'backup' ? BACKUP_SECONDS : LOCK_SECONDS, async () => {
    const vm = await findVm(api, vmId);
    if (!vm?.config.lock) return vm;
    throw new Error(`it is locked (${vm.config.lock}); if no task is running, run "qm unlock ${vmId}"`);
  });
}

/**
 * The claim's VM, on whichever host it is now, once no task such as a backup has it locked. Undefined if it is gone,
 * even if another VM has its VMID.
 */
export async function findOwned(api: ProxmoxApi, vmId: number, claim: string): Promise<FoundVm | undefined> {
  const isOwned = (vm?: FoundVm): boolean => ownershipTagOf(vm?.config ?? {})?.claim === claim;
  const first = await findVm(api, vmId);
  const lock = first?.config.lock;
  const vm = lock && (isOwned(first) || hidesOwner(lock)) ? await awaitUnlocked(api, vmId, lock) : first;
  return isOwned(vm) ? vm : undefined;
}

/** Follows a VM that has moved, as HA may move one just before it starts it. */
export async function isRunning(api: ProxmoxApi, vm: ListedVm): Promise<boolean> {
  const askOn = async (node: string): Promise<boolean> =>
    (await api.get<{ status: string }>(`${vmPath({ ...vm, node })}/status/current`)).status === 'running';
  return askOn(vm.node).catch(async (error: unknown) => {
    const node = (await api.listVms()).find(({ vmid }) => vmid === vm.vmid)?.node;
    if (!node || node === vm.node) throw error;
    return askOn(node);
  });
}

const SHUTDOWN_SECONDS = 300;

/** For a VM under HA, Proxmox's task only files the request. */
export async function awaitPower(api: ProxmoxApi, vm: ListedVm, state: 'running' | 'stopped'): Promise<void> {
  await waitFor(`VM ${vm.vmid} to be ${state}`, SHUTDOWN_SECONDS + 120, async () => {
    if ((await isRunning(api, vm)) !== (state === 'running')) throw new Error('it is not; see "ha-manager status"');
  });
}

export async function shutDown(api: ProxmoxApi, vm: ListedVm): Promise<void> {
  if (!(await isRunning(api, vm))) return;
  await api.run('POST', `${vmPath(vm)}/status/shutdown`, { timeout: SHUTDOWN_SECONDS, forceStop: 1 });
  await awaitPower(api, vm, 'stopped');
}

const DELETE_ATTEMPTS = 3;
const DELETE_PAUSE_MS = 2000;

/** Deletes the claim's VM, if it has one, with the disks that are attached to it and are its own. */
export async function destroyOwned(api: ProxmoxApi, vmId: number, claim: string): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const vm = await findOwned(api, vmId, claim);
    if (!vm) return;
    if (await isRunning(api, vm)) {
      await api.run('POST', `${vmPath(vm)}/status/stop`);
      await awaitPower(api, vm, 'stopped');
    }
    try {
      // Proxmox deletes a VM under HA only with `purge`, which also takes it out of backup and replication jobs.
      return await api.run('DELETE', `${vmPath(vm)}?purge=1`);
    } catch (error) {
      // Proxmox VE 8 opens every image on a template's storage first, and fails if another VM's is deleted meanwhile.
      if (attempt === DELETE_ATTEMPTS) throw error;
      await sleep(DELETE_PAUSE_MS);
    }
  }
}

export function describeForeignVm({ vmid, node, name, type, lock }: ListedVm): string {
  if (hidesOwner(lock)) {
    return `VMID ${vmid} is locked (${lock}) by a task on ${node}, and whose it is shows only when that has ended`;
  }
  const holder = `${type === 'lxc' ? 'container' : 'VM'} ${name ? `"${name}" ` : ''}on ${node}`;
  return `VMID ${vmid} belongs to ${holder}, which this stack did not make and will not touch`;
}

export const describeHiddenVm = (vmId: number): string =>
  `VMID ${vmId} belongs to a VM that the token may not see. If that is this stack's, move it back into its resource pool`;
