import type { z } from 'zod';
import type { ProxmoxSettings } from '../../../lib/proxmox/settings';
import type { SshHop } from '../../../lib/ssh/connection';
import type { ProxmoxInventory } from '../connection/inventory';
import type { Network } from '../network/settings';
import type { sshSchema } from '../ssh-access/settings';
import { TemplateDatastores } from '../template/datastores';
import { existingTemplates, namedVms, type TemplateKind, templateVmIds } from '../template/lookup';
import { templateHosts, type TemplateSettings } from '../template/settings';
import { membersOf } from '../vm-pool/members';
import { datastoreUses } from '../vm-pool/datastores';
import type { Pool } from '../vm-pool/settings';
import { specsOf, type VmSpec } from '../vm-pool/vm-args';

/** The part of a checked stack that concerns Proxmox. The config's `ClusterStage` has this form. */
export interface SiteSettings {
  readonly parsed: {
    readonly proxmox: ProxmoxSettings;
    readonly network: Network;
    readonly template: TemplateSettings;
    readonly pools: Readonly<Record<string, Pool>>;
    readonly ssh: z.output<typeof sshSchema>;
  };
  readonly pools: readonly { readonly name: string; readonly settings: { readonly namePrefix: string } }[];
  readonly haPools?: readonly string[];
  readonly csiDatastore?: string;
  readonly api: ApiAddress;
}

interface ApiAddress {
  /** This is absent if the site's own load balancer serves the API. */
  readonly vip?: string;
  readonly port: number;
}

/** Everything that a stack asks of Proxmox. */
export interface Site {
  readonly proxmox: ProxmoxSettings;
  readonly network: Network;
  readonly template: TemplateSettings;
  readonly pools: readonly { readonly name: string; readonly pool: Pool; readonly specs: readonly VmSpec[] }[];
  readonly templateDatastores: TemplateDatastores;
  readonly haPools: readonly string[];
  readonly api: ApiAddress;
  readonly bastion?: SshHop;
  /** The datastore of the Proxmox CSI plugin's volumes, if this stack installs the plugin. */
  readonly csiDatastore?: string;
}

export interface PlacedTemplate {
  readonly vmId: number;
  readonly host: string;
}

export function siteOf(settings: SiteSettings, bastionPrivateKey = ''): Site {
  const { parsed, haPools = [], csiDatastore, api } = settings;
  const { proxmox, network, template, ssh } = parsed;
  const templateDatastores = new TemplateDatastores(proxmox);
  const pools = settings.pools.map(({ name, settings: { namePrefix } }) => {
    const own = parsed.pools[name] as Pool;
    const pool = { ...own, resourcePool: own.resourcePool ?? proxmox.resourcePool };
    const members = membersOf(pool, () => namePrefix);
    templateDatastores.add(datastoreUses(pool, members, pool.hosts ?? proxmox.hosts));
    return { name, pool, specs: specsOf(pool, members, { network, datastore: proxmox.datastore, user: '' }) };
  });
  const privateKey = `${bastionPrivateKey.replaceAll('\r', '').trim()}\n`;
  const bastion = ssh.bastion && { ...ssh.bastion, privateKey };
  return { proxmox, network, pools, template, templateDatastores, haPools, csiDatastore, api, bastion };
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
