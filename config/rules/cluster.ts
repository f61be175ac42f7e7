import { nodeLabels, nodeTaints } from '../../components/clusters/shared/node-metadata';
import { bastionKeyRule } from '../../components/machines/ssh-access/settings';
import { imageRule, templateHosts, vmIdRule } from '../../components/machines/template/settings';
import { crowding, type Member, membersOf, place } from '../../components/machines/vm-pool/members';
import {
  gatewayRule,
  ALLOCATION_LABELS,
  type PoolAllocations,
  poolAllocations,
  poolProblems,
} from '../../components/machines/vm-pool/rules';
import type { Pool } from '../../components/machines/vm-pool/settings';
import { issuerRules } from '../../components/workloads/aws/settings';
import { zoneShortage } from '../../components/workloads/rabbitmq/zones';
import { MAX_NODES } from '../../lib/contracts/node';
import { passwordsRule } from '../../lib/mirrors/settings';
import { repeatedHosts } from '../../lib/proxmox/settings';
import { taintsOf } from '../../lib/schema/kubernetes';
import { collisions, type Allocation, type Problem, under } from '../../lib/schema/problems';
import { applyRule, type Rule, sectionRules } from '../../lib/schema/read';
import { countProblems, sectionProblems } from '../distribution';
import { firewallRule } from '../firewall';
import { csiVmIdRule, heldByBuilders, PROXMOX_RULES } from './machines';
import type { Stack } from '../schema';

export const CLUSTER_RULES: readonly Rule<Stack>[] = [
  ({ proxmox }) => under('proxmox', repeatedHosts(proxmox)),
  ({ network }) => under('network', gatewayRule(network)),
  ({ template }) => under('template', imageRule(template)),
  ({ template, proxmox }) => under('template', vmIdRule(template, proxmox)),
  ({ ssh, bastionPrivateKey = false }) => under('ssh', bastionKeyRule(ssh, bastionPrivateKey)),
  ...sectionRules((stack: Stack) => stack.awsIssuer, 'awsIssuer', issuerRules),
  oneIssuer,
  oneCluster,
  eksDistroOnly,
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
  (stack) =>
    collisions(ALLOCATION_LABELS.address, [
      ...reservedAddresses(stack),
      ...held(stack, 'address'),
      ...heldByBuilders(stack, 'address'),
    ]),
  (stack) => {
    const vmIds = [...applyRule(templateVmIds, stack), ...held(stack, 'vmId'), ...heldByBuilders(stack, 'vmId')];
    return [...collisions(ALLOCATION_LABELS.vmId, vmIds), ...applyRule(csiVmIdRule(vmIds), stack)];
  },
  (stack) => collisions(ALLOCATION_LABELS.name, held(stack, 'name')),
  (stack) =>
    countProblems(stack.cluster, controlPlanePools(stack).flatMap(([name, pool]) => members(stack, pool, name)).length),
  ...PROXMOX_RULES,
  controlPlaneSpread,
  brokerSpread,
  firewallRule,
  (stack) =>
    under(
      'cluster',
      sectionProblems(
        stack.cluster,
        {
          nodeSubnet: () => stack.network.subnet,
          nodeCount: () => fromEachPool(stack, (pool, name) => members(stack, pool, name)).length,
          addresses: () => [
            stack.network.gateway,
            ...[...held(stack, 'address'), ...heldByBuilders(stack, 'address')].map(({ value }) => `${value}`),
          ],
        },
        () => stack.s3SecretAccessKey ?? false,
      ),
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

function held(stack: Stack, what: PoolAllocations): Allocation[] {
  return fromEachPool(stack, (pool, name) => poolAllocations(members(stack, pool, name), what, `pools.${name}.`));
}

function reservedAddresses(stack: Stack): Allocation[] {
  return [
    ...applyRule(({ network }) => [{ value: network.gateway, holder: 'the gateway', path: 'network.gateway' }], stack),
    ...applyRule(({ cluster }) => [{ value: cluster.vip, holder: 'the VIP', path: 'cluster.vip' }], stack),
  ];
}

function templateVmIds({ template, proxmox }: Stack): Allocation[] {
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

/** Where a new stack would put the pool's members. */
function hostsOf(stack: Stack, pool: Pool, name: string): string[] {
  const pinned = members(stack, pool, name).map(({ pinnedHost }) => pinnedHost);
  return place(pinned, pool.hosts ?? stack.proxmox.hosts);
}

function* controlPlaneSpread(stack: Stack): Iterable<Problem> {
  const { hosts } = stack.proxmox;
  const pools = controlPlanePools(stack);
  const placed = pools.flatMap(([name, pool]) => hostsOf(stack, pool, name));
  const crowded = crowding(placed, hosts.length);
  if (!crowded) return;
  const fault = `${crowded.members} of ${placed.length} control planes would share ${crowded.host}, so its loss would stop the cluster`;
  const path = pools.length === 1 ? `pools.${pools[0]?.[0]}` : 'pools';
  yield { path, message: `${fault}; let hosts and members spread them over ${hosts.join(', ')}` };
}

function* brokerSpread(stack: Stack): Iterable<Problem> {
  if (!stack.rabbitmq) return;
  const nodes = Object.entries(stack.pools).flatMap(([name, pool]) =>
    hostsOf(stack, pool, name).map((host) => ({ pool, host })),
  );
  const cluster = { nodes: nodes.map(({ pool }) => pool) };
  const described = nodes.map(({ pool, host }) => ({
    metadata: { labels: nodeLabels(pool, host) },
    spec: { taints: taintsOf(nodeTaints(cluster, pool)) },
  }));
  const { replicas, nodeSelector, tolerations } = stack.rabbitmq;
  // Only the live check knows the labels that the kubelet and others set.
  const known = Object.entries(nodeSelector).filter(([key]) =>
    described.some(({ metadata }) => key in metadata.labels),
  );
  const message = zoneShortage(
    { replicas, nodeSelector: Object.fromEntries(known), tolerations: taintsOf(tolerations) },
    described,
  );
  if (message) yield { path: 'rabbitmq.replicas', message };
}

function* oneIssuer({ awsIssuer, cluster }: Stack): Iterable<Problem> {
  if (awsIssuer && cluster.serviceAccountIssuer) {
    yield { path: 'cluster.serviceAccountIssuer', message: 'is set by awsIssuer; remove one of them' };
  }
}

function* eksDistroOnly({ cluster, template }: Stack): Iterable<Problem> {
  if ('channel' in cluster && template.customize?.preload) {
    yield { path: 'template.customize.preload', message: 'is only for distribution eks-distro; remove it' };
  }
}

function* oneCluster(stack: Stack): Iterable<Problem> {
  for (const path of ['clusterStack', 'kubeconfig'] as const) {
    if (stack[path]) yield { path, message: 'names another cluster than the one that this stack makes; remove it' };
  }
}
