import { isDeepStrictEqual } from 'node:util';
import type { VmLegacyArgs } from '@muhlba91/pulumi-proxmoxve';
import * as pulumi from '@pulumi/pulumi';
import { digest } from '../../../lib/digest';
import {
  commonHardware,
  disk,
  needsScsiCloudInit,
  ROOT_DISK,
  SCSI_CLOUD_INIT_SLOT,
} from '../../../lib/proxmox/hardware';
import { ipv6AddressOf, networkOf } from '../network';
import type { Network } from '../network/settings';
import type { SourceHardware } from '../template';
import { hostPcis, linksOf } from './devices';
import type { Member } from './members';
import type { BuiltIn } from './reservation';
import type { DiskSpec } from '../../../lib/contracts/steps';
import type { Pool } from './settings';

/** A member's settings, before those of its host are applied. */
export interface VmSpec {
  readonly member: Member;
  readonly pool: Pool;
  readonly network: Network;
  /** True if the pool names its bridge, so that no host's bridge overrides it. */
  readonly hasPoolBridge?: boolean;
  readonly datastore: string;
  readonly user: string;
}

export function specsOf(
  pool: Pool,
  members: readonly Member[],
  site: Pick<VmSpec, 'network' | 'datastore' | 'user'>,
): VmSpec[] {
  const shared = {
    pool,
    network: networkOf(site.network, pool),
    hasPoolBridge: pool.network?.bridge !== undefined,
    user: site.user,
  };
  return members.map((member) => ({ ...shared, member, datastore: member.datastore ?? site.datastore }));
}

export function disksOf({ member, pool, datastore }: VmSpec): DiskSpec[] {
  const data = pool.dataDisks.map(({ size, mount, datastore: own }, i) => ({
    slot: `scsi${i + 1}`,
    datastore: own ?? datastore,
    sizeGiB: size,
    mount,
  }));
  return [{ slot: ROOT_DISK, datastore, sizeGiB: member.diskGiB }, ...data];
}

const addressOf = ({ member, network }: VmSpec): string => `${member.address}/${network.subnet.prefixLength}`;

function ipv6Of({ member, network }: VmSpec): { address: string; gateway: string } | undefined {
  const { ipv6 } = network;
  return ipv6 && { address: `${ipv6AddressOf(network, member)}/${ipv6.subnet.prefixLength}`, gateway: ipv6.gateway };
}

export function builtInOf(spec: VmSpec): BuiltIn {
  const { gateway, bridge, vlan = 'none', mtu = 'default' } = spec.network;
  const { member, pool, user } = spec;
  const ipv6 = ipv6Of(spec);
  // A key that is not set stays out, since a digest of the result decides whether the VM is replaced.
  const optional = {
    ...(pool.machine && { machine: pool.machine }),
    ...(member.macAddress && { macAddress: member.macAddress }),
    ...(ipv6 && { ipv6Address: ipv6.address, ipv6Gateway: ipv6.gateway }),
  };
  return {
    name: member.name,
    role: pool.role,
    address: addressOf(spec),
    gateway,
    bridge,
    vlan,
    mtu,
    user,
    ...optional,
  };
}

/** Returns the slot for a new clone's cloud-init drive, or undefined to keep the template's slot. */
export function cloudInitSlot(spec: VmSpec, template?: SourceHardware): string | undefined {
  const isNeeded = template?.needsScsiCloudInit || needsScsiCloudInit({ machine: spec.pool.machine });
  const isFree = disksOf(spec).every(({ slot }) => slot !== SCSI_CLOUD_INIT_SLOT);
  return isNeeded && isFree ? SCSI_CLOUD_INIT_SLOT : undefined;
}

/** The arguments that are known only once Proxmox has been read. */
interface LiveArgs {
  readonly datastore: pulumi.Input<string>;
  readonly bridge: pulumi.Input<string>;
  readonly cloudInitDatastore: pulumi.Input<string>;
  readonly cloudInitSlot: Promise<string | undefined>;
}

export function vmArgs(
  spec: VmSpec,
  keys: pulumi.Input<string>[],
  live: Partial<LiveArgs> = {},
): Omit<VmLegacyArgs, 'nodeName'> {
  const { member, pool, network, user } = spec;
  const { datastore = spec.datastore, bridge = network.bridge, cloudInitDatastore = datastore } = live;
  const links = linksOf(pool, member);
  // Drop trailing links without an address. The provider doesn't read them back, and would always show a diff.
  const addressed = links.filter((_, i) => links.slice(i).some(({ address }) => address));
  return {
    ...commonHardware(),
    machine: pool.machine,
    hostpcis: hostPcis(pool, member),
    name: member.name,
    vmId: member.vmId,
    poolId: pool.resourcePool,
    tags: [...new Set(['proxmox-eksd', ...pool.tags])].sort(),
    onBoot: pool.startOnBoot,
    started: true,
    stopOnDestroy: true,
    // Otherwise one edit would power off a whole pool at once. The cluster restarts its nodes in turn instead.
    rebootAfterUpdate: false,
    cpu: { cores: member.cores, type: pool.cpuType },
    memory: { dedicated: member.memoryMiB },
    // Data disks are added through the API, because the provider can't recover once a disk that it lists is missing.
    disks: [disk(ROOT_DISK, datastore, member.diskGiB)],
    networkDevices: [
      { bridge, vlanId: network.vlan, mtu: network.mtu, macAddress: member.macAddress },
      ...links.map((link) => ({ bridge: link.bridge, vlanId: link.vlan, mtu: link.mtu })),
    ],
    initialization: {
      datastoreId: cloudInitDatastore,
      interface: live.cloudInitSlot,
      // A package upgrade at first boot is slow, and cloud-init would repeat it at the restart after any edit.
      upgrade: false,
      userAccount: { username: user, keys },
      dns: { servers: network.dns.length > 0 ? network.dns : [network.gateway], domain: network.searchDomain },
      ipConfigs: [
        { ipv4: { address: addressOf(spec), gateway: network.gateway }, ipv6: ipv6Of(spec) },
        ...addressed.map(({ address }) => (address ? { ipv4: { address } } : {})),
      ],
    },
  };
}

/** These arguments apply only to a new clone. An existing VM ignores changes to them. */
export const CLONE_ONLY_ARGS = ['clone', 'nodeName', 'disks', 'bios', 'machine', 'efiDisk'];

/**
 * Proxmox appends the empty CD drive to the boot order of about every second clone, so a changed order is ignored,
 * unless a transform has set its own.
 */
export const ignoredBootOrder = ({ bootOrders }: VmLegacyArgs): string[] =>
  isDeepStrictEqual(bootOrders, commonHardware().bootOrders) ? ['bootOrders'] : [];

/** The provider would wait for the agent to report the VM's addresses, which nothing here uses. */
export const GUEST_AGENT = { enabled: true, waitForIp: { disabled: true } };

// A change to one of these arguments applies only after a restart. The list includes those that a transform may set.
const RESTART_ARGS = [
  ...['cpu', 'memory', 'numas', 'agent', 'acpi', 'hostpcis', 'usbs', 'vga', 'serialDevices', 'rngs', 'virtiofs'],
  ...['scsiHardware', 'bootOrders', 'operatingSystem', 'kvmArguments', 'watchdog', 'smbios', 'audioDevice'],
] as (keyof VmLegacyArgs)[];

export function restartRevision(args: VmLegacyArgs, links?: readonly string[]): pulumi.Output<string> {
  const settings = Object.fromEntries(RESTART_ARGS.map((key) => [key, args[key]]));
  // Take only `dns`, because the whole block is unknown in a preview whenever a new SSH key is.
  const { dns } = args.initialization as { dns?: unknown };
  return pulumi.output({ ...settings, dns, links }).apply(digest);
}
