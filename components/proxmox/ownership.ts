import { waitFor } from '../core/wait';
import { type ListedVm, type ProxmoxApi, type VmConfig, vmPath } from './api';

/** Written into a VM's notes by the very call that creates it, so that not even half a clone is without it. */
export interface Mark {
  /** The ID of the VmClaim that the VM was made under. It is random, and only this stack's state has it. */
  readonly claim: string;
  /** The rebuild counters of that time. */
  readonly generation: string;
}

export function markText({ claim, generation }: Mark): string {
  return `Managed by Pulumi; keep this line: proxmox-eksd claim=${claim} generation=${generation}`;
}

export function markOf({ description = '' }: VmConfig): Mark | undefined {
  const [, claim, generation] = /proxmox-eksd claim=(\S+) generation=(\S+)/.exec(description) ?? [];
  return claim && generation ? { claim, generation } : undefined;
}

export interface FoundVm extends ListedVm {
  readonly config: VmConfig;
}

export async function withConfig(api: ProxmoxApi, vm: ListedVm): Promise<FoundVm> {
  return { ...vm, config: vm.type === 'qemu' ? await api.get<VmConfig>(`${vmPath(vm)}/config`) : {} };
}

/** The claim's VM, on whichever host it is now. Undefined if it is gone, even if another VM has its VMID. */
export async function findOwned(api: ProxmoxApi, vmId: number, claim: string): Promise<FoundVm | undefined> {
  const listed = (await api.listVms()).find(({ vmid }) => vmid === vmId);
  const vm = listed && (await withConfig(api, listed));
  return vm && markOf(vm.config)?.claim === claim ? vm : undefined;
}

export async function isRunning(api: ProxmoxApi, vm: ListedVm): Promise<boolean> {
  return (await api.get<{ status: string }>(`${vmPath(vm)}/status/current`)).status === 'running';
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

export async function destroyVm(api: ProxmoxApi, vm: ListedVm): Promise<void> {
  await waitFor(`Proxmox to unlock VM ${vm.vmid}`, 600, async () => {
    const { lock } = await api.get<VmConfig>(`${vmPath(vm)}/config`);
    if (lock) throw new Error(`it is locked (${lock}); if no task is running, run "qm unlock ${vm.vmid}"`);
  });
  if (await isRunning(api, vm)) {
    await api.run('POST', `${vmPath(vm)}/status/stop`);
    await awaitPower(api, vm, 'stopped');
  }
  await api.run('DELETE', `${vmPath(vm)}?purge=1&destroy-unreferenced-disks=1`);
}

export function describeStranger({ vmid, node, name, type }: ListedVm): string {
  const holder = `${type === 'lxc' ? 'container' : 'VM'} ${name ? `"${name}" ` : ''}on ${node}`;
  return `VMID ${vmid} belongs to ${holder}, which this stack did not make and will not touch`;
}
