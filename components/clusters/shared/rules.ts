import { type Ipv6Subnet, isAddress, type Subnet } from '../../../lib/net';
import type { Problem } from '../../../lib/schema/problems';
import type { Rule } from '../../../lib/schema/read';
import { apiAddressProblems } from './api-address';
import type { CommonSettings } from './settings';

/**
 * The values that a cluster's rules need from other sections. They are functions, because any of them may be invalid.
 */
export interface ClusterRuleContext {
  /** Returns the control planes' subnet. */
  nodeSubnet(this: void): Subnet | undefined;
  /** Returns the other subnets that have nodes. */
  furtherSubnets(this: void): readonly Subnet[];
  /** Returns the nodes' IPv6 subnets, or undefined if the cluster is not dual stack. */
  ipv6Subnets(this: void): readonly Ipv6Subnet[] | undefined;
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

export const widerSubnet = (addresses: number): string => `use a /${32 - Math.ceil(Math.log2(addresses))} or wider`;

export const addressRules = (context: ClusterRuleContext, apiPort: number): Rule<CommonSettings>[] => [
  ({ podSubnet, serviceSubnet }) => overlap('serviceSubnet', serviceSubnet, 'podSubnet', podSubnet),
  ({ podSubnet }) => overlap('podSubnet', podSubnet, "the nodes' subnet", context.nodeSubnet()),
  ({ serviceSubnet }) => overlap('serviceSubnet', serviceSubnet, "the nodes' subnet", context.nodeSubnet()),
  (cluster) => apiAddressProblems(cluster, apiPort),
  (cluster) => vip(cluster, context),
  loadBalancerAddress,
];

export function* overlap<S extends { overlaps(other: S): boolean; toString(): string }>(
  path: string,
  subnet: S,
  otherName: string,
  other?: S,
): Iterable<Problem> {
  if (other?.overlaps(subnet)) {
    yield {
      path,
      message: `${subnet.toString()} overlaps ${otherName} ${other.toString()}; choose a range that doesn't`,
    };
  }
}

function* vip({ vip: address }: CommonSettings, context: ClusterRuleContext): Iterable<Problem> {
  const subnet = context.nodeSubnet();
  if (address && subnet && !subnet.hasHost(address)) {
    yield { path: 'vip', message: `${address} is not a host address of ${subnet.toString()}; choose a free one in it` };
  }
}

function* loadBalancerAddress(cluster: CommonSettings): Iterable<Problem> {
  if (cluster.vip || !cluster.endpoint) return;
  if (cluster.routerId) yield { path: 'routerId', message: 'is for keepalived, which runs only with vip; remove it' };
  const { host } = cluster.endpoint;
  const range = isAddress(host) && (['podSubnet', 'serviceSubnet'] as const).find((key) => cluster[key].contains(host));
  if (range) yield { path: 'endpoint', message: `${host} is inside ${range}; choose another range for that` };
}
