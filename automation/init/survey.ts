// Reads what a Proxmox site has, as far as the token shows it. The manual's least-privilege token is enough.
import { Unreachable } from '../../lib/http';
import type { ListedVm, ProxmoxApi, VmConfig } from '../../lib/proxmox/api';
import { messageOf } from '../../lib/retry';

const GIB = 2 ** 30;

export interface Storage {
  readonly id: string;
  readonly type: string;
  readonly shared: boolean;
  readonly freeGiB: number;
}

export interface Link {
  readonly bridge: string;
  readonly vlan?: number;
  /** The host's own address there, with its prefix length. */
  readonly cidr?: string;
  readonly gateway?: string;
}

export interface SurveyedHost {
  readonly name: string;
  /** These two are absent for a token without Sys.Audit. */
  readonly cpus?: number;
  readonly freeMemoryGiB?: number;
  readonly datastores: readonly Storage[];
  readonly imageDatastores: readonly Storage[];
  readonly links: readonly Link[];
  readonly dns: readonly string[];
  readonly addresses: readonly string[];
}

export interface Survey {
  /** The hosts that answered, by name. */
  readonly hosts: readonly SurveyedHost[];
  readonly downHosts: readonly string[];
  /** The resource pools in which the token may create VMs. */
  readonly pools: readonly string[];
  readonly needsPool: boolean;
  readonly vms: readonly ListedVm[];
  /** The static addresses of the VMs and containers, also of stopped ones. */
  readonly guestAddresses: readonly string[];
}

interface ListedHost {
  readonly node: string;
  readonly status: string;
  readonly maxcpu?: number;
  readonly maxmem?: number;
  readonly mem?: number;
}

interface ListedStorage {
  readonly storage: string;
  readonly type: string;
  readonly content: string;
  readonly active?: number;
  readonly shared?: number;
  readonly avail?: number;
}

interface Interface extends Partial<Record<'address' | 'cidr' | 'gateway' | 'vlan-raw-device' | 'ovs_bridge', string>> {
  readonly iface: string;
  readonly 'vlan-id'?: number | string;
  readonly ovs_tag?: number | string;
}

type May = (privilege: string, path: string) => Promise<boolean>;

export async function survey(api: ProxmoxApi): Promise<Survey> {
  const held = new Map<string, Promise<Record<string, object>>>();
  const may: May = async (privilege, path) => {
    if (!held.has(path)) held.set(path, api.get(`/access/permissions?path=${encodeURIComponent(path)}`));
    return privilege in ((await held.get(path))?.[path] ?? {});
  };
  const listed = (await api.get<ListedHost[]>('/nodes')).sort((a, b) =>
    a.node.localeCompare(b.node, 'en', { numeric: true }),
  );
  const [read, vms, pools, mayUseAnyVm] = await Promise.all([
    Promise.all(listed.map((host) => readHost(api, host, may))),
    api.listVms(),
    api.get<{ poolid: string }[]>('/pools'),
    may('VM.Allocate', '/vms'),
  ]);
  const hosts = read.filter((host) => host !== undefined);
  const isUp = (name: string): boolean => hosts.some((host) => host.name === name);
  const ids = pools.map(({ poolid }) => poolid);
  return {
    hosts,
    downHosts: listed.map(({ node }) => node).filter((name) => !isUp(name)),
    pools: await those(ids, async (id) => mayUseAnyVm || may('VM.Allocate', `/pool/${id}`)),
    needsPool: !mayUseAnyVm,
    vms,
    guestAddresses: (await Promise.all(vms.filter(({ node }) => isUp(node)).map((vm) => addressesOf(api, vm)))).flat(),
  };
}

async function those<T>(items: readonly T[], test: (item: T) => Promise<boolean>): Promise<T[]> {
  const passed = await Promise.all(items.map(test));
  return items.filter((_, i) => passed[i]);
}

async function readHost(api: ProxmoxApi, host: ListedHost, may: May): Promise<SurveyedHost | undefined> {
  const { node: name, status, maxcpu, maxmem, mem = 0 } = host;
  if (status === 'offline') return undefined;
  try {
    const [storages, bridges, interfaces, resolver] = await Promise.all([
      api.get<ListedStorage[]>(`/nodes/${name}/storage`),
      api.get<Interface[]>(`/nodes/${name}/network?type=any_bridge`),
      api.get<Interface[]>(`/nodes/${name}/network`),
      may('Sys.Audit', `/nodes/${name}`).then((is) => (is ? api.get<VmConfig>(`/nodes/${name}/dns`) : undefined)),
    ]);
    const usableFor = async (kind: string, privilege: string): Promise<Storage[]> => {
      const fitting = storages.filter(({ active, content }) => active && content.split(',').includes(kind));
      return (await those(fitting, ({ storage }) => may(privilege, `/storage/${storage}`)))
        .map(({ storage: id, type, shared, avail = 0 }) => ({ id, type, shared: !!shared, freeGiB: avail / GIB }))
        .sort((a, b) => a.id.localeCompare(b.id));
    };
    return {
      name,
      cpus: maxcpu,
      freeMemoryGiB: maxmem && (maxmem - mem) / GIB,
      datastores: await usableFor('images', 'Datastore.AllocateSpace'),
      imageDatastores: await usableFor('import', 'Datastore.AllocateTemplate'),
      links: linksOf(bridges, interfaces),
      dns: ['dns1', 'dns2', 'dns3'].flatMap((key) => resolver?.[key] ?? []),
      addresses: interfaces.flatMap(({ address, gateway }) => [address ?? [], gateway ?? []].flat()),
    };
  } catch (error) {
    if (error instanceof Unreachable) return undefined;
    throw error;
  }
}

/** Lists each bridge, and each VLAN on a bridge in which the host has an address. */
function linksOf(bridges: readonly Interface[], interfaces: readonly Interface[]): Link[] {
  const tagged = interfaces.flatMap(({ iface, cidr, gateway, ...link }) => {
    const [, parent, tag] = /^(?:(.+)\.|vlan)(\d+)$/.exec(iface) ?? [];
    const bridge = link['vlan-raw-device'] ?? link.ovs_bridge ?? parent;
    const vlan = Number(link['vlan-id'] ?? link.ovs_tag ?? tag);
    return bridge && vlan && cidr && bridges.some((own) => own.iface === bridge)
      ? [{ bridge, vlan, cidr, gateway }]
      : [];
  });
  const plain = bridges.map(({ iface, cidr, gateway }) => ({ bridge: iface, cidr, gateway }));
  return [...plain, ...tagged].sort((a, b) => a.bridge.localeCompare(b.bridge));
}

async function addressesOf(api: ProxmoxApi, { node, type, vmid }: ListedVm): Promise<string[]> {
  // Someone may delete any VM meanwhile, so errors are ignored.
  const config = await api.get<VmConfig>(`/nodes/${node}/${type}/${vmid}/config`).catch((): VmConfig => ({}));
  const lines = Object.entries(config).filter(([key]) => /^(ipconfig|net)\d+$/.test(key));
  return lines.flatMap(([, line]) => /(?:^|,)ip=([\d.]+)/.exec(`${line}`)?.[1] ?? []);
}

/** Proxmox tells any token whether a VMID is in use, also that of a VM which the token can't see. */
export const isVmIdTaken = (api: ProxmoxApi, vmId: number): Promise<boolean> =>
  api.get(`/cluster/nextid?vmid=${vmId}`).then(
    () => false,
    (error: unknown) => {
      if (!messageOf(error).includes('already exists')) throw error;
      return true;
    },
  );
