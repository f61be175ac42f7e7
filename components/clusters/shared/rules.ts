import type { Subnet } from '../../../lib/net';
import type { Problem } from '../../../lib/schema/problems';
import type { Rule } from '../../../lib/schema/read';
import type { CommonSettings } from './settings';

/**
 * The values that a cluster's rules need from other sections. They are functions, because any of them may be invalid.
 */
export interface ClusterRuleContext {
  nodeSubnet(this: void): Subnet | undefined;
  nodeCount(this: void): number;
  /** Returns the addresses of all nodes and of the gateway. */
  addresses(this: void): readonly string[];
}

export function* controlPlaneCount(path: string, count: number, allowed: readonly number[]): Iterable<Problem> {
  if (allowed.includes(count)) return;
  const why = count % 2 === 0 ? ', and an even number survives no more failures than one fewer' : '';
  const cause = count === 0 ? 'there is no control plane' : `there are ${count} control planes${why}`;
  const choices = `${allowed.slice(0, -1).join(', ')} or ${allowed.at(-1)}`;
  yield { path, message: `${cause}; give the role control-plane to ${choices} nodes` };
}

export function* managedFlagProblems<Server extends string>(
  settings: NoInfer<Record<Server, { readonly extraArgs: object }>>,
  managed: Record<Server, readonly string[]>,
): Iterable<Problem> {
  for (const server of Object.keys(managed) as Server[]) {
    const given = Object.keys(settings[server].extraArgs);
    for (const flag of managed[server].filter((name) => given.includes(name))) {
      yield { path: `${server}.extraArgs.${flag}`, message: "is set from the cluster's other settings; remove it" };
    }
  }
}

export const widerSubnet = (addresses: number): string => `use a /${32 - Math.ceil(Math.log2(addresses))} or wider`;

export const addressRules = (context: ClusterRuleContext): Rule<CommonSettings>[] => [
  ({ podSubnet, serviceSubnet }) => overlap('serviceSubnet', serviceSubnet, 'podSubnet', podSubnet),
  ({ podSubnet }) => overlap('podSubnet', podSubnet, "the nodes' subnet", context.nodeSubnet()),
  ({ serviceSubnet }) => overlap('serviceSubnet', serviceSubnet, "the nodes' subnet", context.nodeSubnet()),
  (cluster) => vip(cluster, context),
];

function* overlap(path: string, subnet: Subnet, otherName: string, other?: Subnet): Iterable<Problem> {
  if (other?.overlaps(subnet)) {
    yield {
      path,
      message: `${subnet.toString()} overlaps ${otherName} ${other.toString()}; choose a range that doesn't`,
    };
  }
}

function* vip({ vip: address }: CommonSettings, context: ClusterRuleContext): Iterable<Problem> {
  const subnet = context.nodeSubnet();
  if (subnet && !subnet.hasHost(address)) {
    yield { path: 'vip', message: `${address} is not a host address of ${subnet.toString()}; choose a free one in it` };
  }
}
