import * as semver from 'semver';
import { Unreachable } from '../core/http';
import type { Problem } from '../settings/problems';
import type { ListedVm, ProxmoxApi } from './api';
import { type FoundVm, withConfig } from './ownership';
import type { ProxmoxSettings } from './settings';
import { SavedVms, type Standing } from './state';

const BLOCK_STORAGE = ['lvm', 'lvmthin', 'zfspool', 'zfs', 'rbd', 'iscsi', 'iscsidirect'];

export interface InspectedVm extends FoundVm {
  readonly standing: Standing;
}

export interface Datastore {
  readonly storage: string;
  readonly type: string;
  readonly content: string;
  readonly shared?: number;
  readonly active?: number;
  /** In bytes. */
  readonly avail?: number;
}

export interface Host {
  readonly node: string;
  readonly status: string;
  /** In bytes, as is `mem`. Proxmox shows both only with Sys.Audit. */
  readonly maxmem?: number;
  readonly mem?: number;
}

/** What Proxmox holds as the program starts. */
export class Survey {
  readonly #inspections = new Map<number, Promise<InspectedVm | undefined>>();
  #saved?: Promise<SavedVms>;
  #mappings?: Promise<{ id: string; map: string[] }[]>;

  private constructor(
    private readonly api: ProxmoxApi,
    private readonly readSaved: () => Promise<SavedVms>,
    readonly version: string,
    /** The datastores of each host; undefined for a host that is down. */
    private readonly hosts: ReadonlyMap<string, readonly Datastore[] | undefined>,
    readonly vms: ReadonlyMap<number, ListedVm>,
  ) {}

  /** Only a running program can do without `readSaved`. */
  static async take(api: ProxmoxApi, readSaved = (): Promise<SavedVms> => SavedVms.read()): Promise<Survey> {
    const { version } = await api.get<{ version: string }>('/version');
    const [hosts, vms] = await Promise.all([api.get<Host[]>('/nodes'), api.listVms()]);
    const datastores = hosts.map(async ({ node, status }): Promise<[string, Datastore[] | undefined]> => {
      const list = status === 'online' ? api.get<Datastore[]>(`/nodes/${node}/storage`) : undefined;
      return [node, await list?.catch(ignoreUnreachable)];
    });
    const byVmId = new Map(vms.map((vm) => [vm.vmid, vm]));
    return new Survey(api, readSaved, version, new Map(await Promise.all(datastores)), byVmId);
  }

  isDown(host: string): boolean {
    return this.hosts.get(host) === undefined;
  }

  /** Undefined if the VMID is free, or its host is down. */
  inspect(vmId: number): Promise<InspectedVm | undefined> {
    const inspection = this.#inspections.get(vmId) ?? this.lookAt(this.vms.get(vmId));
    this.#inspections.set(vmId, inspection);
    return inspection;
  }

  private async lookAt(listed?: ListedVm): Promise<InspectedVm | undefined> {
    if (!listed || this.isDown(listed.node)) return undefined;
    const [vm, saved] = await Promise.all([withConfig(this.api, listed), (this.#saved ??= this.readSaved())]);
    return { ...vm, standing: saved.standingOf(vm) };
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
    return this.hosts.get(host)?.find(({ storage }) => storage === id);
  }

  isShared(host: string, datastore: string): boolean {
    return Boolean(this.datastore(host, datastore)?.shared);
  }

  /** The first reason why the hosts can't keep `content` on the datastore. */
  datastoreProblems(path: string, hosts: readonly string[], datastore: string, content: string): Problem[] {
    for (const host of hosts.filter((name) => !this.isDown(name))) {
      const all = this.hosts.get(host) ?? [];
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
