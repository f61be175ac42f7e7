import { RunError } from '@pulumi/pulumi';
import type { z } from 'zod';
import { DISTRIBUTION_TRAITS } from '../../../../lib/contracts/distribution';
import { componentType } from '../../../../lib/contracts/names';
import { Ipv6Subnet, Subnet } from '../../../../lib/net';
import type { Lifecycle } from '../../../../lib/pulumi/lifecycle';
import { savedStack } from '../../../../lib/pulumi/outputs';
import { keysWithCost } from '../../../../lib/schema/edit-cost';
import { hostAndPort, internalEndpoint } from '../api-address';
import { isControlPlane, type NodeClusterSettings } from '../args';
import { ipv6RangesOf } from '../networks';
import { type DistributionName, routerIdOf } from '../settings';

interface ListedNode {
  readonly role: string;
  readonly address: string;
  readonly name: string;
  readonly generation: string;
}

export interface InvariantsInputs {
  readonly fixed: Readonly<Record<string, string | number>>;
  readonly minor: number;
  /** The release's number within its minor version. MicroK8s has none. */
  readonly releaseNumber?: number;
  /** The cluster's nodes, by their IDs. */
  readonly nodes: Readonly<Record<string, ListedNode>>;
  readonly restore?: string;
}

/** Returns the value at a path such as `a.b`, in the form in which it is saved and printed. */
function fixedValue(settings: object, path: string): string {
  const value =
    path.split('.').reduce<unknown>((parent, key) => parent && Reflect.get(parent, key), settings) ?? 'none';
  const hasOwnText = typeof value === 'string' || value instanceof Subnet || value instanceof Ipv6Subnet;
  return hasOwnText ? value.toString() : JSON.stringify(value);
}

/** `fixed` holds every key that `schema` declares with `edit('never', …)`, and the distribution's `own` values. */
export function commonInvariants(
  schema: z.ZodObject,
  settings: NodeClusterSettings,
  apiPort: number,
  own: InvariantsInputs['fixed'] = {},
): Pick<InvariantsInputs, 'fixed' | 'nodes'> {
  const paths = keysWithCost('never', schema).filter((path) => !path.startsWith('ipv6.') || ipv6RangesOf(settings));
  const { routerId, ...declared } = Object.fromEntries(paths.map((path) => [path, fixedValue(settings, path)]));
  // Every kubelet has a load balancer's address in its kubeconfig. A name for a VIP is only for clients.
  const api: InvariantsInputs['fixed'] = settings.vip
    ? { routerId: routerIdOf(settings) as number }
    : { endpoint: hostAndPort(internalEndpoint(settings, apiPort)) };
  const nodes = settings.nodes.map(({ id, role, address, name: nodeName, generation = '' }): [string, ListedNode] => [
    id,
    { role, address, name: nodeName, generation },
  ]);
  return { fixed: { ...declared, ...api, ...own }, nodes: Object.fromEntries(nodes) };
}

/**
 * Refuses a switch between EKS Distro and MicroK8s. `clusterInvariants` can't do that: the other distribution is
 * another component, so its step would be new and have no saved values to compare with.
 */
export async function refuseDistributionChange(
  { name, nodes }: NodeClusterSettings,
  wanted: DistributionName,
): Promise<void> {
  const addresses = new Set(nodes.map(({ address }) => address));
  for (const { urn, outputs: saved } of (await savedStack()).all<object, InvariantsInputs>('Charter')) {
    const isThisCluster =
      saved.fixed.name === name || Object.values(saved.nodes).some(({ address }) => addresses.has(address));
    const [found] =
      Object.entries(DISTRIBUTION_TRAITS).find(([, one]) => urn.includes(`${componentType(one.component)}$`)) ?? [];
    if (isThisCluster && found && found !== wanted) throw new RunError(cannotChange('distribution', found, wanted));
  }
}

const cannotChange = (key: string, from: string | number, to?: string | number): string =>
  `${key} can't change from ${from} to ${to} in a running cluster; set it back, or make a new stack`;

export function* invariantViolations(olds: InvariantsInputs, news: InvariantsInputs): Iterable<string> {
  for (const [key, value] of Object.entries(olds.fixed)) {
    if (key in news.fixed && news.fixed[key] !== value) {
      yield cannotChange(key, value, news.fixed[key]);
    }
  }
  const families = ({ fixed }: InvariantsInputs): string => ('ipv6.podSubnet' in fixed ? 'dual stack' : 'IPv4 only');
  if (families(olds) !== families(news)) yield cannotChange('the network', families(olds), families(news));

  const oldIdAt = new Map(Object.entries(olds.nodes).map(([id, { address }]) => [address, id]));
  const isLone = Object.values(olds.nodes).filter(isControlPlane).length === 1;
  const isAnotherRelease = olds.releaseNumber !== undefined && olds.releaseNumber !== news.releaseNumber;
  for (const [id, node] of Object.entries(news.nodes)) {
    const before = olds.nodes[id];
    const isRebuilt = before !== undefined && before.generation !== node.generation;
    const holder = oldIdAt.get(node.address);
    if (holder !== undefined && holder !== id) {
      yield `${node.name} would take ${node.address} from ${holder}, which is removed only later in the run; if you renamed a pool, rename it back, since a new name means new machines; otherwise remove ${holder} in a run of its own first`;
    }
    if (before && !isRebuilt && (['role', 'address', 'name'] as const).some((key) => before[key] !== node[key])) {
      yield `${before.name} can't change its name, address or role in place; rebuild it, or remove it and add another`;
    }
    if (isRebuilt && isControlPlane(before) && isLone) {
      yield `rebuilding ${node.name}, the only control plane, would lose all of the cluster's data; grow to three control planes first`;
    } else if (isRebuilt && news.restore) {
      yield `${node.name} can't be rebuilt while restore is set; finish the restore, then remove that setting`;
    }
    if ((!before || isRebuilt) && olds.minor !== news.minor) {
      yield `${node.name} would join with a kubelet newer than the control plane; upgrade in a run of its own`;
    } else if ((!before || isRebuilt) && isControlPlane(node) && isAnotherRelease) {
      yield `${node.name} would join on the new release, and skip its part of the upgrade; upgrade in a run of its own`;
    }
  }
}

/** Saves the settings that a running cluster can't change, and refuses in the preview an edit that would break it. */
export const clusterInvariants: Lifecycle<InvariantsInputs> = {
  kind: 'Charter',
  check(news, olds) {
    if (olds) return [...invariantViolations(olds, news)];
    return news.restore
      ? ['this stack has no cluster to restore yet; set restore in the stack that made the snapshot, or remove it']
      : [];
  },
};
