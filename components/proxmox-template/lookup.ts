import type { ListedVm } from '../proxmox/api';
import { ROOT_DISK } from '../proxmox/hardware';
import { describeStranger } from '../proxmox/ownership';
import type { ProxmoxSettings } from '../proxmox/settings';
import type { Survey } from '../proxmox/survey';
import type { Problem } from '../settings/problems';
import { templateHosts } from './settings';

export const templateName = (firstVmId: number, host: string): string =>
  `eksd-template-${firstVmId}-${host}`.toLowerCase().slice(0, 63).replace(/-+$/, '');

/** `firstVmId`, `firstVmId` + 1, …, except that a template keeps its VMID when the list of hosts changes. */
export function templateVmIds(
  firstVmId: number,
  hosts: readonly string[],
  vms: readonly ListedVm[],
): Map<string, number> {
  const ours = vms.filter(({ name, node }) => name === templateName(firstVmId, node));
  const used = new Set(ours.map(({ vmid }) => vmid));
  let next = firstVmId;
  return new Map(
    hosts.map((host) => {
      const kept = ours.find(({ node }) => node === host);
      while (!kept && used.has(next)) next++;
      return [host, kept?.vmid ?? next++];
    }),
  );
}

export const sourceOn = <T extends { readonly host: string }>(host: string, sources: readonly T[]): T | undefined =>
  sources.find((source) => source.host === host) ?? sources[0];

export const imageDatastoreProblems = (proxmox: ProxmoxSettings, survey: Survey): Problem[] =>
  survey.datastoreProblems('proxmox.imageDatastore', templateHosts(proxmox), proxmox.imageDatastore, 'import');

export async function takenVmIds(
  templates: readonly { readonly vmId: number }[],
  survey: Survey,
  path = 'vmId',
): Promise<Problem[]> {
  const vms = await Promise.all(templates.map(({ vmId }) => survey.inspect(vmId)));
  return vms.flatMap((vm) =>
    vm?.standing === 'stranger' ? { path, message: `${describeStranger(vm)}; choose a free range` } : [],
  );
}

/** A name may stand for one template on each host. */
export function existingTemplates(nameOrId: string, survey?: Survey): ListedVm[] {
  return [...(survey?.vms.values() ?? [])].filter(
    ({ type, template, name, vmid }) => type === 'qemu' && template && (name === nameOrId || `${vmid}` === nameOrId),
  );
}

export async function existingProblems(nameOrId: string, survey: Survey): Promise<Problem[]> {
  const templates = existingTemplates(nameOrId, survey);
  const messages =
    templates.length > 0 ? [] : [`Proxmox shows no template "${nameOrId}"; check the name, and VM.Audit`];
  for (const { vmid, node } of templates) {
    if (templates.find((other) => other.node === node)?.vmid !== vmid) {
      messages.push(`${node} has several templates named "${nameOrId}"; give a VMID`);
    }
    if ((await survey.inspect(vmid))?.config[ROOT_DISK] === undefined) {
      messages.push(`template ${vmid} has no disk on ${ROOT_DISK}; attach its root disk there`);
    }
  }
  return messages.map((message) => ({ path: 'existing', message }));
}
