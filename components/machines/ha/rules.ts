import * as semver from 'semver';
import { type ProxmoxSettings, settingsOfHost } from '../../../lib/proxmox/settings';
import type { Role } from '../../../lib/schema/kubernetes';
import type { ProxmoxInventory } from '../connection/inventory';

/** The properties of a VM that decide whether HA can manage it. */
export interface Candidate {
  readonly pool: string;
  readonly role: Role;
  readonly hasDevices: boolean;
  /** True if its pool names one bridge for all hosts. */
  readonly hasPoolBridge: boolean;
  /** Its bridge on a host that has none of its own. */
  readonly bridge: string;
}

export interface StoredVm {
  readonly pool: string;
  readonly datastores: readonly string[];
}

const unique = (items: readonly string[]): string[] => [...new Set(items)];

/** Lists the reasons why HA can't work that the settings alone show. */
export function* haObstacles(vms: readonly Candidate[], proxmox: ProxmoxSettings): Iterable<string> {
  const { hosts } = proxmox;
  const controlPlanes = vms.filter(({ role }) => role === 'control-plane').length;
  if (hosts.length < 2) yield 'HA needs a second host to restart a VM on; add hosts, or turn HA off';
  else if (controlPlanes > hosts.length) {
    yield `${controlPlanes} control planes can't be kept apart on ${hosts.length} hosts; add hosts, or use fewer control planes`;
  }
  for (const pool of unique(vms.filter(({ hasDevices }) => hasDevices).map((vm) => vm.pool))) {
    yield `the pool "${pool}" has PCI devices, so HA could not move its VMs; leave the pool out of HA`;
  }
  for (const { pool, bridge, hasPoolBridge } of new Map(vms.map((vm) => [vm.pool, vm])).values()) {
    const bridges = unique(hosts.map((host) => settingsOfHost(proxmox, host).bridge ?? bridge));
    if (hasPoolBridge || bridges.length === 1) continue;
    yield `the pool "${pool}" uses ${bridges.join(' or ')} depending on the host, and HA moves a VM without changing its bridge; give the pool a network.bridge that every host has, such as a VNet`;
  }
}

/** Lists the reasons why HA can't work that only the live Proxmox cluster shows. */
export function* liveHaObstacles(
  vms: readonly StoredVm[],
  hosts: readonly string[],
  inventory: ProxmoxInventory,
): Iterable<string> {
  if (semver.lt(semver.coerce(inventory.version) ?? '0.0.0', '9.0.0')) {
    yield `Proxmox VE ${inventory.version} has no HA rules to keep VMs apart; upgrade it to 9, or turn HA off`;
  }
  for (const datastore of unique(vms.flatMap(({ datastores }) => datastores))) {
    const host = hosts.find((name) => !inventory.isDown(name) && !inventory.isShared(name, datastore));
    if (!host) continue;
    const pools = unique(vms.filter(({ datastores }) => datastores.includes(datastore)).map(({ pool }) => pool));
    yield `"${datastore}" is not shared storage on ${host}, so HA would restart a VM without its disks; use a shared datastore for ${pools.join(' and ')}`;
  }
}
