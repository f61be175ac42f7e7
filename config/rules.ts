import { clusterProblems, controlPlaneCount } from '../components/eks-distro-cluster/rules';
import { caFileRule, passwordsRule } from '../components/mirrors/settings';
import { MAX_NODES } from '../components/node';
import { imageRule, templateHosts, vmIdRule } from '../components/proxmox-template/settings';
import { repeatedHosts } from '../components/proxmox/settings';
import { collisions, type Holding, type Problem, under } from '../components/settings/problems';
import { applyRule, type Rule } from '../components/settings/read';
import { bastionKeyRule } from '../components/ssh';
import { type Member, membersOf } from '../components/vm-pool/members';
import { crowding, place } from '../components/vm-pool/placement';
import { gatewayRule, HELD, type Held, holdings, poolProblems } from '../components/vm-pool/rules';
import type { Pool } from '../components/vm-pool/settings';
import type { Stack } from './schema';

export const STACK_RULES: readonly Rule<Stack>[] = [
  ({ proxmox }) => under('proxmox', repeatedHosts(proxmox)),
  ({ network }) => under('network', gatewayRule(network)),
  ({ template }) => under('template', imageRule(template)),
  ({ template, proxmox }) => under('template', vmIdRule(template, proxmox)),
  ({ ssh, bastionPrivateKey = false }) => under('ssh', bastionKeyRule(ssh, bastionPrivateKey)),
  caFileRule,
  (stack) => passwordsRule(stack.mirrors, stack),
  (stack) => {
    // Before any rule that lists the members, so that a huge stack is refused quickly.
    const total = fromEachPool(stack, (pool) => [pool.count - pool.retired.length]).reduce(
      (sum, count) => sum + count,
      0,
    );
    if (total > MAX_NODES) return [{ path: 'pools', message: `hold ${total} nodes; the limit is ${MAX_NODES}` }];
    return NODE_RULES.flatMap((rule) => applyRule(rule, stack));
  },
];

const NODE_RULES: readonly Rule<Stack>[] = [
  (stack) => fromEachPool(stack, (pool, name) => under(`pools.${name}`, problemsOfPool(stack, pool, name))),
  (stack) => collisions(HELD.address, [...reservedAddresses(stack), ...held(stack, 'address')]),
  (stack) => collisions(HELD.vmId, [...applyRule(templateVmIds, stack), ...held(stack, 'vmId')]),
  (stack) => collisions(HELD.name, held(stack, 'name')),
  (stack) =>
    controlPlaneCount('pools', controlPlanePools(stack).flatMap(([name, pool]) => members(stack, pool, name)).length),
  controlPlaneSpread,
  (stack) =>
    under(
      'cluster',
      clusterProblems(stack.cluster, {
        nodeSubnet: () => stack.network.subnet,
        nodeCount: () => fromEachPool(stack, (pool, name) => members(stack, pool, name)).length,
        addresses: () => [stack.network.gateway, ...held(stack, 'address').map(({ value }) => `${value}`)],
        hasS3Secret: () => stack.s3SecretAccessKey ?? false,
      }),
    ),
];

export const namePrefix = ({ cluster }: Stack, pool: string): string => `${cluster.name}-${pool}`;

const members = (stack: Stack, pool: Pool, name: string): Member[] => membersOf(pool, () => namePrefix(stack, name));

/** A pool with a bad field is left out, and hides nothing about the others. */
function fromEachPool<T>(stack: Stack, collect: (pool: Pool, name: string) => Iterable<T>): T[] {
  return Object.keys(stack.pools).flatMap((name) =>
    applyRule(({ pools }) => collect(pools[name] as Pool, name), stack),
  );
}

function problemsOfPool(stack: Stack, pool: Pool, name: string): Problem[] {
  return poolProblems(pool, {
    prefix: () => namePrefix(stack, name),
    network: () => stack.network,
    hosts: () => stack.proxmox.hosts,
    templateDiskGiB: () => (stack.template.existing ? undefined : stack.template.disk),
  });
}

function held(stack: Stack, what: Held): Holding[] {
  return fromEachPool(stack, (pool, name) => holdings(members(stack, pool, name), what, `pools.${name}.`));
}

function reservedAddresses(stack: Stack): Holding[] {
  return [
    ...applyRule(({ network }) => [{ value: network.gateway, holder: 'the gateway', path: 'network.gateway' }], stack),
    ...applyRule(({ cluster }) => [{ value: cluster.vip, holder: 'the VIP', path: 'cluster.vip' }], stack),
  ];
}

function templateVmIds({ template, proxmox }: Stack): Holding[] {
  const { existing, vmId } = template;
  if (existing) return [{ value: Number(existing), holder: 'the template', path: 'template.existing' }];
  return templateHosts(proxmox).map((host, i) => ({
    value: vmId + i,
    holder: `the template on ${host}`,
    path: 'template.vmId',
  }));
}

const controlPlanePools = ({ pools }: Stack): [string, Pool][] =>
  Object.entries(pools).filter(([, { role }]) => role === 'control-plane');

function* controlPlaneSpread(stack: Stack): Iterable<Problem> {
  const { hosts } = stack.proxmox;
  const pools = controlPlanePools(stack);
  const placed = pools.flatMap(([name, pool]) =>
    place(
      members(stack, pool, name).map(({ pinnedHost }) => pinnedHost),
      pool.hosts ?? hosts,
    ),
  );
  const crowded = crowding(placed, hosts.length);
  if (!crowded) return;
  const fault = `${crowded.members} of ${placed.length} control planes would share ${crowded.host}, so its loss would stop the cluster`;
  const path = pools.length === 1 ? `pools.${pools[0]?.[0]}` : 'pools';
  yield { path, message: `${fault}; let hosts and members spread them over ${hosts.join(', ')}` };
}
