// The rules that span the sections about VMs: proxmox, network, template, pools, proxmoxHa, ssh and firewall.
import { uncoveredNodeProblems } from '../../components/machines/firewall/rules';
import { haObstacles } from '../../components/machines/ha/rules';
import {
  builderAddresses,
  builderProblems,
  crowding,
  interfaceAllocations,
  type Member,
  membersOf,
  place,
  thickVmIds,
  thinVmIds,
} from '../../components/machines/section';
import { bastionKeyRule } from '../../components/machines/ssh-access/settings';
import { customizeRules, imageRule, templateHosts, vmIdRule } from '../../components/machines/template/settings';
import {
  allocationCollisions,
  gatewayAllocation,
  gatewayRule,
  type PoolAllocations,
  poolAllocations,
  poolProblems,
} from '../../components/machines/vm-pool/rules';
import type { Pool } from '../../components/machines/vm-pool/settings';
import { CSI_VM_ID, repeatedHosts } from '../../lib/proxmox/settings';
import { type Allocation, collisions, type Problem, under } from '../../lib/schema/problems';
import { applyRule, type Rule, sectionRules } from '../../lib/schema/read';
import type { Stack } from '../schema';

/** These rules take the same time for any number of nodes. */
export const SITE_RULES: readonly Rule<Stack>[] = [
  ({ proxmox }) => under('proxmox', repeatedHosts(proxmox)),
  ({ network }) => under('network', gatewayRule(network)),
  ({ template }) => under('template', imageRule(template)),
  ({ template, proxmox }) => under('template', vmIdRule(template, proxmox)),
  ({ ssh, bastionPrivateKey = false }) => under('ssh', bastionKeyRule(ssh, bastionPrivateKey)),
  ...sectionRules((stack: Stack) => stack.template, 'template', customizeRules),
  ({ template: { customize }, proxmox, network }) =>
    customize ? under('template.customize', builderProblems(customize, templateHosts(proxmox), network)) : [],
];

/** These rules list every VM. */
export const VM_RULES: readonly Rule<Stack>[] = [
  problemsOfEachPool,
  (stack) => allocationCollisions((kind) => allocationsOf(stack, kind)),
  csiVmIdProblems,
  unknownHaPools,
  haProblems,
  interfaceCollisions,
  interfacesInClusterRanges,
  controlPlaneSpread,
  firewallProblems,
];

export const namePrefix = ({ cluster }: Stack, poolName: string): string => `${cluster.name}-${poolName}`;

export const poolMembers = (stack: Stack, pool: Pool, name: string): Member[] =>
  membersOf(pool, () => namePrefix(stack, name));

/** Collects from every pool. A pool with a bad field is left out, so that it hides nothing about the others. */
export function fromEachPool<T>(stack: Stack, collect: (pool: Pool, name: string) => Iterable<T>): T[] {
  return Object.keys(stack.pools).flatMap((name) =>
    applyRule(({ pools }) => collect(pools[name] as Pool, name), stack),
  );
}

export const controlPlanePools = ({ pools }: Stack): [string, Pool][] =>
  Object.entries(pools).filter(([, { role }]) => role === 'control-plane');

/** The host of each member of the pool, as a new stack would place them. */
export function hostsOf(stack: Stack, pool: Pool, name: string): string[] {
  const pinned = poolMembers(stack, pool, name).map(({ pinnedHost }) => pinnedHost);
  return place(pinned, pool.hosts ?? stack.proxmox.hosts);
}

/** The addresses, VMIDs or names of the pools' VMs and of the VMs that build thick templates. */
export function vmAllocations(stack: Stack, kind: PoolAllocations): Allocation[] {
  return [
    ...fromEachPool(stack, (pool, name) => poolAllocations(poolMembers(stack, pool, name), kind, `pools.${name}.`)),
    ...applyRule(({ template: { customize }, proxmox }) => {
      if (!customize || kind === 'name') return [];
      return kind === 'address'
        ? builderAddresses(customize, templateHosts(proxmox), 'template.customize.firstAddress')
        : thickVmIds(customize, templateHosts(proxmox), 'template.customize.firstVmId');
    }, stack),
  ];
}

/** What the VMs must not take, beside each other's values. */
const RESERVED: Record<PoolAllocations, readonly ((stack: Stack) => Allocation[])[]> = {
  address: [
    ({ network }) => [gatewayAllocation(network)],
    ({ cluster }) => [{ value: cluster.vip, holder: 'the VIP', path: 'cluster.vip' }],
  ],
  vmId: [
    ({ template: { existing, vmId }, proxmox }) =>
      existing
        ? [{ value: Number(existing), holder: 'the template', path: 'template.existing' }]
        : thinVmIds(vmId, templateHosts(proxmox), 'template.vmId'),
  ],
  name: [],
};

const allocationsOf = (stack: Stack, kind: PoolAllocations): Allocation[] => [
  ...RESERVED[kind].flatMap((reserved) => applyRule(reserved, stack)),
  ...vmAllocations(stack, kind),
];

function problemsOfEachPool(stack: Stack): Problem[] {
  return fromEachPool(stack, (pool, name) => {
    const problems = poolProblems(pool, {
      prefix: () => namePrefix(stack, name),
      network: () => stack.network,
      hosts: () => stack.proxmox.hosts,
      templateDiskGiB: () => (stack.template.existing ? undefined : stack.template.disk),
    });
    return under(`pools.${name}`, problems);
  });
}

/** Deleting a VM that has the CSI plugin's VMID would delete the plugin's volumes too. */
function csiVmIdProblems(stack: Stack): Problem[] {
  if (stack.storage?.type !== 'proxmox-csi') return [];
  return allocationsOf(stack, 'vmId')
    .filter(({ value, path }) => value === CSI_VM_ID && path !== 'template.existing')
    .map(({ holder, path }) => ({
      path,
      message: `${holder} would get VMID ${CSI_VM_ID}, which owns the Proxmox CSI plugin's volumes; choose another`,
    }));
}

function* unknownHaPools({ proxmoxHa, pools }: Stack): Iterable<Problem> {
  const names = Object.keys(pools);
  for (const [i, name] of proxmoxHa?.pools.entries() ?? []) {
    if (names.includes(name)) continue;
    yield { path: `proxmoxHa.pools[${i}]`, message: `there is no pool "${name}"; use ${names.join(' or ')}` };
  }
}

function haProblems(stack: Stack): Problem[] {
  const { proxmoxHa, pools, proxmox } = stack;
  if (!proxmoxHa) return [];
  const vms = Object.keys(pools)
    .filter((name) => proxmoxHa.pools.includes(name))
    .flatMap((name) => {
      const pool = pools[name] as Pool;
      const hasDevices = pool.pciDevices.length > 0;
      return poolMembers(stack, pool, name).map(() => ({ pool: name, role: pool.role, hasDevices }));
    });
  return [...haObstacles(vms, proxmox.hosts)].map((message) => ({ path: 'proxmoxHa.pools', message }));
}

function interfaceCollisions(stack: Stack): Problem[] {
  const allocations = fromEachPool(stack, (pool, name) =>
    interfaceAllocations(pool, poolMembers(stack, pool, name), `pools.${name}.`),
  );
  return collisions('address', allocations);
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

function* controlPlaneSpread(stack: Stack): Iterable<Problem> {
  const { hosts } = stack.proxmox;
  const pools = controlPlanePools(stack);
  const placed = pools.flatMap(([name, pool]) => hostsOf(stack, pool, name));
  const crowded = crowding(placed, hosts.length);
  if (!crowded) return;
  const cause = `${crowded.members} of ${placed.length} control planes would share ${crowded.host}, so its loss would stop the cluster`;
  const path = pools.length === 1 ? `pools.${pools[0]?.[0]}` : 'pools';
  yield { path, message: `${cause}; change the pool's hosts or members to spread them over ${hosts.join(', ')}` };
}

function firewallProblems({ firewall, pools }: Stack): Problem[] {
  if (!firewall || firewall.nodeRanges.length === 0) return [];
  const nodes = Object.entries(pools).flatMap(([name, pool]) => membersOf(pool, () => name));
  return under('firewall', uncoveredNodeProblems(firewall.nodeRanges, nodes));
}
