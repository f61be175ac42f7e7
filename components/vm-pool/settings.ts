import { z } from 'zod';
import { MAX_NODES } from '../node';
import { datastoreId, hostList, hostName, vmId } from '../proxmox/settings';
import {
  address,
  counter,
  dnsLabel,
  dnsName,
  integer,
  lowerCase,
  matching,
  parsed,
  sizeGiB,
  sizeMiB,
  subnet,
} from '../settings/fields';
import { labels, role, taints } from '../settings/kubernetes';
import { publicKey } from '../ssh';

const bridge = matching(/^[a-z][\w.-]{0,14}$/i, 'the name of a bridge or VNet, such as vmbr0');
const vlan = integer(1, 4094).optional();
const mtu = integer(576, 65520).optional();

/** A change of anything but `dns` and `searchDomain` reaches an existing VM only with a rebuild. */
export const networkSchema = z.object({
  subnet,
  gateway: address,
  bridge: bridge.default('vmbr0'),
  /** Default: the gateway. A change restarts the nodes in turn. */
  dns: z.array(address).default([]),
  searchDomain: dnsName.optional(),
  vlan,
  /** Default: Proxmox's. */
  mtu,
});

export type Network = z.output<typeof networkSchema>;

const cores = integer(1, 512);
const mountPoint = parsed(
  (text) => /^((?:\/(?!\.\.?(?:\/|$))[\w.-]+)+)\/*$/.exec(text)?.[1],
  'an absolute path of letters, digits and _ . -',
);

/** A member's number, or its name. */
const memberReference = lowerCase(/^[a-z0-9-]{1,63}$/, "a member's number or name");

const memberSchema = z.object({
  name: dnsLabel.optional(),
  address: address.optional(),
  /** Can't change once the VM exists. */
  vmId: vmId.optional(),
  /** Applies when the VM is made or rebuilt. */
  host: hostName.optional(),
  cores: cores.optional(),
  memory: sizeMiB.optional(),
  disk: sizeGiB.optional(),
  /** Raise to rebuild this member from the current template. What is on its disks is lost. */
  rebuild: counter,
});

const interfaceSchema = z.object({
  bridge,
  vlan,
  mtu,
  /** With `firstAddress`, for static addresses. It gets no gateway. */
  subnet: subnet.optional(),
  /** Member 1's; each further member takes the next. */
  firstAddress: address.optional(),
});

const pciDeviceSchema = z.object({
  /** A PCI resource mapping that exists. A VM takes any free device of it on its host. */
  mapping: matching(/^[a-z][\w-]{1,127}$/i, "a PCI resource mapping's name"),
  /** The type of mediated device, for a GPU that several VMs share. */
  mdev: matching(/^[\w-]+$/, 'a type such as nvidia-63').optional(),
});

export const poolSchema = z.object({
  role: role.default('worker'),
  /** The highest member number. Lowering it drains and deletes the members above. */
  count: integer(0, MAX_NODES),
  /** A change of cores, cpuType or memory restarts the nodes in turn. */
  cores: cores.default(2),
  /** The default lets a VM migrate between unlike hosts. */
  cpuType: matching(/^[\w.+-]+$/, 'a CPU type such as host or x86-64-v3').default('x86-64-v2-AES'),
  memory: sizeMiB.prefault('4GiB'),
  /** Grows in place, and never shrinks. */
  disk: sizeGiB.prefault('40GiB'),
  /** On scsi1, scsi2, …. One with `mount` is formatted as ext4 if it is blank. Can be added and grown in place. */
  dataDisks: z
    .array(z.object({ size: sizeGiB, mount: mountPoint.optional(), datastore: datastoreId.optional() }))
    .default([]),
  /** `q35` passes devices through as PCI Express. Takes a rebuild. Default: the template's. */
  machine: z.enum(['q35']).optional(),
  /** A change restarts the nodes in turn. */
  pciDevices: z.array(pciDeviceSchema).default([]),
  /** On net1, net2, …. Adding one at the end restarts the nodes in turn; any other change takes a rebuild. */
  interfaces: z.array(interfaceSchema).default([]),
  /** Member 1's; each further member takes the next. */
  firstAddress: address,
  firstVmId: vmId,
  /** Default: all of Proxmox's `hosts`. */
  hosts: hostList.optional(),
  /** Default: Proxmox's `datastore`. */
  datastore: datastoreId.optional(),
  tags: z.array(lowerCase(/^[a-z0-9_][a-z0-9_+.-]*$/, 'letters, digits and _ + . -')).default([]),
  /** A Proxmox resource pool that exists. */
  resourcePool: matching(/^[\w.-]+(\/[\w.-]+){0,2}$/, "a resource pool's ID").optional(),
  startOnBoot: z.boolean().default(true),
  /** Further keys that may log in to this pool's nodes. */
  authorizedKeys: z.array(publicKey).default([]),
  labels,
  taints,
  /** Members that are gone for good. The others keep their numbers, and none takes their place. */
  retired: z.array(memberReference).default([]),
  /** One member's own settings. */
  members: z.record(memberReference, memberSchema).default({}),
  /** Raise to rebuild every member from the current template, in turn. What is on their disks is lost. */
  rebuild: counter,
});

export type Pool = z.output<typeof poolSchema>;
export type Interface = z.output<typeof interfaceSchema>;
export type MemberOverride = z.output<typeof memberSchema>;
