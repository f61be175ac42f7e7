// Proxmox gives every clone a new MAC address, so that address changes exactly when a VM is rebuilt. A member with a
// fixed `macAddress` is told apart by its SMBIOS UUID instead, which is also new for every clone.
import type { VmLegacy } from '@muhlba91/pulumi-proxmoxve';
import * as pulumi from '@pulumi/pulumi';
import { digest } from '../../../lib/digest';
import { ProxmoxApi, type VmConfig } from '../../../lib/proxmox/api';
import { withConfig } from '../../../lib/proxmox/ownership';
import { savedStack } from '../../../lib/pulumi/outputs';
import { unknown } from '../../../lib/pulumi/unofficial/sdk';
import type { ProxmoxConnection } from '../connection';
import type { Member } from './members';
import { type DisksInputs, vmDisks } from './vm-steps';

/** The UUID itself stays out of the state and off the nodes, since a guest proves its identity with it. */
const uuidDigest = ({ smbios1 = '' }: VmConfig): string =>
  digest(/\buuid=([\w-]+)/.exec(smbios1.toLowerCase())?.[1] ?? '');

/** Tells whether a saved step ran on this very VM, and not on an earlier one with its VMID. */
export const isIncarnation = (config: VmConfig, { incarnation, builtIn }: Partial<DisksInputs>): boolean =>
  builtIn?.macAddress
    ? uuidDigest(config) === incarnation
    : Boolean(config.net0?.toUpperCase().includes(`=${incarnation?.toUpperCase()}`));

export function incarnationOf(
  id: string,
  { macAddress, vmId }: Member,
  vm: VmLegacy,
  proxmox: ProxmoxConnection,
): pulumi.Output<string> {
  if (!macAddress) return vm.networkDevices.apply((devices) => `${devices?.[0]?.macAddress}`);
  // This runs once the VM exists. In the preview of a clone or a rebuild it doesn't run, as the VM's ID is unknown.
  const incarnation = pulumi.all([proxmox.access, vm.id]).apply(async ([access]) => {
    const inventory = await proxmox.inventory;
    const saved = (await savedStack()).outputsOf<DisksInputs>(vmDisks.kind, id)?.incarnation;
    const isSilent = !inventory || (inventory.vms.has(vmId) && !(await inventory.inspect(vmId)));
    if (isSilent) return saved ?? unknown<string>();
    const api = new ProxmoxApi(access);
    const listed = (await api.listVms()).find(({ vmid }) => vmid === vmId);
    return listed ? uuidDigest((await withConfig(api, listed)).config) : (saved ?? unknown<string>());
  });
  // Only the API token is secret.
  return pulumi.unsecret(pulumi.output(incarnation));
}
