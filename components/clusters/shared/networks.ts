import type { ClusterNode } from '../../../lib/contracts/node';
import type { Ipv6Subnet, Subnet } from '../../../lib/net';
import type { CommonSettings } from './settings';

interface Networks extends Pick<CommonSettings, 'vip' | 'endpoint'> {
  readonly nodeSubnet?: Subnet;
  readonly nodes: readonly Pick<ClusterNode, 'subnet' | 'ipv6Address' | 'ipv6Subnet'>[];
  /** Only EKS Distro has these ranges. */
  readonly ipv6?: Ipv6Ranges;
}

export interface Ipv6Ranges {
  readonly podSubnet: Ipv6Subnet;
  readonly serviceSubnet: Ipv6Subnet;
}

/** Returns the IPv6 ranges of pods and Services, or undefined if the cluster is not dual stack. */
export const ipv6RangesOf = ({ nodes, ipv6 }: Pick<Networks, 'nodes' | 'ipv6'>): Ipv6Ranges | undefined =>
  nodes[0]?.ipv6Address ? ipv6 : undefined;

/** Returns the nodes' IPv4 subnets other than the control planes'. */
export const furtherSubnets = ({ nodes, nodeSubnet }: Pick<Networks, 'nodes' | 'nodeSubnet'>): string[] =>
  [...new Set(nodes.flatMap(({ subnet }) => subnet ?? []))].filter((subnet) => subnet !== nodeSubnet?.toString());

/**
 * Returns the proxy's exceptions for a load balancer, further subnets and IPv6. The caller adds those that every
 * cluster has.
 */
export function internalRanges(settings: Networks): string[] {
  const ipv6 = ipv6RangesOf(settings);
  return [
    ...(!settings.vip && settings.endpoint ? [settings.endpoint.host] : []),
    ...furtherSubnets(settings),
    ...new Set(settings.nodes.flatMap(({ ipv6Subnet }) => ipv6Subnet ?? [])),
    ...(ipv6 ? [ipv6.podSubnet.toString(), ipv6.serviceSubnet.toString()] : []),
  ];
}
