import { once } from 'node:events';
import { connect } from 'node:net';
import pLimit from 'p-limit';
import { parseIpv6Address } from '../../../lib/net';
import type { VmConfig } from '../../../lib/proxmox/api';
import type { ProxmoxSettings } from '../../../lib/proxmox/settings';
import { messageOf } from '../../../lib/retry';
import type { Problem } from '../../../lib/schema/problems';
import type { SshHop } from '../../../lib/ssh/connection';
import { tunnel } from '../../../lib/ssh/session';
import type { InspectedVm, ProxmoxInventory } from '../connection/inventory';
import type { Network, PoolNetwork } from '../network/settings';
import type { PlacedVm } from './host-settings';

const PROBE_MS = 1500;
const SSH_PORT = 22;
// Probing a free address on the local subnet takes one of the 1,024 entries in the kernel's neighbour table.
const limitProbes = pLimit(256);

/** An IP address that this run is about to assign. */
export interface NewAddress {
  readonly path: string;
  readonly address: string;
  /**
   * The port to probe. Pulumi must be able to reach it anyway, so a refusal comes from a machine and not from a
   * firewall.
   */
  readonly port: number;
}

/** A network as Proxmox sees it. Its bridge may have another name on some hosts. */
export interface Segment extends Pick<Network, 'bridge' | 'vlan'> {
  readonly hostSettings?: ProxmoxSettings['hostSettings'];
}

export const segmentOf = (network: Network, { hostSettings }: ProxmoxSettings, own?: PoolNetwork): Segment => ({
  bridge: network.bridge,
  vlan: network.vlan,
  hostSettings: own?.bridge ? undefined : hostSettings,
});

/** A default IPv6 address is left out, as it is free if the IPv4 address that it is made from is. */
export function newAddresses(vms: readonly PlacedVm[]): NewAddress[] {
  return vms
    .filter(({ isKept }) => !isKept)
    .flatMap(({ member }) => [
      { path: member.pathOf('address', 'firstAddress'), address: member.address, port: SSH_PORT },
      ...(member.ipv6Address
        ? [{ path: member.pathOf('ipv6Address'), address: member.ipv6Address, port: SSH_PORT }]
        : []),
    ]);
}

/** Reports the fixed MAC addresses that another VM has. A member that has its address already may keep it. */
export async function takenMacAddresses(vms: readonly PlacedVm[], inventory: ProxmoxInventory): Promise<Problem[]> {
  const members = vms.flatMap(({ member, isKept }) => (member.macAddress && !isKept ? member : []));
  if (members.length === 0) return [];
  const holders = new Map<string | undefined, InspectedVm[]>();
  for (const vm of await allVms(inventory)) {
    for (const [key, line] of Object.entries(vm.config)) {
      const mac = /^net\d+$/.test(key) && /=((?:\w\w:){5}\w\w)/.exec(`${line}`)?.[1]?.toUpperCase();
      if (mac) holders.set(mac, [...(holders.get(mac) ?? []), vm]);
    }
  }
  return members.flatMap((member) => {
    const found = holders.get(member.macAddress) ?? [];
    const [vm] = found;
    if (!vm || found.some(({ vmid }) => vmid === member.vmId)) return [];
    const message = `${member.macAddress} is taken by VM ${vm.vmid} ("${vm.name}") on ${vm.node}; choose another`;
    return { path: member.pathOf('macAddress'), message };
  });
}

/**
 * Reports the addresses that are in use. Proxmox knows those of its VMs, even stopped ones; a TCP probe finds other
 * machines.
 */
export async function takenAddresses(
  wanted: readonly NewAddress[],
  network: Segment,
  inventory: ProxmoxInventory,
  bastion?: SshHop,
): Promise<Problem[]> {
  if (wanted.length === 0) return [];
  const holders = await vmsByAddress(inventory, network);
  const problems = wanted.map(async ({ path, address, port }): Promise<Problem[]> => {
    const vm = holders.get(address);
    if (vm && vm.ownership !== 'foreign') return [];
    if (!vm && !(await limitProbes(() => answers(address, port, bastion)))) return [];
    const holder = vm ? `VM ${vm.vmid} ("${vm.name}") on ${vm.node}` : 'a machine that answers there';
    return [{ path, message: `${address} is taken by ${holder}; choose a free address` }];
  });
  return (await Promise.all(problems)).flat();
}

/** Reads every VM but the templates. Someone may delete any VM meanwhile, so errors are ignored. */
async function allVms(inventory: ProxmoxInventory): Promise<InspectedVm[]> {
  const vms = await Promise.all(
    [...inventory.vms.keys()].map((vmId) => inventory.inspect(vmId).catch(() => undefined)),
  );
  return vms.flatMap((vm) => (vm && !vm.config.template ? vm : []));
}

async function vmsByAddress(inventory: ProxmoxInventory, network: Segment): Promise<Map<string, InspectedVm>> {
  const held = (await allVms(inventory)).flatMap((vm) => {
    const there = { ...network, bridge: network.hostSettings?.[vm.node]?.bridge ?? network.bridge };
    return [...addressesOn(there, vm.config), ...ipv6AddressesOn(there, vm.config)].map(
      (address) => [address, vm] as const,
    );
  });
  // The stack's own VMs are sorted last and so win, or a stopped copy of a node would block that node's rebuild.
  return new Map(held.sort(([, a], [, b]) => Number(a.ownership !== 'foreign') - Number(b.ownership !== 'foreign')));
}

/** Returns the cloud-init settings of a VM's interfaces on this network. */
function ipConfigsOn({ bridge, vlan }: Pick<Network, 'bridge' | 'vlan'>, config: VmConfig): string[] {
  return Object.entries(config).flatMap(([key, line]) => {
    const options = key.startsWith('ipconfig') ? config[key.replace('ipconfig', 'net')]?.split(',') : undefined;
    const tag = options?.find((option) => option.startsWith('tag='))?.slice('tag='.length);
    return options?.includes(`bridge=${bridge}`) && tag === vlan?.toString() ? `${line}` : [];
  });
}

/** Returns a VM's static IPv4 addresses on this network. */
export const addressesOn = (network: Pick<Network, 'bridge' | 'vlan'>, config: VmConfig): string[] =>
  ipConfigsOn(network, config).flatMap((line) => /\bip=([\d.]+)/.exec(line)?.[1] ?? []);

const ipv6AddressesOn = (network: Pick<Network, 'bridge' | 'vlan'>, config: VmConfig): string[] =>
  ipConfigsOn(network, config).flatMap((line) => parseIpv6Address(/\bip6=([^/,]+)/.exec(line)?.[1] ?? '') ?? []);

/** Tells whether a machine has this address. A refused connection counts as an answer. */
export async function answers(host: string, port: number, bastion?: SshHop): Promise<boolean> {
  const socket = bastion ? undefined : connect({ host, port });
  try {
    if (bastion) (await tunnel(bastion, host, port)).destroy();
    if (socket) await once(socket, 'connect', { signal: AbortSignal.timeout(PROBE_MS) });
    return true;
  } catch (error) {
    return (bastion ? /Channel open failure.*refused/i : /ECONNREFUSED/).test(messageOf(error));
  } finally {
    socket?.destroy();
  }
}
