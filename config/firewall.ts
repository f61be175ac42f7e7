import { isIP } from 'node:net';
import type { z } from 'zod';
import type { firewallSchema } from '../components/machines/firewall/settings';
import { networkOf } from '../components/machines/section';
import { addressToNumber, numberToAddress } from '../lib/net';
import type { Problem } from '../lib/schema/problems';
import type { Stack } from './schema';

type FirewallInput = z.input<typeof firewallSchema>;

export interface FirewallStage extends FirewallInput {
  readonly clusterRanges: string[];
  readonly apiPort: number;
}

/** Adds what follows from the other sections to the `firewall` section. */
export function firewallStage(section: FirewallInput, stack: Stack, apiPort: number): FirewallStage {
  const { cluster, network } = stack;
  const ipv6Pods = network.ipv6 && 'ipv6' in cluster ? cluster.ipv6.podSubnet : undefined;
  const balancer = loadBalancerHost(stack);
  return {
    ...section,
    ...(isIP(balancer) > 0 && { api: [...(section.api ?? []), balancer] }),
    nodeRanges: section.nodeRanges?.length ? section.nodeRanges : defaultNodeRanges(stack),
    clusterRanges: [cluster.podSubnet, ipv6Pods, cluster.vip].flatMap((range) => range?.toString() ?? []),
    apiPort,
  };
}

/** The name or address of the site's own load balancer. It is empty if the cluster has a VIP. */
const loadBalancerHost = ({ cluster }: Stack): string => (cluster.vip ? '' : (cluster.endpoint?.host ?? ''));

/** The rules can't follow a name, and no node could join through a load balancer that they keep out. */
export function* loadBalancerAdmitted(stack: Stack): Iterable<Problem> {
  if (!stack.firewall || stack.firewall.api.length > 0) return;
  const balancer = loadBalancerHost(stack);
  if (balancer && !isIP(balancer)) {
    const cause = `is missing, so the control planes could drop the connections of the load balancer ${balancer}`;
    yield { path: 'firewall.api', message: `${cause}; list the addresses from which it connects to them` };
  }
}

const MIN_RANGE_SIZE = 32;

/**
 * Gives each pool a range with room to grow, so that scaling rarely changes the firewall. The range doubles when it is
 * full. Members with an address of their own are listed one by one.
 */
function defaultNodeRanges({ pools, network }: Stack): string[] {
  return Object.values(pools).flatMap((pool) => {
    const { firstAddress, count, members } = pool;
    const { subnet, gateway: gatewayAddress } = networkOf(network, pool);
    const gateway = addressToNumber(gatewayAddress);
    const lastHost = addressToNumber(subnet.addressAt(subnet.size - 2));
    const first = addressToNumber(firstAddress);
    const last = Math.min(first + Math.max(MIN_RANGE_SIZE, 2 ** Math.ceil(Math.log2(count))) - 1, lastHost);
    // The gateway is left out, since with NAT its address stands for everybody behind it.
    const parts = [
      [first, Math.min(last, gateway - 1)],
      [Math.max(first, gateway + 1), last],
    ] as const;
    const ranges = parts.filter(([from, to]) => from <= to).map((part) => part.map(numberToAddress).join('-'));
    return [...ranges, ...Object.values(members).flatMap(({ address }) => address ?? [])];
  });
}
