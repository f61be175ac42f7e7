import { sourceOn } from '../../proxmox-template/lookup';
import type { Link } from '../../vm-pool/devices';
import { disksOf } from '../../vm-pool/vm-args';
import { ROOT_DISK } from '../hardware';
import type { Survey } from '../survey';
import { type PlacedTemplate, type PlacedVm, type Site, templatesOf, thickTemplatesOf } from './site';

const CONFIG = ['CDROM', 'CPU', 'Cloudinit', 'Disk', 'HWType', 'Memory', 'Network', 'Options'];
const ANY_VM = ['VM.Allocate', 'VM.Audit', ...CONFIG.map((area) => `VM.Config.${area}`)];
const DISKS = ['Datastore.AllocateSpace', 'Datastore.Audit'];
const IMAGES = ['Datastore.Allocate', 'Datastore.AllocateTemplate', 'Datastore.Audit'];

export interface Need {
  /** Where Proxmox checks. */
  readonly path: string;
  readonly privileges: readonly string[];
  /** The role to put them in, and where to grant it, if that is above `path`. */
  readonly role: string;
  readonly grantAt?: string;
  /** A VM also has the privileges of its pool. */
  readonly orAt?: string;
}

const HA: Need = { path: '/', privileges: ['Sys.Audit', 'Sys.Console'], role: 'EksdHa' };

export const poolPath = (pool: string): string => `/pool/${pool}`;

/** Every privilege that making, changing and destroying the stack takes, but for the bridges'. */
export async function needsOf(site: Site, vms: readonly PlacedVm[], survey: Survey): Promise<Need[]> {
  const templates = templatesOf(site, survey);
  const members = vms.map(async (vm): Promise<Need[]> => {
    const { resourcePool } = vm.pool;
    const orAt = resourcePool && poolPath(resourcePool);
    const migrate = (await isMigrated(vm, sourceOn(vm.host, templates), site, survey)) ? ['VM.Migrate'] : [];
    return [
      { ...onVm(vm.member.vmId, [...ANY_VM, 'VM.PowerMgmt', ...migrate]), orAt },
      ...disksOf(vm).map(({ datastore }) => onDisks(datastore)),
      ...vm.pool.pciDevices.map(({ mapping }) => onMapping(mapping)),
      ...(orAt ? [{ path: orAt, privileges: ['Pool.Audit'], role: 'EksdPools' }] : []),
    ];
  });
  const builders = thickTemplatesOf(site, survey).map(({ vmId }) =>
    onVm(vmId, [...ANY_VM, 'VM.Clone', 'VM.PowerMgmt']),
  );
  const ha = site.haPools.length > 0 ? [HA] : [];
  return [...templateNeeds(site, templates), ...builders, ...(await Promise.all(members)).flat(), ...ha];
}

export function bridgeNeed({ bridge, vlan }: Link): Need {
  const grantAt = `/sdn/zones/localnetwork/${bridge}`;
  return { path: vlan ? `${grantAt}/${vlan}` : grantAt, privileges: ['SDN.Use'], role: 'PVESDNUser', grantAt };
}

const onVm = (vmId: number, privileges: string[]): Need => ({
  path: `/vms/${vmId}`,
  privileges,
  role: 'EksdVms',
  grantAt: '/vms',
});
const onMapping = (id: string): Need => ({
  path: `/mapping/pci/${id}`,
  privileges: ['Mapping.Use'],
  role: 'PVEMappingUser',
});
const onDisks = (datastore: string): Need => ({ path: `/storage/${datastore}`, privileges: DISKS, role: 'EksdDisks' });

function* templateNeeds({ template, proxmox }: Site, templates: readonly PlacedTemplate[]): Iterable<Need> {
  for (const { vmId, host } of templates) {
    yield onVm(vmId, [...(template.existing ? [] : ANY_VM), 'VM.Clone']);
    if (template.existing) continue;
    yield onDisks(proxmox.datastore);
    yield { path: `/storage/${proxmox.imageDatastore}`, privileges: IMAGES, role: 'EksdImages' };
    if (typeof template.image === 'object' && template.image.file) continue;
    yield { path: `/nodes/${host}`, privileges: ['Sys.AccessNetwork'], role: 'EksdDownloads', grantAt: '/nodes' };
  }
}

/** A clone from another host's local storage is made there, and then moved. */
async function isMigrated(
  vm: PlacedVm,
  source: PlacedTemplate | undefined,
  site: Site,
  survey: Survey,
): Promise<boolean> {
  if (!source || source.host === vm.host || survey.vms.has(vm.member.vmId)) return false;
  const datastore = (await survey.inspect(source.vmId))?.config[ROOT_DISK]?.split(':')[0] ?? site.proxmox.datastore;
  return !survey.isShared(source.host, datastore);
}
