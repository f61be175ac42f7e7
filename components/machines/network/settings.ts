import { z } from 'zod';
import { edit } from '../../../lib/schema/edit-cost';
import { address, dnsName, integer, matching, subnet } from '../../../lib/schema/fields';

export const bridge = matching(/^[a-z][\w.-]{0,14}$/i, 'the name of a bridge or VNet, such as vmbr0');

export const vlan = integer(1, 4094).optional();

export const mtu = integer(576, 65520).optional();

export const networkSchema = z.object({
  /** The subnet that holds the addresses of all nodes. With `cni: routed`, it can never change. */
  subnet: edit('rebuild', subnet),
  /** The default gateway of the nodes. It must be inside `subnet`. */
  gateway: edit('rebuild', address),
  /** The Proxmox bridge or VNet that the VMs connect to. */
  bridge: edit('rebuild', bridge.default('vmbr0')),
  /** The DNS servers that the nodes use. @default the gateway */
  dns: edit('restart', z.array(address).default([])),
  /** The DNS search domain of the nodes. @default the Proxmox host's domain */
  searchDomain: edit('restart', dnsName.optional()),
  /** The VLAN tag of each VM's first interface. */
  vlan: edit('rebuild', vlan),
  /** The MTU of each VM's first interface. @default chosen by Proxmox */
  mtu: edit('rebuild', mtu),
});

export type Network = z.output<typeof networkSchema>;
