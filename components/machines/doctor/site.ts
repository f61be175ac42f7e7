import type { z } from 'zod';
import { proxmoxSchema, type ProxmoxSettings } from '../../../lib/proxmox/settings';
import { dnsLabel } from '../../../lib/schema/fields';
import { readSettings } from '../../../lib/schema/read';
import type { SshHop } from '../../../lib/ssh/connection';
import type { ProxmoxInventory } from '../connection/inventory';
import { type Network, networkSchema } from '../network/settings';
import { sshSchema } from '../ssh-access/settings';
import { existingTemplates, namedVms, type TemplateKind, templateVmIds } from '../template/lookup';
import { templateHosts, templateSchema, type TemplateSettings } from '../template/settings';
import { membersOf } from '../vm-pool/members';
import { type Pool, poolSchema } from '../vm-pool/settings';
import type { VmSpec } from '../vm-pool/vm-args';

/** The sections as they were typed. */
export interface SiteArgs {
  readonly proxmox: z.input<typeof proxmoxSchema>;
  readonly network: z.input<typeof networkSchema>;
  readonly template?: z.input<typeof templateSchema>;
  readonly pools: readonly { readonly name: string; readonly settings: object }[];
  readonly haPools?: readonly string[];
  readonly csiDatastore?: string;
  readonly api?: ApiAddress;
  readonly ssh?: z.input<typeof sshSchema>;
}

interface ApiAddress {
  readonly vip: string;
  readonly port: number;
}

/** What a stack wants of Proxmox. */
export interface Site {
  readonly proxmox: ProxmoxSettings;
  readonly network: Network;
  readonly template: TemplateSettings;
  readonly pools: readonly { readonly name: string; readonly pool: Pool; readonly plans: readonly VmSpec[] }[];
  readonly haPools: readonly string[];
  readonly api?: ApiAddress;
  readonly bastion?: SshHop;
  /** Where the Proxmox CSI plugin makes its volumes, if this stack installs it. */
  readonly csiDatastore?: string;
}

export interface PlacedTemplate {
  readonly vmId: number;
  readonly host: string;
}

/** A member, and the host that it is on or goes to. */
export interface PlacedVm extends VmSpec {
  readonly host: string;
  /** Whether its VM exists and stays, as opposed to being cloned. */
  readonly isKept: boolean;
}

export function readSite(args: SiteArgs, bastionPrivateKey = ''): Site {
  const proxmox = readSettings('proxmox', proxmoxSchema, args.proxmox);
  const network = readSettings('network', networkSchema, args.network);
  const pools = args.pools.map(({ name, settings }) => {
    const own = readSettings(`pools.${name}`, poolSchema.extend({ namePrefix: dnsLabel }), settings);
    const pool = { ...own, resourcePool: own.resourcePool ?? proxmox.resourcePool };
    const shared = { pool, network, datastore: pool.datastore ?? proxmox.datastore, user: '' };
    return { name, pool, plans: membersOf(pool, () => pool.namePrefix).map((member) => ({ ...shared, member })) };
  });
  const template = readSettings('template', templateSchema, args.template);
  const { bastion } = readSettings('ssh', sshSchema, args.ssh);
  const { haPools = [], csiDatastore, api } = args;
  const privateKey = `${bastionPrivateKey.replaceAll('\r', '').trim()}\n`;
  return {
    proxmox,
    network,
    pools,
    template,
    haPools,
    csiDatastore,
    api,
    bastion: bastion && { ...bastion, privateKey },
  };
}

export function templatesOf({ template, proxmox }: Site, inventory: ProxmoxInventory): PlacedTemplate[] {
  if (template.existing) {
    return existingTemplates(template.existing, inventory).map(({ vmid, node }) => ({ vmId: vmid, host: node }));
  }
  return placeTemplates('thin', template.vmId, proxmox, inventory);
}

export const thickTemplatesOf = (
  { template: { customize }, proxmox }: Site,
  inventory: ProxmoxInventory,
): PlacedTemplate[] => (customize ? placeTemplates('thick', customize.firstVmId, proxmox, inventory) : []);

function placeTemplates(
  kind: TemplateKind,
  firstVmId: number,
  proxmox: ProxmoxSettings,
  inventory: ProxmoxInventory,
): PlacedTemplate[] {
  const vmIds = templateVmIds(firstVmId, templateHosts(proxmox), namedVms(kind, firstVmId, inventory));
  return [...vmIds].map(([host, vmId]) => ({ host, vmId }));
}
