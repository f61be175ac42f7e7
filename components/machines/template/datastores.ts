import { imageDatastoreOn, type ProxmoxSettings, settingsOfHost } from '../../../lib/proxmox/settings';
import type { Problem } from '../../../lib/schema/problems';
import type { ProxmoxInventory } from '../connection/inventory';
import { templateHosts } from './settings';

/** Says that VMs may be created on these hosts. Without a `datastore`, they use the host's or the site's. */
export interface DatastoreUse {
  readonly hosts: readonly string[];
  readonly datastore?: string;
}

/**
 * Chooses the datastore of each host's templates. A host needs `proxmox.datastore` only if a VM would use it. If it
 * has none and its pools all name their own, its templates go on one of theirs.
 */
export class TemplateDatastores {
  /** The datastores that pools and members name, by host. Undefined stands for a VM that names none. */
  private readonly named = new Map<string, Set<string | undefined>>();

  constructor(private readonly proxmox: ProxmoxSettings) {}

  add(uses: readonly DatastoreUse[]): void {
    for (const { hosts, datastore } of uses) {
      for (const host of hosts)
        this.named.set(host, (this.named.get(host) ?? new Set<string | undefined>()).add(datastore));
    }
  }

  /** `saved` is the datastore that the host's template has now. It stays there as long as it may. */
  on(host: string, inventory?: ProxmoxInventory, saved?: string): string {
    const { datastore, sharedDatastore } = this.proxmox;
    if (sharedDatastore) return datastore;
    const own = settingsOfHost(this.proxmox, host).datastore;
    const named = this.named.get(host) ?? new Set();
    if (own || named.has(undefined)) return own ?? datastore;
    const isUnread = !inventory || inventory.isDown(host);
    const takesDisks = (id = ''): boolean =>
      isUnread || inventory.datastoreProblems('', [host], id, 'images').length === 0;
    const others = [...named].sort();
    const choices =
      isUnread && named.has(saved) ? [saved] : [datastore, ...(named.has(saved) ? [saved] : []), ...others];
    return choices.find(takesDisks) ?? datastore;
  }

  /** Checks `proxmox.datastore` on the hosts that need it. The connection checks a shared one, and the hosts' own. */
  problems(inventory: ProxmoxInventory, buildsTemplates: boolean): Problem[] {
    const { proxmox } = this;
    const isNeeded = (host: string): boolean =>
      !settingsOfHost(proxmox, host).datastore &&
      (buildsTemplates
        ? this.on(host, inventory) === proxmox.datastore
        : Boolean(this.named.get(host)?.has(undefined)));
    const hosts = proxmox.sharedDatastore ? [] : proxmox.hosts.filter(isNeeded);
    return siteProblems('datastore', hosts, proxmox, inventory);
  }
}

export function imageDatastoreProblems(proxmox: ProxmoxSettings, inventory: ProxmoxInventory): Problem[] {
  const hosts = templateHosts(proxmox);
  const hasOwn = (host: string): boolean => settingsOfHost(proxmox, host).imageDatastore !== undefined;
  return [
    ...siteProblems(
      'imageDatastore',
      hosts.filter((host) => !hasOwn(host)),
      proxmox,
      inventory,
    ),
    ...hosts.filter(hasOwn).flatMap((host) => {
      const path = `proxmox.hostSettings.${host}.imageDatastore`;
      return inventory.datastoreProblems(path, [host], imageDatastoreOn(proxmox, host), 'import');
    }),
  ];
}

function siteProblems(
  key: 'datastore' | 'imageDatastore',
  hosts: readonly string[],
  proxmox: ProxmoxSettings,
  inventory: ProxmoxInventory,
): Problem[] {
  const hint =
    hosts.some((host) => inventory.datastore(host, proxmox[key])) &&
    hosts.some((host) => !inventory.isDown(host) && !inventory.datastore(host, proxmox[key]))
      ? `. A host that differs can have its own ${key} in proxmox.hostSettings`
      : '';
  return inventory
    .datastoreProblems(`proxmox.${key}`, hosts, proxmox[key], key === 'datastore' ? 'images' : 'import')
    .map(({ path, message }) => ({ path, message: message + hint }));
}

interface Place {
  readonly host: string;
  readonly datastore: string;
}

/**
 * Returns the datastore on which a clone starts, or undefined if there is none that works. If it is not the target's,
 * the provider moves the root disk afterwards.
 *
 * Proxmox clones to another host only from shared storage onto shared storage. From local storage, the provider clones
 * beside the template and migrates the VM, and names one datastore in both calls.
 */
export function cloneDatastoreOf(origin: Place, target: Place, inventory: ProxmoxInventory): string | undefined {
  const hosts = [origin.host, target.host];
  if (origin.host === target.host || hosts.some((host) => inventory.isDown(host))) return target.datastore;
  const isFromShared = hosts.some((host) => inventory.isShared(host, origin.datastore));
  const works = (id: string): boolean =>
    hosts.every((host) => !inventory.lacks(host, id)) && (!isFromShared || inventory.isShared(target.host, id));
  return [target.datastore, origin.datastore].find(works);
}
