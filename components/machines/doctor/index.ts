import { ProxmoxApi, TOKEN_VARIABLE } from '../../../lib/proxmox/api';
import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import { messageOf } from '../../../lib/retry';
import { type Problem, under } from '../../../lib/schema/problems';
import { ProxmoxInventory } from '../connection/inventory';
import { SavedVms } from '../connection/state';
import { liveHaObstacles } from '../ha/rules';
import { existingProblems, imageDatastoreProblems, takenVmIds } from '../template/lookup';
import { newAddresses, takenAddresses } from '../vm-pool/addresses';
import type { Link } from '../vm-pool/devices';
import { checkPool } from '../vm-pool/preflight';
import { disksOf, type VmSpec } from '../vm-pool/vm-args';
import { type Capacity, capacityOf, inactiveDatastores, shortages } from './capacity';
import { bridgeNeed, needsOf, poolPath } from './needs';
import { type Finding, Privileges } from './privileges';
import { type PlacedVm, type Site, siteOf, type SiteSettings, templatesOf, thickTemplatesOf } from './site';

const REQUEST_SECONDS = 20;

export interface ProxmoxDiagnosis {
  /** This is absent if Proxmox could not be reached. */
  proxmox?: { readonly endpoint: string; readonly version: string; readonly token: string };
  capacity: Capacity[];
  readonly problems: Finding[];
  readonly warnings: Finding[];
}

export interface ProxmoxDoctorContext {
  readonly secrets: { readonly proxmoxApiToken?: string; readonly bastionPrivateKey?: string };
  readonly env: NodeJS.ProcessEnv;
  readonly saved: SavedStack;
}

/** Runs a preview's checks against Proxmox, and also checks privileges, bridges and capacity. It only reads. */
export async function diagnoseProxmox(
  settings: SiteSettings,
  { secrets, env, saved }: ProxmoxDoctorContext,
): Promise<ProxmoxDiagnosis> {
  const site = siteOf(settings, secrets.bastionPrivateKey);
  const apiToken = secrets.proxmoxApiToken ?? env[TOKEN_VARIABLE] ?? '';
  const api = new ProxmoxApi({ ...site.proxmox, key: 'doctor', apiToken }, REQUEST_SECONDS);
  const found: ProxmoxDiagnosis = { capacity: [], problems: [], warnings: [] };
  try {
    const readSaved = (): Promise<SavedVms> => Promise.resolve(new SavedVms(saved.outputs));
    const inventory = await ProxmoxInventory.read(api, { hosts: site.proxmox.hosts, readSaved });
    found.proxmox = { endpoint: site.proxmox.endpoint, version: inventory.version, token: api.tokenId() };
    await new ProxmoxChecks(site, api, inventory, found).run();
  } catch (error) {
    found.problems.push({ path: 'proxmox', message: messageOf(error) });
  }
  return found;
}

function haProblems({ pools, haPools, proxmox }: Site, inventory: ProxmoxInventory): Problem[] {
  const vms = pools
    .filter(({ name }) => haPools.includes(name))
    .flatMap(({ name, specs }) =>
      specs.map((spec) => ({ pool: name, datastores: disksOf(spec).map(({ datastore }) => datastore) })),
    );
  const obstacles = haPools.length > 0 ? [...liveHaObstacles(vms, proxmox.hosts, inventory)] : [];
  return obstacles.map((message) => ({ path: 'proxmoxHa.pools', message }));
}

class ProxmoxChecks {
  private readonly privileges: Privileges;
  private readonly vms: PlacedVm[] = [];

  constructor(
    private readonly site: Site,
    private readonly api: ProxmoxApi,
    private readonly inventory: ProxmoxInventory,
    private readonly found: ProxmoxDiagnosis,
  ) {
    this.privileges = new Privileges(api);
  }

  async run(): Promise<void> {
    const { site, inventory, vms } = this;
    await this.check('proxmox', () => this.hostProblems());
    await this.check('template', () => this.templateProblems());
    for (const pool of site.pools) await this.check(`pools.${pool.name}`, () => this.poolProblems(pool));
    await this.check('cluster.vip', () => this.vipProblems());
    await this.check('proxmoxApiToken', async () => this.privileges.problems(await needsOf(site, vms, inventory)));
    await this.check('network.bridge', () => this.bridgeProblems('network.bridge', site.network, vms));
    for (const { name, pool } of site.pools) {
      const own = vms.filter((vm) => vm.pool === pool);
      for (const [i, link] of pool.interfaces.entries()) {
        const path = `pools.${name}.interfaces[${i}].bridge`;
        await this.check(path, () => this.bridgeProblems(path, link, own));
      }
    }
    await this.check('proxmoxHa', () => haProblems(site, inventory));
    await this.check('pools', () => this.capacityProblems());
  }

  /** A check that throws becomes a problem, so that the other checks still run. */
  private async check(path: string, find: () => Finding[] | Promise<Finding[]>): Promise<void> {
    try {
      this.found.problems.push(...(await find()));
    } catch (error) {
      this.found.problems.push({ path, message: `could not be checked: ${messageOf(error)}` });
    }
  }

  private hostProblems(): Problem[] {
    const { site, inventory } = this;
    const down = site.proxmox.hosts.filter((host) => inventory.host(host) && inventory.isDown(host));
    return [
      ...under('proxmox', inventory.problemsWith(site.proxmox)),
      ...down.map((host) => ({ path: 'proxmox.hosts', message: `${host} is down, so nothing on it was checked` })),
    ];
  }

  private async templateProblems(): Promise<Problem[]> {
    const { site, inventory } = this;
    if (site.template.existing) return under('template', await existingProblems(site.template.existing, inventory));
    return [
      ...imageDatastoreProblems(site.proxmox, inventory),
      ...under('template', await takenVmIds(templatesOf(site, inventory), inventory)),
      ...under('template', await takenVmIds(thickTemplatesOf(site, inventory), inventory, 'customize.firstVmId')),
    ];
  }

  private async poolProblems({ name, pool, specs }: Site['pools'][number]): Promise<Problem[]> {
    const { site, inventory } = this;
    const path = `pools.${name}`;
    const members = specs.map(({ member }) => member);
    const { placements, problems, warnings } = await checkPool(
      pool,
      members,
      pool.hosts ?? site.proxmox.hosts,
      inventory,
    );
    this.found.warnings.push(...warnings.map((message) => ({ path, message })));
    for (const [i, { host, needs }] of placements.entries()) {
      const spec = specs[i] as VmSpec;
      const current = needs === 'nothing' ? inventory.vms.get(spec.member.vmId)?.node : undefined;
      this.vms.push({ ...spec, host: current ?? host, isKept: needs === 'nothing' });
    }
    const taken = await takenAddresses(newAddresses(members, placements), site.network, inventory, site.bastion);
    return under(path, [...problems, ...taken, ...(await this.resourcePoolProblems(pool.resourcePool))]);
  }

  /** Only a new cluster is checked, since an existing one holds its VIP itself. */
  private vipProblems(): Promise<Problem[]> {
    const { site, inventory } = this;
    const isNew = this.vms.every(
      ({ member }) => !inventory.vms.has(member.vmId) || !inventory.saved.isReserved(member.vmId),
    );
    const wanted = isNew ? [{ path: 'cluster.vip', address: site.api.vip, port: site.api.port }] : [];
    return takenAddresses(wanted, site.network, inventory, site.bastion);
  }

  private async resourcePoolProblems(id?: string): Promise<Problem[]> {
    // Without Pool.Audit, Proxmox lists no pool. That missing privilege is reported separately.
    if (!id || !(await this.privileges.at(poolPath(id))).includes('Pool.Audit')) return [];
    if ((await this.api.get<{ poolid: string }[]>('/pools')).some(({ poolid }) => poolid === id)) return [];
    return [{ path: 'resourcePool', message: `Proxmox has no pool "${id}"; on a host, run: pveum pool add ${id}` }];
  }

  private async bridgeProblems(path: string, link: Link, vms: readonly PlacedVm[]): Promise<Finding[]> {
    const { inventory } = this;
    const { bridge } = link;
    const hosts = [...new Set(vms.map(({ host }) => host))].filter((host) => !inventory.isDown(host));
    const lists = await Promise.all(
      hosts.map((host) => this.api.get<{ iface: string; type: string }[]>(`/nodes/${host}/network?type=any_bridge`)),
    );
    const isVnet = lists.flat().some(({ iface, type }) => iface === bridge && type === 'vnet');
    // A VNet's privilege is granted under its zone, which the list doesn't name. A listed VNet is assumed to be usable.
    const unprivileged = isVnet ? [] : await this.privileges.problems([bridgeNeed(link)]);
    const without = hosts.filter((_, i) => !lists[i]?.some(({ iface }) => iface === bridge));
    if (without.length === 0) return unprivileged;
    const seen = [...new Set(lists.flat().map(({ iface }) => iface))].filter((iface) => iface !== bridge);
    const choice = seen.length > 0 ? `, or use ${seen.join(' or ')}` : '';
    const remedy = unprivileged.length > 0 ? 'give the token SDN.Use on it' : 'add it there';
    const message = `no bridge or VNet "${bridge}" shows on ${without.join(', ')}; ${remedy}${choice}`;
    return [{ path, message }, ...unprivileged];
  }

  private async capacityProblems(): Promise<Problem[]> {
    const { site, inventory, found } = this;
    found.capacity = await capacityOf(site, this.vms, inventory);
    const hidden = found.capacity.filter(
      ({ host = '', datastore, freeGiB }) =>
        !datastore && freeGiB === undefined && inventory.host(host)?.status === 'online',
    );
    if (hidden.length > 0) {
      const paths = hidden.map(({ host }) => `/nodes/${host}`).join(', ');
      const commands = this.privileges.grant('/nodes', [{ role: 'PVEAuditor', privileges: [] }]);
      const message = `lacks Sys.Audit on ${paths}, so free memory and the number of CPUs were not checked. Nothing else needs it`;
      found.warnings.push({ path: 'proxmoxApiToken', message, commands });
    }
    return [...inactiveDatastores(this.vms, inventory), ...shortages(found.capacity)];
  }
}
