// What the add-ons take from the other sections of a stack, and what they change in them.
import { nodeTaints } from '../components/clusters/section';
import { networkOf } from '../components/machines/section';
import { providedKinds, usesProvidedKinds } from '../components/workloads/addons/section';
import { type EnabledAddons, enabledAddons } from '../components/workloads/addons/settings';
import type { OperatorEntry } from '../components/workloads/operator/section';
import { addressToNumber } from '../lib/net';
import { type AddressRange, rangeText } from '../lib/schema/address-range';
import { taintsOf } from '../lib/schema/kubernetes';
import { isBlank, isMapping, knownKey } from '../lib/schema/normalize';
import type { Distribution } from './distribution';
import { fromEachPool, poolMembers } from './rules/machines';
import type { Stack, StackInput, WorkloadStack } from './schema';

export type AnyStack = WorkloadStack & Partial<Stack>;

export const addonsOf = ({ addons }: AnyStack): EnabledAddons => (addons ? enabledAddons(addons) : {});

export const installsAddons = (stack: AnyStack): boolean => Object.values(addonsOf(stack)).some(Boolean);

export const cniOf = ({ cluster }: AnyStack): string | undefined =>
  cluster && 'cni' in cluster ? cluster.cni : undefined;

export const hasCilium = (stack: AnyStack): boolean => cniOf(stack) === 'cilium';

export const usesMetalLb = (stack: AnyStack): boolean =>
  addonsOf(stack).loadBalancer !== undefined && !hasCilium(stack);

export const ciliumRanges = ({ cluster }: AnyStack): readonly AddressRange[] =>
  cluster && 'cilium' in cluster ? cluster.cilium.loadBalancer : [];

/**
 * An `ingress:` with nothing under it asks for the defaults; if it counted as absent, Traefik would be deleted. And
 * `loadBalancer` is turned off with `false`, as the others are.
 */
function meantValue(key: string, value: unknown): unknown {
  if (knownKey(key, ['loadBalancer'])) return value === false ? [] : value;
  return isBlank(value) || value;
}

export function withBareAddons(sections: Record<string, unknown>): Record<string, unknown> {
  const filled = (section: object): object =>
    Object.fromEntries(Object.entries(section).map(([key, value]) => [key, meantValue(key, value)]));
  return Object.fromEntries(
    Object.entries(sections).map(([key, value]) => [
      key,
      knownKey(key, ['addons']) && isMapping(value) ? filled(value) : value,
    ]),
  );
}

/** metrics-server verifies the kubelets' certificates. The input is not checked yet, so the rules see the result. */
export function withServingCertificates(input: StackInput, { name }: Distribution): StackInput {
  if (!input.addons?.metrics || name !== 'eks-distro' || !isMapping(input.cluster)) return input;
  return { ...input, cluster: { kubeletServingCertificates: true, ...input.cluster } };
}

/** With Cilium, `addons.loadBalancer` is another name for `cluster.cilium.loadBalancer`, so its ranges move there. */
export function withRangesInCilium(input: StackInput, stack: Stack): [StackInput, Stack] {
  const { addresses } = addonsOf(stack).loadBalancer ?? {};
  if (!addresses || !stack.addons || !hasCilium(stack) || !('cilium' in stack.cluster)) return [input, stack];
  const ranges = [...ciliumRanges(stack), ...addresses];
  // While a range is moved from one key to the other, its place in the pool must not depend on the key.
  if (ranges.length > addresses.length) ranges.sort((a, b) => addressToNumber(a.start) - addressToNumber(b.start));
  const given = 'cilium' in input.cluster ? input.cluster.cilium : {};
  return [
    {
      ...input,
      addons: { ...input.addons, loadBalancer: [] },
      cluster: { ...input.cluster, cilium: { ...given, loadBalancer: ranges.map(rangeText) } },
    },
    {
      ...stack,
      addons: { ...stack.addons, loadBalancer: [] },
      cluster: { ...stack.cluster, cilium: { ...stack.cluster.cilium, loadBalancer: ranges } },
    },
  ];
}

export type AddonsArgs = NonNullable<StackInput['addons']> & {
  readonly clusterRanges?: string[];
  readonly hasSpareNode?: boolean;
};

/** Adds what follows from the pools and the cluster to the `addons` section, if that installs anything. */
export function addonsArgs({ addons }: StackInput, stack: AnyStack): AddonsArgs | undefined {
  if (!addons || !installsAddons(stack)) return undefined;
  if (!stack.cluster) return addons;
  const nodes = announcers(stack as Stack);
  const given = addons.loadBalancer;
  return {
    ...addons,
    ...(nodes && given && { loadBalancer: { ...(Array.isArray(given) ? { addresses: given } : given), nodes } }),
    clusterRanges: ciliumRanges(stack).map(rangeText),
    hasSpareNode: hasSpareNode(stack as Stack),
  };
}

const nodesOf = (stack: Stack): { name: string; pool: Stack['pools'][string] }[] =>
  fromEachPool(stack, (pool, poolName) => poolMembers(stack, pool, poolName).map(({ name }) => ({ name, pool })));

/** ARP reaches only one subnet. This returns undefined if MetalLB's default, every worker, is right. */
function announcers(stack: Stack): string[] | undefined {
  const { addresses: [first] = [], nodes: given = [] } = addonsOf(stack).loadBalancer ?? {};
  if (!first || given.length > 0) return undefined;
  const nodes = nodesOf(stack);
  const near = nodes.filter(({ pool }) => networkOf(stack.network, pool).subnet.contains(first.start));
  if (near.length === nodes.length) return undefined;
  const workers = near.filter(({ pool }) => pool.role === 'worker');
  return (workers.length > 0 ? workers : near).map(({ name }) => name);
}

/** Returns the pool of each node on which a pod without tolerations can run. */
export function untaintedNodes(stack: Stack): Stack['pools'][string][] {
  const nodes = nodesOf(stack).map(({ pool }) => pool);
  return nodes.filter((node) =>
    taintsOf(nodeTaints({ nodes }, node)).every(({ effect }) => effect === 'PreferNoSchedule'),
  );
}

function hasSpareNode(stack: Stack): boolean {
  const usable = untaintedNodes(stack);
  const drainedAtOnce = usable.some(({ role }) => role === 'worker') ? stack.cluster.rollout.maxUnavailable : 1;
  return usable.length > drainedAtOnce;
}

export type OperatorAfterAddons = OperatorEntry & { readonly afterAddons: boolean };

/** Tells each operator which kinds the add-ons provide, so that a preview doesn't miss them. */
export function afterAddons(entries: readonly OperatorEntry[], stack: AnyStack): OperatorAfterAddons[] {
  const addons = addonsOf(stack);
  const { groups, clusterScoped } = providedKinds(addons);
  return entries.map((entry) => {
    const { providedGroups, clusterScopedKinds } = entry.settings;
    const parsed = stack.operators[entry.name];
    return {
      ...entry,
      settings: {
        ...entry.settings,
        providedGroups: [...providedGroups, ...groups],
        clusterScopedKinds: [...clusterScopedKinds, ...clusterScoped],
      },
      // With `cni: none`, an operator may be the pod network, which the add-ons wait for.
      afterAddons: cniOf(stack) !== 'none' || (parsed !== undefined && usesProvidedKinds(parsed, addons)),
    };
  });
}
