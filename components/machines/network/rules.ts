import { Ipv6Subnet } from '../../../lib/net';
import type { Role } from '../../../lib/schema/kubernetes';
import type { Problem } from '../../../lib/schema/problems';
import { applyRules, type Rule } from '../../../lib/schema/read';
import { hasOwnSubnet, networkOf } from '.';
import type { Network, PoolNetwork } from './settings';

const range = (text: string): Ipv6Subnet => Ipv6Subnet.parse(text) as Ipv6Subnet;
const LINK_LOCAL = range('fe80::/10');
const NOT_FOR_NODES = [LINK_LOCAL, range('ff00::/8'), range('::/64')];
// A node's default IPv6 address ends in the 32 bits of its IPv4 address.
const MAX_IPV6_PREFIX = 96;

export const isIpv6Host = (subnet: Ipv6Subnet, address: string): boolean =>
  subnet.contains(address) && address !== subnet.addressAt(0);

function* gatewayRule({ subnet, gateway }: Network): Iterable<Problem> {
  if (!subnet.hasHost(gateway)) {
    yield { path: 'gateway', message: `${gateway} is not a host address of ${subnet.toString()}; correct one of them` };
  }
}

function* ipv6Rule({ ipv6 }: PoolNetwork): Iterable<Problem> {
  if (!ipv6) return;
  const { subnet } = ipv6;
  if (subnet.prefixLength > MAX_IPV6_PREFIX) {
    const message = `is a /${subnet.prefixLength}, which has no room for a node's IPv4 address; use a /${MAX_IPV6_PREFIX} or wider`;
    yield { path: 'ipv6.subnet', message };
  }
  if (NOT_FOR_NODES.some((other) => other.overlaps(subnet))) {
    yield { path: 'ipv6.subnet', message: 'is link-local, multicast or reserved; use a global or unique local subnet' };
  }
  const { gateway } = ipv6;
  if (!subnet.contains(gateway) && !LINK_LOCAL.contains(gateway)) {
    yield {
      path: 'ipv6.gateway',
      message: `${gateway} is neither in ${subnet.toString()} nor link-local; correct one of them`,
    };
  }
}

// Linux takes IPv6 off an interface with a smaller MTU.
const MIN_IPV6_MTU = 1280;

function* mtuRule({ ipv6, mtu = MIN_IPV6_MTU }: Network): Iterable<Problem> {
  if (ipv6 && mtu < MIN_IPV6_MTU) yield { path: 'mtu', message: `is ${mtu}, but IPv6 needs ${MIN_IPV6_MTU}; raise it` };
}

export const networkProblems = (network: Network): Problem[] => applyRules([gatewayRule, ipv6Rule, mtuRule], network);

/** Checks a pool's `network` against the site's. */
export function poolNetworkProblems(site: () => Network, own: PoolNetwork, role: () => Role): Problem[] {
  const refuse = (isWrong: unknown, path: string, message: () => string): Problem[] =>
    isWrong ? [{ path, message: message() }] : [];
  const isApart = (): boolean => hasOwnSubnet(site(), own);
  const merged = (): Network => networkOf(site(), { network: own });
  const rules: Rule<PoolNetwork>[] = [
    () =>
      refuse(isApart() && role() === 'control-plane', 'subnet', () => {
        return `the control planes must be on network.subnet (${site().subnet.toString()}), since they share the API's address; remove this key`;
      }),
    ({ gateway }) => {
      if (gateway) return gatewayRule(merged());
      return refuse(isApart(), 'gateway', () => 'is missing, and a pool with its own subnet needs it; add it');
    },
    // Another subnet is rarely on the same VLAN, and a wrong guess would leave the nodes unreachable.
    ({ vlan }) =>
      refuse(isApart() && vlan === undefined && site().vlan, 'vlan', () => {
        return `is missing, and network.vlan (${site().vlan}) is for another subnet; set this pool's tag, or none for no tag`;
      }),
    ({ ipv6 }) =>
      refuse(
        ipv6 && !site().ipv6,
        'ipv6',
        () => 'needs network.ipv6, since every node or none has IPv6; add that, or remove this',
      ),
    ({ ipv6 }) =>
      refuse(!ipv6 && site().ipv6 && isApart(), 'ipv6', () => {
        return 'is missing, and in a dual-stack cluster a pool with its own subnet needs it; add it, with subnet and gateway';
      }),
    ({ ipv6 }) => {
      const usual = site().ipv6?.subnet.toString();
      return refuse(ipv6 && usual && !isApart() && ipv6.subnet.toString() !== usual, 'ipv6.subnet', () => {
        return `differs from network.ipv6.subnet, although the pool shares network.subnet; use ${usual}, or give the pool its own subnet too`;
      });
    },
    ipv6Rule,
    ({ mtu }) => (mtu ? mtuRule(merged()) : []),
  ];
  return applyRules(rules, own);
}
