import { haObstacles } from '../../components/machines/ha/rules';
import { builderAddresses, builderProblems, thickVmIds } from '../../components/machines/template/customize';
import { customizeRules, templateHosts } from '../../components/machines/template/settings';
import { interfaceAllocations } from '../../components/machines/vm-pool/devices';
import { type Member, membersOf } from '../../components/machines/vm-pool/members';
import type { Pool } from '../../components/machines/vm-pool/settings';
import { CSI_VM_ID } from '../../lib/proxmox/settings';
import { collisions, type Allocation, type Problem, under } from '../../lib/schema/problems';
import { applyRule, type Rule, sectionRules } from '../../lib/schema/read';
import type { Stack } from '../schema';

/** Of thick templates, HA and devices. They list the members, so they come after the limit on nodes. */
export const PROXMOX_RULES: readonly Rule<Stack>[] = [
  ...sectionRules((stack: Stack) => stack.template, 'template', customizeRules),
  ({ template: { customize }, proxmox, network }) =>
    customize ? under('template.customize', builderProblems(customize, templateHosts(proxmox), network)) : [],
  unknownHaPools,
  haProblems,
  sharedInterfaceAddresses,
  interfacesInClusterRanges,
];

export function heldByBuilders(stack: Stack, what: 'address' | 'vmId'): Allocation[] {
  return applyRule(({ template: { customize }, proxmox }) => {
    if (!customize) return [];
    return what === 'address'
      ? builderAddresses(customize, templateHosts(proxmox), 'template.customize.firstAddress')
      : thickVmIds(customize, templateHosts(proxmox), 'template.customize.firstVmId');
  }, stack);
}

/** Deleting a VM with the CSI plugin's VMID would delete the volumes that are attached to it. */
export function csiVmIdRule(vmIds: readonly Allocation[]): Rule<Stack> {
  return ({ storage }) =>
    vmIds
      .filter(
        ({ value, path }) => storage?.type === 'proxmox-csi' && value === CSI_VM_ID && path !== 'template.existing',
      )
      .map(({ holder, path }) => ({
        path,
        message: `${holder} would get VMID ${CSI_VM_ID}, which owns the Proxmox CSI plugin's volumes; choose another`,
      }));
}

const members = (pool: Pool): Member[] => membersOf(pool, () => '');

function* unknownHaPools({ proxmoxHa, pools }: Stack): Iterable<Problem> {
  const names = Object.keys(pools);
  for (const [i, name] of proxmoxHa?.pools.entries() ?? []) {
    if (names.includes(name)) continue;
    yield { path: `proxmoxHa.pools[${i}]`, message: `there is no pool "${name}"; use ${names.join(' or ')}` };
  }
}

function haProblems({ proxmoxHa, pools, proxmox }: Stack): Problem[] {
  if (!proxmoxHa) return [];
  const vms = Object.keys(pools)
    .filter((name) => proxmoxHa.pools.includes(name))
    .flatMap((name) => {
      const pool = pools[name] as Pool;
      return members(pool).map(() => ({ pool: name, role: pool.role, hasDevices: pool.pciDevices.length > 0 }));
    });
  return [...haObstacles(vms, proxmox.hosts)].map((message) => ({ path: 'proxmoxHa.pools', message }));
}

function sharedInterfaceAddresses({ pools }: Stack): Problem[] {
  const held = Object.entries(pools).flatMap(([name, pool]) =>
    interfaceAllocations(pool, members(pool), `pools.${name}.`),
  );
  return collisions('address', held);
}

function* interfacesInClusterRanges({ pools, cluster }: Stack): Iterable<Problem> {
  for (const [name, { interfaces }] of Object.entries(pools)) {
    for (const [i, { subnet }] of interfaces.entries()) {
      const range = subnet && (['podSubnet', 'serviceSubnet'] as const).find((key) => cluster[key].overlaps(subnet));
      if (range) {
        const message = `overlaps cluster.${range} (${cluster[range].toString()}); choose another range for one of them`;
        yield { path: `pools.${name}.interfaces[${i}].subnet`, message };
      }
    }
  }
}
