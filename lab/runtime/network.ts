import { getServers } from 'node:dns';
import { existsSync, writeFileSync } from 'node:fs';
import { isIPv4 } from 'node:net';
import { BRIDGE, GATEWAY, IPV6_GATEWAY, PROXMOX_ADDRESSES, ROUTED_VLAN } from '../addresses';
import { vlanBridge } from '../guest/links';
import { run } from '../processes';

const ROUTED_BRIDGE = vlanBridge(BRIDGE, ROUTED_VLAN.id);

/**
 * A command in the lab reads the machine's own /etc/resolv.conf. The lab's namespace has those addresses too, so that its
 * DNS server gets the queries.
 */
const machinesNameServers = (): string[] => getServers().filter((address) => isIPv4(address));

export const nameServers = (): string[] => [...new Set([GATEWAY, ROUTED_VLAN.gateway, ...machinesNameServers()])];

/** Makes the current network namespace the site's switch and router. */
export async function createNetwork(): Promise<void> {
  await ip([
    'link set lo up',
    ...[...PROXMOX_ADDRESSES, ...machinesNameServers()].map((address) => `address replace ${address}/32 dev lo`),
    // A bridge without its own MAC address takes that of a port, and changes it as guests come and go.
    `link add ${BRIDGE} address 06:1a:b0:00:30:01 up type bridge mcast_snooping 0`,
    `address add ${GATEWAY}/24 dev ${BRIDGE}`,
    `link add ${ROUTED_BRIDGE} address 06:1a:b0:00:40:01 up type bridge mcast_snooping 0`,
    `address add ${ROUTED_VLAN.gateway}/24 dev ${ROUTED_BRIDGE} noprefixroute`,
    // Nodes on both subnets see the lab's commands come from one address, as they would a workstation.
    `route add ${ROUTED_VLAN.subnet} dev ${ROUTED_BRIDGE} src ${GATEWAY}`,
  ]);
  writeFileSync(`/proc/sys/net/ipv4/conf/${ROUTED_BRIDGE}/arp_announce`, '2');
  // The lab has no route out. With forwarding on, the gateway says so at once; otherwise it would drop the packet
  // silently.
  writeFileSync('/proc/sys/net/ipv4/ip_forward', '1');

  if (!existsSync('/proc/sys/net/ipv6')) return;
  await ip([
    `address add ${IPV6_GATEWAY}/64 dev ${BRIDGE} nodad`,
    `address add ${ROUTED_VLAN.ipv6Gateway}/64 dev ${ROUTED_BRIDGE} nodad`,
  ]);
  writeFileSync('/proc/sys/net/ipv6/conf/all/forwarding', '1');
}

const ip = (commands: string[]): Promise<string> => run(['ip', '-batch', '-'], { input: commands.join('\n') });
