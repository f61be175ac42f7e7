import type { NodeFirewallArgs } from '../components/machines/firewall';
import { uncoveredNodeProblems } from '../components/machines/firewall/rules';
import { membersOf } from '../components/machines/vm-pool/members';
import { addressToNumber, numberToAddress } from '../lib/net';
import { type Problem, under } from '../lib/schema/problems';
import { API_PORTS } from './distribution';
import type { Stack } from './schema';
import { sameKey } from './typed';

export type FirewallStage = Omit<NodeFirewallArgs<never>, 'nodes'>;

const LEAST_ROOM = 32;

/** Each pool's room to grow, which doubles when it is full, and the members that have an address of their own. */
function roomForPools({ pools, network }: Stack): string[] {
  const [gateway, end] = [network.gateway, network.subnet.addressAt(network.subnet.size - 2)].map(addressToNumber) as [
    number,
    number,
  ];
  return Object.values(pools).flatMap(({ firstAddress, count, members }) => {
    const first = addressToNumber(firstAddress);
    const last = Math.min(first + Math.max(LEAST_ROOM, 2 ** Math.ceil(Math.log2(count))) - 1, end);
    // A gateway may stand for everybody behind it.
    const parts = [
      [first, Math.min(last, gateway - 1)],
      [Math.max(first, gateway + 1), last],
    ] as const;
    const room = parts.filter(([from, to]) => from <= to).map((part) => part.map(numberToAddress).join('-'));
    return [...room, ...Object.values(members).flatMap(({ address }) => address ?? [])];
  });
}

export function firewallRule({ firewall, pools }: Stack): Problem[] {
  if (!firewall || firewall.nodeRanges.length === 0) return [];
  const nodes = Object.entries(pools).flatMap(([name, pool]) => membersOf(pool, () => name));
  return under('firewall', uncoveredNodeProblems(firewall.nodeRanges, nodes));
}

/** The section as it was typed, with what follows from the others. */
export function firewallStage(typed: unknown, stack: Stack): FirewallStage | undefined {
  if (!stack.firewall) return undefined;
  const { podSubnet, vip, distribution } = stack.cluster;
  const hasRanges = stack.firewall.nodeRanges.length > 0;
  const given = Object.entries(typed as object).filter(([key]) => hasRanges || !sameKey(key, 'nodeRanges'));
  return {
    ...(Object.fromEntries(given) as FirewallStage),
    ...(!hasRanges && { nodeRanges: roomForPools(stack) }),
    clusterRanges: [podSubnet.toString(), vip],
    apiPort: API_PORTS[distribution],
  };
}
