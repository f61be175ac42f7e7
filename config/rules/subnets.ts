// A node must have one route to each address, so the subnets of a stack are the same or apart.
import { hasOwnSubnet } from '../../components/machines/section';
import type { Pool } from '../../components/machines/vm-pool/settings';
import type { Ipv6Subnet, Subnet } from '../../lib/net';
import type { Problem } from '../../lib/schema/problems';
import { applyRule } from '../../lib/schema/read';
import type { Stack } from '../schema';

interface Named<S> {
  readonly subnet: S;
  readonly path: string;
}

interface Overlapping<S> {
  overlaps(other: S): boolean;
  toString(): string;
}

const named = <S>(subnet: S | undefined, path: string): Named<S>[] => (subnet ? [{ subnet, path }] : []);

/** A pool with a bad field is left out, so that it hides nothing about the others. */
const ofPools = <S>({ pools }: Stack, read: (pool: Pool, path: string) => Named<S>[]): Named<S>[] =>
  Object.keys(pools).flatMap((name) => applyRule(() => read(pools[name] as Pool, `pools.${name}`), pools));

/** Pools may share a subnet, so each one is listed once. */
function distinct<S extends Overlapping<S>>(list: readonly Named<S>[]): Named<S>[] {
  const seen = new Set<string>();
  return list.filter(({ subnet }) => !seen.has(subnet.toString()) && seen.add(subnet.toString()));
}

function overlap<S extends Overlapping<S>>({ subnet, path }: Named<S>, others: readonly Named<S>[]): Problem[] {
  const other = others.find((one) => one.subnet.overlaps(subnet));
  const remedy = 'choose another range for one of them';
  return other ? [{ path, message: `overlaps ${other.path} (${other.subnet.toString()}); ${remedy}` }] : [];
}

export function ipv4SubnetProblems(stack: Stack): Problem[] {
  const site = applyRule(({ network }) => named(network.subnet, 'network.subnet'), stack);
  const ranges = (['podSubnet', 'serviceSubnet'] as const).flatMap((key) =>
    applyRule(({ cluster }) => named(cluster[key], `cluster.${key}`), stack),
  );
  const own = distinct(
    ofPools<Subnet>(stack, ({ network }, path) =>
      hasOwnSubnet(stack.network, network) ? named(network?.subnet, `${path}.network.subnet`) : [],
    ),
  );
  const ofInterfaces = Object.keys(stack.pools).flatMap((name) =>
    applyRule(({ pools, network }) => {
      const pool = pools[name] as Pool;
      // The pool's own rules compare its interfaces with its own subnet.
      const first = (pool.network?.subnet ?? network.subnet).toString();
      const others = [...ranges, ...[...site, ...own].filter(({ subnet }) => subnet.toString() !== first)];
      const subnets = pool.interfaces.flatMap(({ subnet }, i) =>
        named(subnet, `pools.${name}.interfaces[${i}].subnet`),
      );
      return subnets.flatMap((one) => overlap(one, others));
    }, stack),
  );
  return [...own.flatMap((one, i) => overlap(one, [...site, ...ranges, ...own.slice(0, i)])), ...ofInterfaces];
}

/** The cluster's own rules compare these subnets with the ranges of pods and Services. */
export function ipv6SubnetProblems(stack: Stack): Problem[] {
  const site = named(stack.network.ipv6?.subnet, 'network.ipv6.subnet');
  if (site.length === 0) return [];
  const own = ofPools<Ipv6Subnet>(stack, ({ network }, path) =>
    named(network?.ipv6?.subnet, `${path}.network.ipv6.subnet`),
  );
  const all = distinct([...site, ...own]);
  return all.flatMap((one, i) => overlap(one, all.slice(0, i)));
}
