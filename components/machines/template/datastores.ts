import { imageDatastoreOn, type ProxmoxSettings, settingsOfHost } from '../../../lib/proxmox/settings';
import type { Problem } from '../../../lib/schema/problems';
import type { ProxmoxInventory } from '../connection/inventory';
import { templateHosts } from './settings';

/** Says that VMs may be created on these hosts. Without a `datastore`, they use the host's or the site's. */
export interface DatastoreUse {
  readonly hosts: readonly string[];
  readonly datastore?: string;
}

function takesDisks(inventory: ProxmoxInventory, host: string, id: string): boolean {
  const found = inventory.datastore(host, id);
  return found !== undefined && found.enabled !== 0 && found.content.split(',').includes('images');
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

  /** `saved` is the datastore that the host's template has now. */
  on(host: string, inventory?: ProxmoxInventory, saved?: string): string {
    const { datastore, sharedDatastore } = this.proxmox;
    if (sharedDatastore) return datastore;
    const own = settingsOfHost(this.proxmox, host).datastore;
    const named = this.named.get(host) ?? new Set();
    if (own || named.has(undefined)) return own ?? datastore;
    if (saved && (saved === datastore || named.has(saved))) {
      // A template that exists leaves its datastore only for `proxmox.datastore`, once the host is known to have that.
      return inventory && takesDisks(inventory, host, datastore) ? datastore : saved;
    }
    const choices = [datastore, ...[...named].sort()];
    return choices.find((id) => id && inventory && takesDisks(inventory, host, id)) ?? datastore;
  }

  /** Checks that the templates that don't exist yet go on datastores that their hosts can use. */
  disabledProblems(templates: readonly { host: string; vmId: number }[], inventory: ProxmoxInventory): Problem[] {
    const { proxmox } = this;
    return templates
      .filter(({ vmId }) => !inventory.vms.has(vmId))
      .flatMap(({ host }) => {
        const own = settingsOfHost(proxmox, host);
        const pathOf = (key: 'datastore' | 'imageDatastore'): string =>
          `proxmox.${own[key] ? `hostSettings.${host}.` : ''}${key}`;
        return [
          ...inventory.disabledProblems(pathOf('datastore'), host, this.on(host, inventory)),
          ...inventory.disabledProblems(pathOf('imageDatastore'), host, imageDatastoreOn(proxmox, host)),
        ];
      });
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
  const problems = inventory.datastoreProblems(
    `proxmox.${key}`,
    hosts,
    proxmox[key],
    key === 'datastore' ? 'images' : 'import',
  );
  const isUneven = new Set(hosts.map((host) => inventory.lacks(host, proxmox[key]))).size > 1;
  const hint = isUneven ? `. A host that differs can have its own ${key} in proxmox.hostSettings` : '';
  return problems.map(({ path, message }) => ({ path, message: message + hint }));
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
