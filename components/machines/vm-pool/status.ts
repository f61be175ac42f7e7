import { probe, PROBE_SECONDS, type ProbeResult } from '../../../lib/probe';
import { type ListedVm, ProxmoxApi } from '../../../lib/proxmox/api';
import { describeForeignVm, ownershipTagOf, withConfig } from '../../../lib/proxmox/ownership';
import { script } from '../../../lib/ssh/script';
import { runReadOnly } from '../../../lib/ssh/session';
import type { SavedNode } from './saved-nodes';

export interface VmStatus {
  readonly host?: string;
  /** The status that Proxmox reports, such as `running` or `unknown`, or else `gone`. */
  readonly state: string;
  /** Says what is wrong with the VM, if anything is. */
  readonly fault?: string;
}

/** Returns the status of each node's VM, in order. `defaultToken` is used if the stack's state has no API token. */
export async function vmStatus(nodes: readonly SavedNode[], defaultToken: string): Promise<ProbeResult<VmStatus[]>> {
  const access = nodes[0]?.access;
  if (!access) return { value: [] };
  const api = new ProxmoxApi({ ...access, apiToken: access.apiToken ?? defaultToken }, PROBE_SECONDS);
  const { value: vms, error } = await probe('Proxmox', api.listVms());
  return vms ? { value: await Promise.all(nodes.map((node) => probeVm(api, node, vms))) } : { error };
}

async function probeVm(api: ProxmoxApi, { vmId, claim }: SavedNode, vms: readonly ListedVm[]): Promise<VmStatus> {
  const listed = vms.find(({ vmid }) => vmid === vmId);
  if (!listed) return { state: 'gone', fault: `Proxmox shows no VM ${vmId}; "pulumi up --refresh" creates it again` };
  const { node: host, status: state } = listed;
  // A request to a host that is down is slow to fail, and would delay the requests to the other hosts.
  if (state === 'unknown') return { host, state, fault: `its host ${host} doesn't report on it, and may be down` };
  const { value: vm, error } = await probe(`Proxmox host ${host}`, withConfig(api, listed));
  if (vm && ownershipTagOf(vm.config)?.claim !== claim) return { state: 'gone', fault: describeForeignVm(vm) };
  return { host, state, fault: error ?? (state === 'running' ? undefined : `its VM is ${state}`) };
}

/** Describes each data disk that is not mounted where the stack put it. A node without such disks is not asked. */
export async function dataDiskFaults({ name, login, disks }: SavedNode, seconds: number): Promise<string[]> {
  const mounts = disks.flatMap(({ mount }) => mount ?? []);
  if (!login || mounts.length === 0) return [];
  const unmounted = (await runReadOnly(name, login, script(__dirname, 'unmounted', seconds), { MOUNTS: mounts })).split(
    '\n',
  );
  return disks
    .filter(({ mount }) => mount && unmounted.includes(mount))
    .map(
      ({ slot, mount }) =>
        `its data disk ${slot} is not mounted on ${mount}; attach the disk in Proxmox or repair its file system, then restart the VM`,
    );
}
