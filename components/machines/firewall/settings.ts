import { z } from 'zod';
import { parseRange } from '../../../lib/net';
import { parsed } from '../../../lib/schema/fields';

const range = parsed(parseRange, 'an IPv4 address, FIRST-LAST, or a network such as 192.168.10.0/24');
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
  /** Who may use SSH, the API and etcd's port. Wherever Pulumi runs, or its bastion, must be among them. */
  ssh: someRanges,
  /** Who else may use the API. */
  api: ranges.default([]),
  /** Who may use the ports 30000 to 32767, by TCP and UDP. With Cilium, [everyone may](firewall.md#with-cilium). */
  nodePorts: ranges.default([]),
  /** Further ports, such as an ingress controller's or a node exporter's. */
  open: z
    .array(
      z.object({
        /** Each as `443`, `53/udp` or `8000-8100`. */
        ports: z.array(port).min(1, 'is empty; list a port'),
        /** Who may use them. */
        from: someRanges,
      }),
    )
    .default([]),
  /**
   * Where the nodes are, and will be. These addresses may use every port.
   * @default room for each pool, in a stack file
   */
  nodeRanges: ranges.default([]),
});

export type FirewallSettings = z.output<typeof firewallSchema>;
