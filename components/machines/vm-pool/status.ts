import { look, LOOK_SECONDS, type Seen } from '../../../lib/probe';
import { type ListedVm, ProxmoxApi } from '../../../lib/proxmox/api';
import { describeStranger, markOf, withConfig } from '../../../lib/proxmox/ownership';
import type { SavedNode } from './saved-nodes';

export interface VmStatus {
  readonly host?: string;
  /** Proxmox's word, such as `running`; or `gone`; or `unknown`. */
  readonly state: string;
  readonly fault?: string;
}

/** In the order of `nodes`. `defaultToken` is for a stack that takes its token from the environment. */
export async function vmStatus(nodes: readonly SavedNode[], defaultToken: string): Promise<Seen<VmStatus[]>> {
  const access = nodes[0]?.access;
  if (!access) return { value: [] };
  const api = new ProxmoxApi({ ...access, apiToken: access.apiToken ?? defaultToken }, LOOK_SECONDS);
  const { value: vms, fault } = await look('Proxmox', api.listVms());
  return vms ? { value: await Promise.all(nodes.map((node) => lookAtVm(api, node, vms))) } : { fault };
}

async function lookAtVm(api: ProxmoxApi, { vmId, claim }: SavedNode, vms: readonly ListedVm[]): Promise<VmStatus> {
  const listed = vms.find(({ vmid }) => vmid === vmId);
  if (!listed) return { state: 'gone', fault: `Proxmox shows no VM ${vmId}; "pulumi up --refresh" makes it anew` };
  const { node: host, status: state } = listed;
  // Asking a host that is down takes long, and would hold up the questions to the others.
  if (state === 'unknown') return { host, state, fault: `its host ${host} doesn't report on it, and may be down` };
  const { value: vm, fault } = await look(`Proxmox host ${host}`, withConfig(api, listed));
  if (vm && markOf(vm.config)?.claim !== claim) return { state: 'gone', fault: describeStranger(vm) };
  return { host, state, fault: fault ?? (state === 'running' ? undefined : `its VM is ${state}`) };
}
