import type { z } from 'zod';
import type { firewallSchema } from '../components/machines/firewall/settings';
import { addressToNumber, numberToAddress } from '../lib/net';
import type { Stack } from './schema';

type FirewallInput = z.input<typeof firewallSchema>;

export interface FirewallStage extends FirewallInput {
  readonly clusterRanges: string[];
  readonly apiPort: number;
}

/** Adds what follows from the other sections to the `firewall` section. */
export function firewallStage(section: FirewallInput, stack: Stack, apiPort: number): FirewallStage {
  const { podSubnet, vip } = stack.cluster;
  return {
    ...section,
    nodeRanges: section.nodeRanges?.length ? section.nodeRanges : defaultNodeRanges(stack),
    clusterRanges: [podSubnet.toString(), vip],
    apiPort,
  };
}

const MIN_RANGE_SIZE = 32;

/**
 * Gives each pool a range with room to grow, so that scaling rarely changes the firewall. The range doubles when it is
 * full. Members with an address of their own are listed one by one.
 */
function defaultNodeRanges({ pools, network }: Stack): string[] {
  const gateway = addressToNumber(network.gateway);
  const lastHost = addressToNumber(network.subnet.addressAt(network.subnet.size - 2));
  return Object.values(pools).flatMap(({ firstAddress, count, members }) => {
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
