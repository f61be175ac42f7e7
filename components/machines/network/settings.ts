import { z } from 'zod';
import { address, dnsName, integer, matching, subnet } from '../../../lib/schema/fields';

export const bridge = matching(/^[a-z][\w.-]{0,14}$/i, 'the name of a bridge or VNet, such as vmbr0');

export const vlan = integer(1, 4094).optional();

export const mtu = integer(576, 65520).optional();

export const networkSchema = z.object({
  /** Holds all nodes. With `cni: routed` it never changes. @edit rebuild */
  subnet,
  /** The default route, within `subnet`. @edit rebuild */
  gateway: address,
  /** A bridge or a VNet. @edit rebuild */
  bridge: bridge.default('vmbr0'),
  /** Name servers. @default the gateway @edit restart */
  dns: z.array(address).default([]),
  /** The DNS search domain. @default the host's @edit restart */
  searchDomain: dnsName.optional(),
  /** The VLAN tag. @edit rebuild */
  vlan,
  /** The interface's MTU. @default Proxmox's @edit rebuild */
  mtu,
});

export type Network = z.output<typeof networkSchema>;
