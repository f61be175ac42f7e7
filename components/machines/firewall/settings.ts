import { z } from 'zod';
import { parsed } from '../../../lib/schema/fields';
import { parseAddressRange } from './ranges';

export const range = parsed((text) => {
  const addresses = parseAddressRange(text);
  // JSON has no place for a bigint, and programs print their parsed settings.
  return addresses && Object.defineProperty(addresses, 'toJSON', { value: () => text });
}, 'an address, FIRST-LAST, or a network such as 192.168.10.0/24 or 2001:db8::/64');
const ranges = z.array(range);
const someRanges = ranges.min(1, 'is empty; list an address or a range');

export interface Port {
  readonly protocol: string;
  readonly first: number;
  readonly last: number;
}

const port = parsed((text): Port | undefined => {
  const [, from, to = from, protocol = 'tcp'] =
    /^(\d+)(?:\s*-\s*(\d+))?(?:\s*\/\s*(tcp|udp))?$/.exec(text.toLowerCase()) ?? [];
  const [first, last] = [Number(from), Number(to)];
  return first >= 1 && first <= last && last <= 65535 ? { protocol, first, last } : undefined;
}, 'a port such as 443, 53/udp or 8000-8100');

/** All of these apply to every node at once, and restart nothing. */
export const firewallSchema = z.object({
  /**
   * The addresses that may reach SSH, the Kubernetes API and etcd. Include the machine that runs Pulumi, or its
   * bastion.
   */
  ssh: someRanges,
  /**
   * Extra addresses that may reach the Kubernetes API. With [a load balancer of your
   * own](firewall.md#behind-your-own-load-balancer), list the addresses from which it connects.
   */
  api: ranges.default([]),
  /**
   * The addresses that may reach the ports 30000 to 32767, by TCP and UDP. With Cilium, [these ports are open to
   * everyone](firewall.md#with-cilium).
   */
  nodePorts: ranges.default([]),
  /** Extra ports to open, such as those of an ingress controller or a node exporter. */
  open: z
    .array(
      z.object({
        /** The ports to open, each written like `443`, `53/udp` or `8000-8100`. */
        ports: z.array(port).min(1, 'is empty; list a port'),
        /** The addresses that may reach these ports. */
        from: someRanges,
      }),
    )
    .default([]),
  /**
   * The address ranges of the nodes, including nodes that you will add later. These addresses may reach every port.
   * The nodes' [IPv6 addresses](firewall.md#ipv6) follow from them.
   * @default in a stack file, ranges that leave each pool room to grow
   */
  nodeRanges: ranges.default([]),
});

export type FirewallSettings = z.output<typeof firewallSchema>;
