import * as semver from 'semver';
import { Unreachable } from '../../../lib/http';
import type { ListedVm, ProxmoxApi } from '../../../lib/proxmox/api';
import { awaitUnlocked, type FoundVm, hidesOwner, withConfig } from '../../../lib/proxmox/ownership';
import type { ProxmoxSettings } from '../../../lib/proxmox/settings';
import { messageOf } from '../../../lib/retry';
import type { Problem } from '../../../lib/schema/problems';
import { SavedVms, type Ownership } from './state';

const BLOCK_STORAGE = ['lvm', 'lvmthin', 'zfspool', 'zfs', 'rbd', 'iscsi', 'iscsidirect'];

export interface InspectedVm extends FoundVm {
  readonly ownership: Ownership;
}

export interface Datastore {
  readonly storage: string;
  readonly type: string;
  readonly content: string;
  readonly shared?: number;
  readonly active?: number;
  /** In bytes. */
  readonly avail?: number;
  readonly total?: number;
}

export interface Host {
  readonly node: string;
  readonly status: string;
  /** Proxmox shows this and the memory only with Sys.Audit. */
  readonly maxcpu?: number;
  /** In bytes, as is `mem`. */
  readonly maxmem?: number;
  readonly mem?: number;
}

interface InventoryHost extends Host {
  readonly isDown: boolean;
  /** Undefined for a host that is down, or that the stack doesn't use. */
  readonly datastores?: readonly Datastore[];
}

export interface InventoryOptions {
  /** The stack's `proxmox.hosts`. */
  readonly hosts: readonly string[];
  readonly readSaved: () => Promise<SavedVms>;
  /** If it is given, the inventory calls it and waits for each of the stack's VMs that a task is still making. */
  readonly onWait?: (vm: ListedVm) => void;
}

/** What Proxmox holds as the program starts. */
export class ProxmoxInventory {
  readonly #inspections = new Map<number, Promise<InspectedVm | undefined>>();
  #seesAllVms?: Promise<boolean>;
  #mappings?: Promise<{ id: string; map: string[] }[]>;

  private constructor(
    private readonly api: ProxmoxApi,
    readonly saved: SavedVms,
    readonly version: string,
    private readonly hosts: ReadonlyMap<string, InventoryHost>,
    readonly vms: ReadonlyMap<number, ListedVm>,
  ) {}

  static async read(api: ProxmoxApi, options: InventoryOptions): Promise<ProxmoxInventory> {
    const { version } = await api.get<{ version: string }>('/version');
    const [listedHosts, listed] = await Promise.all([api.get<Host[]>('/nodes'), api.listVms()]);
    const saved = listed.length > 0 ? await options.readSaved() : new SavedVms([]);
    const own = listed.filter(({ vmid }) => saved.claims(vmid));
    // A host that hangs takes 30 s to say so, and is no concern of a stack that doesn't use it.
    const used = new Set([...options.hosts, ...own.map(({ node }) => node)]);
    const surveyed = await Promise.all(listedHosts.map((host) => readHost(api, host, used.has(host.node))));
    const hosts = new Map(surveyed.map((host) => [host.node, host]));
    const hasAnswered = ({ node }: ListedVm): boolean => hosts.get(node)?.datastores !== undefined;

    const unfinished = options.onWait ? own.filter((vm) => hidesOwner(vm.lock) && hasAnswered(vm)) : [];
    for (const vm of unfinished) {
      options.onWait?.(vm);
      await awaitUnlocked(api, vm.vmid);
    }
    const settled = unfinished.length > 0 ? await api.listVms() : listed;
    const vms = await Promise.all(settled.map(async (vm) => (hasAnswered(vm) ? withName(api, vm) : vm)));
    return new ProxmoxInventory(api, saved, version, hosts, new Map(vms.map((vm) => [vm.vmid, vm])));
  }

  isDown(host: string): boolean {
    return this.hosts.get(host)?.isDown ?? true;
  }

  host(name: string): Host | undefined {
    return this.hosts.get(name);
  }

  /** Undefined if the VMID is free, or its host is down. */
  inspect(vmId: number): Promise<InspectedVm | undefined> {
    const inspection = this.#inspections.get(vmId) ?? this.readVm(this.vms.get(vmId));
    this.#inspections.set(vmId, inspection);
    return inspection;
  }

  private async readVm(listed?: ListedVm): Promise<InspectedVm | undefined> {
    if (!listed || this.isDown(listed.node)) return undefined;
    const vm = await withConfig(this.api, listed).catch(ignoreUnreachable);
    return vm && { ...vm, ownership: this.saved.ownershipOf(vm) };
  }

  /** Whether a VM that the token may not see has this VMID, as one outside its resource pool does. */
  async isHidden(vmId: number): Promise<boolean> {
    if (this.vms.has(vmId)) return false;
    this.#seesAllVms ??= this.api
      .get<Record<string, object>>('/access/permissions?path=%2Fvms')
      .then((held) => 'VM.Audit' in (held['/vms'] ?? {}));
    if (await this.#seesAllVms) return false;
    return this.api.get(`/cluster/nextid?vmid=${vmId}`).then(
      () => false,
      (error: unknown) => {
        if (!messageOf(error).includes('already exists')) throw error;
        return true;
      },
    );
  }

  /** A host for each device of a PCI mapping. Undefined if there is none that the token may see. */
  async hostsOfMapping(mapping: string): Promise<string[] | undefined> {
    const mappings = await (this.#mappings ??= this.api.get('/cluster/mapping/pci'));
    return mappings.find(({ id }) => id === mapping)?.map.flatMap((entry) => /\bnode=([^,]+)/.exec(entry)?.[1] ?? []);
  }

  *problemsWith({ hosts, datastore, sharedDatastore }: ProxmoxSettings): Iterable<Problem> {
    if (semver.lt(semver.coerce(this.version) ?? '0.0.0', '8.4.0')) {
      yield { path: 'endpoint', message: `runs Proxmox VE ${this.version}; upgrade it to 8.4 or later` };
    }
    for (const host of hosts.filter((name) => !this.hosts.has(name))) {
      yield { path: 'hosts', message: `Proxmox has no host "${host}"; it has ${[...this.hosts.keys()].join(', ')}` };
    }
    yield* this.datastoreProblems('datastore', hosts, datastore, 'images');
    if (sharedDatastore && hosts.some((host) => !this.isDown(host) && !this.isShared(host, datastore))) {
      yield { path: 'sharedDatastore', message: `"${datastore}" is not shared; remove this key` };
    }
  }

  datastore(host: string, id: string): Datastore | undefined {
    return this.hosts.get(host)?.datastores?.find(({ storage }) => storage === id);
  }

  isShared(host: string, datastore: string): boolean {
    return Boolean(this.datastore(host, datastore)?.shared);
  }

  /** The first reason why the hosts can't keep `content` on the datastore. */
  datastoreProblems(path: string, hosts: readonly string[], datastore: string, content: string): Problem[] {
    for (const host of hosts.filter((name) => !this.isDown(name))) {
      const all = this.hosts.get(host)?.datastores ?? [];
      const found = all.find(({ storage }) => storage === datastore);
      if (!found) {
        const seen = all.map(({ storage }) => storage).join(', ') || 'none';
        const message = `${host} shows no storage "${datastore}"; use one of its own (${seen}), or give the token Datastore.Audit`;
        return [{ path, message }];
      }
      if (!found.content.split(',').includes(content)) {
        const remedy =
          content === 'import' && BLOCK_STORAGE.includes(found.type)
            ? `"pvesm set" can't add it to ${found.type}, so use one that holds files, such as local`
            : `on a host, run: pvesm set ${datastore} --content ${found.content},${content}`;
        return [{ path, message: `"${datastore}" doesn't take ${content} content; ${remedy}` }];
      }
    }
    return [];
  }
}

function ignoreUnreachable(error: unknown): undefined {
  if (!(error instanceof Unreachable)) throw error;
}

async function readHost(api: ProxmoxApi, host: Host, isUsed: boolean): Promise<InventoryHost> {
  // A host that is `unknown` has only stopped reporting, and may well answer.
  if (!isUsed || host.status === 'offline') return { ...host, isDown: host.status !== 'online' };
  const datastores = await api.get<Datastore[]>(`/nodes/${host.node}/storage`).catch(ignoreUnreachable);
  return { ...host, isDown: !datastores, datastores };
}

/** The listing has `name` and `template` from the host's last report, which is missing or stale for a new VM. */
async function withName(api: ProxmoxApi, vm: ListedVm): Promise<ListedVm> {
  if (vm.type !== 'qemu' || (vm.name !== undefined && vm.name !== `VM ${vm.vmid}`)) return vm;
  // Anybody's VM may be deleted meanwhile. The stack's own are read again, and then an error counts.
  const found = await withConfig(api, vm).catch(() => undefined);
  return found ? { ...vm, name: found.config.name ?? vm.name, template: Number(found.config.template ?? 0) } : vm;
}
