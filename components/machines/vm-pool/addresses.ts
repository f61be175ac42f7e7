import { once } from 'node:events';
import { connect } from 'node:net';
import pLimit from 'p-limit';
import type { VmConfig } from '../../../lib/proxmox/api';
import { messageOf } from '../../../lib/retry';
import type { Problem } from '../../../lib/schema/problems';
import type { SshHop } from '../../../lib/ssh/connection';
import { tunnel } from '../../../lib/ssh/session';
import type { InspectedVm, ProxmoxInventory } from '../connection/inventory';
import type { Network } from '../network/settings';
import type { Member } from './members';
import type { VmPlacement } from './preflight';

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

export function newAddresses(members: readonly Member[], placements: readonly VmPlacement[]): NewAddress[] {
  return members
    .filter((_, i) => placements[i]?.needs !== 'nothing')
    .map((member) => ({ path: member.pathOf('address', 'firstAddress'), address: member.address, port: SSH_PORT }));
}

/**
 * Reports the addresses that are in use. Proxmox knows those of its VMs, even stopped ones; a TCP probe finds other
 * machines.
 */
export async function takenAddresses(
  wanted: readonly NewAddress[],
  network: Pick<Network, 'bridge' | 'vlan'>,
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

async function vmsByAddress(
  inventory: ProxmoxInventory,
  network: Pick<Network, 'bridge' | 'vlan'>,
): Promise<Map<string, InspectedVm>> {
  // Someone may delete any VM meanwhile, so errors are ignored.
  const vms = await Promise.all(
    [...inventory.vms.keys()].map((vmId) => inventory.inspect(vmId).catch(() => undefined)),
  );
  const held = vms.flatMap((vm) =>
    vm && !vm.config.template ? addressesOn(network, vm.config).map((address) => [address, vm] as const) : [],
  );
  // The stack's own VMs are sorted last and so win, or a stopped copy of a node would block that node's rebuild.
  return new Map(held.sort(([, a], [, b]) => Number(a.ownership !== 'foreign') - Number(b.ownership !== 'foreign')));
}

function addressesOn({ bridge, vlan }: Pick<Network, 'bridge' | 'vlan'>, config: VmConfig): string[] {
  return Object.entries(config).flatMap(([key, line]) => {
    const options = key.startsWith('ipconfig') ? config[key.replace('ipconfig', 'net')]?.split(',') : undefined;
    const tag = options?.find((option) => option.startsWith('tag='))?.slice('tag='.length);
    const isSameNetwork = options?.includes(`bridge=${bridge}`) && tag === vlan?.toString();
    return isSameNetwork ? (/\bip=([\d.]+)/.exec(`${line}`)?.[1] ?? []) : [];
  });
}

/** Tells whether a machine has this address. A refused connection counts as an answer. */
async function answers(host: string, port: number, bastion?: SshHop): Promise<boolean> {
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
