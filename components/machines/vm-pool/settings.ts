import { z } from 'zod';
import { MAX_NODES } from '../../../lib/contracts/node';
import { datastoreId, hostList, hostName, resourcePoolId, vmId } from '../../../lib/proxmox/settings';
import {
  address,
  counter,
  dnsLabel,
  integer,
  lowerCase,
  matching,
  parsed,
  sizeGiB,
  sizeMiB,
  subnet,
} from '../../../lib/schema/fields';
import { labels, role, taints } from '../../../lib/schema/kubernetes';
import { bridge, mtu, vlan } from '../network/settings';
import { publicKey } from '../ssh-access/settings';

const cores = integer(1, 512);
const mountPoint = parsed(
  (text) => /^((?:\/(?!\.\.?(?:\/|$))[\w.-]+)+)\/*$/.exec(text)?.[1],
  'an absolute path of letters, digits and _ . -',
);

/** A member's number, or its name. */
const memberReference = lowerCase(/^[a-z0-9-]{1,63}$/, "a member's number or name");

const memberSchema = z.object({
  /** The name of its VM and its node. @default `CLUSTER-POOL-0N` @edit rebuild */
  name: dnsLabel.optional(),
  /** Its own address. @default from `firstAddress` @edit rebuild */
  address: address.optional(),
  /** Its own VMID. @default from `firstVmId` @edit never */
  vmId: vmId.optional(),
  /** The host on which it is made. @default the host with the fewest @edit new */
  host: hostName.optional(),
  /** Its own number of cores. @default the pool's @edit restart */
  cores: cores.optional(),
  /** Its own memory. @default the pool's @edit restart */
  memory: sizeMiB.optional(),
  /** Its own root disk. Shrinking takes a rebuild. @default the pool's @edit live */
  disk: sizeGiB.optional(),
  /** Raise to rebuild this member from the current template, which wipes its disks. @edit action */
  rebuild: counter,
});

const interfaceSchema = z.object({
  /** A bridge or a VNet, on which the token needs `SDN.Use`. @edit rebuild */
  bridge,
  /** The VLAN tag. @edit rebuild */
  vlan,
  /** The interface's MTU. @default Proxmox's @edit rebuild */
  mtu,
  /** With `firstAddress`, for static addresses. It gets no gateway. @edit rebuild */
  subnet: subnet.optional(),
  /** Member 1's address on it. Each further member takes the next. @edit rebuild */
  firstAddress: address.optional(),
});

const pciDeviceSchema = z.object({
  /** A PCI resource mapping that exists. A VM takes any free device of it on its host. */
  mapping: matching(/^[a-z][\w-]{1,127}$/i, "a PCI resource mapping's name"),
  /** The type of mediated device, for a GPU that several VMs share. */
  mdev: matching(/^[\w-]+$/, 'a type such as nvidia-63').optional(),
});

export const poolSchema = z.object({
  /** What its nodes are in Kubernetes. @edit rebuild */
  role: role.default('worker'),
  /** The highest member number. Lowering it drains and deletes the members above. @edit action */
  count: integer(0, MAX_NODES),
  /** Each VM's. A control plane needs 2. @edit restart */
  cores: cores.default(2),
  /** The default lets a VM migrate between unlike hosts; `host` is faster. @edit restart */
  cpuType: matching(/^[\w.+-]+$/, 'a CPU type such as host or x86-64-v3').default('x86-64-v2-AES'),
  /** Each VM's. A control plane needs 2GiB, and a worker 1GiB. @edit restart */
  memory: sizeMiB.prefault('4GiB'),
  /** The root disk: at least 8GiB, and the template's size. Shrinking takes a rebuild. @edit live */
  disk: sizeGiB.prefault('40GiB'),
  /** Up to 30 further disks, on `scsi1`, `scsi2`, …. Removing one takes a rebuild. @edit live */
  dataDisks: z
    .array(
      z.object({
        /** It grows in place. Shrinking takes a rebuild. */
        size: sizeGiB,
        /** Where to mount it, formatted as ext4 if it is blank. Once it is set, a change takes a rebuild. */
        mount: mountPoint.optional(),
        /** Where this disk goes. @default the pool's @edit rebuild */
        datastore: datastoreId.optional(),
      }),
    )
    .default([]),
  /**
   * `q35` passes devices through as PCI Express. Without it, they are plain PCI devices.
   * @default the template's
   * @edit rebuild
   */
  machine: z.enum(['q35']).optional(),
  /** Up to 16 [devices](hardware.md#pci-devices) for each VM. @edit restart */
  pciDevices: z.array(pciDeviceSchema).default([]),
  /**
   * [Further interfaces](hardware.md#further-interfaces). Only adding one at the end needs no rebuild.
   * @edit restart
   */
  interfaces: z.array(interfaceSchema).default([]),
  /** Member 1's address. Each further member takes the next. @edit rebuild */
  firstAddress: address,
  /** Member 1's VMID. Each further member takes the next. @edit never */
  firstVmId: vmId,
  /** The hosts that its VMs are spread over. @default `proxmox.hosts` @edit new */
  hosts: hostList.optional(),
  /** Where its disks go. @default `proxmox.datastore` @edit rebuild */
  datastore: datastoreId.optional(),
  /** Proxmox's tags, beside `proxmox-eksd`. @edit live */
  tags: z.array(lowerCase(/^[a-z0-9_][a-z0-9_+.-]*$/, 'letters, digits and _ + . -')).default([]),
  /**
   * A Proxmox resource pool that exists. The token needs `Pool.Audit` on it; to move existing VMs, also
   * `Pool.Allocate` on the old and the new pool. Removing the key leaves the VMs in it.
   * @default `proxmox.resourcePool`
   * @edit live
   */
  resourcePool: resourcePoolId.optional(),
  /** Whether a host starts these VMs when it boots. @edit live */
  startOnBoot: z.boolean().default(true),
  /** Further SSH keys that may log in to this pool's nodes. @edit live */
  authorizedKeys: z.array(publicKey).default([]),
  /** Kubernetes' node labels, beside zone, region and role. @edit live */
  labels,
  /** Kubernetes' taints, each as `key=value:Effect`. @edit live */
  taints,
  /**
   * Numbers or names of members that are gone for good. The others keep their numbers, and none takes their place.
   * @edit action
   */
  retired: z.array(memberReference).default([]),
  /** One member's own settings, by its number or name. */
  members: z.record(memberReference, memberSchema).default({}),
  /**
   * Raise to rebuild every member in turn from the current template, which wipes their disks. It can't go down.
   * @edit action
   */
  rebuild: counter,
});

export type Pool = z.output<typeof poolSchema>;
export type Interface = z.output<typeof interfaceSchema>;
export type MemberOverride = z.output<typeof memberSchema>;
