import { MAX_VM_ID, repeatedHosts } from '../../../lib/proxmox/settings';
import { DNS_LABEL } from '../../../lib/schema/fields';
import { collisions, type Allocation, type Problem } from '../../../lib/schema/problems';
import { applyRule, type Rule } from '../../../lib/schema/read';
import { ipv6AddressOf } from '../network';
import { onePerAddress } from '../network/held-addresses';
import { isIpv6Host } from '../network/rules';
import type { Network } from '../network/settings';
import { nodeSettingsProblems } from '../node-settings/rules';
import { deviceLimits, interfaceProblems } from './devices';
import { keyOfName, type Member, membersOf, numberIn } from './members';
import type { Pool } from './settings';

/**
 * The settings outside a pool that its rules read. They are functions, so an invalid one skips only the rules that call
 * it.
 */
export interface PoolContext {
  prefix(this: void): string;
  /** Returns the pool's own network, with its overrides applied. */
  network(this: void): Network;
  hosts(this: void): readonly string[];
  templateDiskGiB(this: void): number | undefined;
}

const MAX_DATA_DISKS = 30;
// kubeadm requires 2 cores and 1700 MiB as the guest sees it, which is after the kernel has taken its share.
const MINIMUM = { 'control-plane': { cores: 2, memoryMiB: 2048 }, worker: { cores: 1, memoryMiB: 1024 } };
const MINIMUM_DISK_GIB = 8;

/** Validates one pool. Collisions of addresses, VMIDs and names can span pools, and are checked separately. */
export function poolProblems(pool: Pool, context: PoolContext): Problem[] {
  return poolRules(context).flatMap((rule) => applyRule(rule, pool));
}

function poolRules(context: PoolContext): Rule<Pool>[] {
  const each = (check: (member: Member, pool: Pool) => Problem | false): Rule<Pool> => {
    return (pool) => {
      const problems = membersOf(pool, context.prefix).flatMap((member) => check(member, pool) || []);
      const paths = new Set<string>();
      return problems.filter(({ path }) => !paths.has(path) && paths.add(path));
    };
  };
  const atLeast = (path: string, value: number, minimum: number, unit: string, why: string): Problem | false =>
    value < minimum && { path, message: `is ${value}${unit}, but ${why} needs ${minimum}${unit}; raise it` };

  return [
    repeatedHosts,
    (pool) => referenceProblems(pool, context),
    (pool) => unknownHosts(pool, context.hosts()),
    dataDisks,
    deviceLimits,
    (pool) => nodeSettingsProblems(pool, () => context.network().ipv6 !== undefined),
    (pool) => interfaceProblems(pool, membersOf(pool, context.prefix), context.network()),
    each((member) => outsideSubnet(member, context.network())),
    each((member) => badIpv6Address(member, context.network)),
    each(badName),
    each(({ vmId }) => vmId > MAX_VM_ID && { path: 'firstVmId', message: `runs past ${MAX_VM_ID}; lower it` }),
    each((member, { role }) => atLeast(member.pathOf('cores'), member.cores, MINIMUM[role].cores, '', `a ${role}`)),
    each((member, { role }) =>
      atLeast(member.pathOf('memory'), member.memoryMiB, MINIMUM[role].memoryMiB, 'MiB', `a ${role}`),
    ),
    each((member) => {
      const minimum = Math.max(context.templateDiskGiB() ?? 0, MINIMUM_DISK_GIB);
      return atLeast(member.pathOf('disk'), member.diskGiB, minimum, 'GiB', 'a clone of the template');
    }),
  ];
}

export type PoolAllocations = 'address' | 'vmId' | 'name' | 'macAddress';
const ALLOCATION_LABELS: Record<PoolAllocations, string> = {
  address: 'address',
  vmId: 'VMID',
  name: 'the name',
  macAddress: 'the MAC address',
};
const POOL_KEYS: Partial<Record<PoolAllocations, string>> = {
  address: 'firstAddress',
  vmId: 'firstVmId',
  name: 'count',
};

export function poolAllocations(members: readonly Member[], kind: PoolAllocations, pathPrefix = ''): Allocation[] {
  return members.flatMap((member) => {
    const value = member[kind];
    const path = pathPrefix + member.pathOf(kind, POOL_KEYS[kind]);
    return value === undefined ? [] : { value, holder: `member ${member.number}`, path };
  });
}

export function ipv6Allocations(members: readonly Member[], network: Network, pathPrefix = ''): Allocation[] {
  return members.flatMap((member) => {
    const value = ipv6AddressOf(network, member);
    const path = pathPrefix + member.pathOf('ipv6Address', member.pathOf('address', 'firstAddress'));
    return value ? { value, holder: `member ${member.number}`, path } : [];
  });
}

/**
 * Finds collisions within one pool, for a VmPool that is used as a library. The stack's config checks all pools
 * together.
 */
export const ownCollisions = (members: readonly Member[], network: Network, held: readonly Allocation[]): Problem[] =>
  allocationCollisions((kind) =>
    kind === 'address'
      ? [...onePerAddress(held), ...poolAllocations(members, kind), ...ipv6Allocations(members, network)]
      : poolAllocations(members, kind),
  );

/** Finds the addresses, VMIDs, names and MAC addresses that have more than one holder. */
export const allocationCollisions = (allocationsOf: (kind: PoolAllocations) => Allocation[]): Problem[] =>
  (['address', 'vmId', 'name', 'macAddress'] as const).flatMap((kind) =>
    collisions(ALLOCATION_LABELS[kind], applyRule(allocationsOf, kind)),
  );

function outsideSubnet(member: Member, { subnet }: Network): Problem | false {
  const message = `member ${member.number} would get ${member.address}, which is not a host address of ${subnet.toString()}; move the pool, or lower count`;
  return !subnet.hasHost(member.address) && { path: member.pathOf('address', 'firstAddress'), message };
}

function badIpv6Address(member: Member, network: () => Network): Problem | false {
  const { ipv6Address } = member;
  if (!ipv6Address) return false;
  const [path, subnet] = [member.pathOf('ipv6Address'), network().ipv6?.subnet];
  if (!subnet) return { path, message: 'needs network.ipv6; add that, or remove this' };
  const message = `${ipv6Address} is not a host address of ${subnet.toString()}; choose one in it`;
  return !isIpv6Host(subnet, ipv6Address) && { path, message };
}

function badName({ name }: Member): Problem | false {
  const message = `a node would be named "${name}", which is over 63 characters; shorten the cluster's or the pool's name`;
  return !DNS_LABEL.test(name) && { path: 'count', message };
}

function* referenceProblems(pool: Pool, context: PoolContext): Iterable<Problem> {
  const entries = [
    ...pool.retired.map((reference, index) => ({ reference, path: `retired[${index}]` })),
    ...Object.keys(pool.members).map((reference) => ({ reference, path: `members.${reference}` })),
  ];
  for (const { reference, path } of entries) {
    const number = numberIn(reference, pool);
    const ownName = keyOfName(reference, pool) !== undefined;
    if (!number || (!ownName && !/^\d+$/.test(reference) && reference.replace(/-\d+$/, '') !== context.prefix())) {
      yield {
        path,
        message: `"${reference}" is no member of this pool; use a number, or a name such as ${context.prefix()}-01`,
      };
    } else if (number > pool.count) {
      yield { path, message: `member ${number} is past count (${pool.count}); remove the entry, or raise count` };
    }
  }
  const numbers = Object.keys(pool.members).map((key) => ({
    value: numberIn(key, pool) ?? key,
    holder: `"${key}"`,
    path: `members.${key}`,
  }));
  yield* collisions('the settings of member', numbers);
}

function* unknownHosts(pool: Pool, listed: readonly string[]): Iterable<Problem> {
  const entries = [
    ...(pool.hosts ?? []).map((host, index) => ({ host, path: `hosts[${index}]` })),
    ...Object.entries(pool.members).map(([key, { host }]) => ({ host, path: `members.${key}.host` })),
  ];
  for (const { host, path } of entries) {
    if (host && !listed.includes(host)) {
      yield {
        path,
        message: `"${host}" is not among proxmox.hosts (${listed.join(', ')}); correct the name, or add the host there`,
      };
    }
  }
}

function* dataDisks({ dataDisks: disks }: Pool): Iterable<Problem> {
  if (disks.length > MAX_DATA_DISKS)
    yield { path: 'dataDisks', message: `lists over ${MAX_DATA_DISKS} disks; use fewer` };
  const mounts = disks.flatMap(({ mount }, i) =>
    mount ? [{ value: mount, holder: `disk ${i}`, path: `dataDisks[${i}].mount` }] : [],
  );
  yield* collisions('the mount point', mounts);
}
