import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Cluster } from '../cluster';
import { configure } from '../configure';
import { refuse } from '../errors';
import * as power from '../power';
import { GIB, isOn, parseList, type Properties } from '../property-string';
import type { Call, Routes } from '../router';
import { STORAGE_TYPES, type Volume } from '../storage';
import { Fault, type Traffic } from '../traffic';
import { Vm } from '../vm';

export interface Inventory {
  readonly hosts: { name: string; online: boolean }[];
  readonly vms: {
    vmid: number;
    node: string;
    pool?: string;
    running: boolean;
    config: Properties;
    pending: Vm['pending'];
  }[];
  readonly ha: { resources: Properties[]; rules: Properties[] };
  /** The volumes include both disks and files. Those on shared storage have no `node`. */
  readonly volumes: (Omit<Volume, 'image'> & { node?: string })[];
}

export const StrangersVm = z.strictObject({
  vmid: z.int().min(100),
  node: z.string(),
  /** Settings as `qm create` takes them; `template: '1'` makes it a template. */
  config: z.record(z.string(), z.string()).default({ name: 'stranger', scsi0: 'local-lvm:4' }),
});

export const ForeignDisk = z.strictObject({
  slot: z.string(),
  storage: z.string().default('local-lvm'),
  sizeGiB: z.number().positive().default(1),
});

export const LooseVolume = z.strictObject({
  /** The VMID in the volume's name. */
  vmid: z.int().min(100),
  node: z.string(),
  storage: z.string(),
});

export const StorageSettings = z.strictObject({
  type: z.enum(STORAGE_TYPES),
  content: z.array(z.string()).default(['images', 'rootdir']),
  /** The hosts that have the storage, by default all. An empty list removes it. */
  hosts: z.array(z.string()).optional(),
});

/** A switch's name becomes part of the name of a network interface, which has at most 15 characters. */
const Bridges = z.record(z.string(), z.string().regex(/^[a-z][a-z\d]{0,9}$/));

/** The VMID under which the Proxmox CSI driver keeps its volumes. */
const CSI_OWNER = 9999;

/** Lets tests look inside, inject faults, and act as an admin would. No privileges are checked here. */
export function labRoutes(cluster: Cluster, traffic: Traffic): Routes {
  const vmOf = ({ params }: Call): Vm => cluster.vms.get(Number(params.vmid)) ?? refuse(`no VM ${params.vmid}`);

  async function powerOff(host: string): Promise<void> {
    cluster.host(host).online = false;
    await Promise.all(cluster.vmsOn(host).map((vm) => vm.inTurn(() => power.stop(cluster, vm))));
  }

  return {
    'GET /lab/inventory': () => inventory(cluster),
    'GET /lab/requests': () => traffic.log,
    'DELETE /lab/requests': () => void (traffic.log = []),
    'POST /lab/faults': ({ json }) => void traffic.faults.push(Fault.parse(json)),
    'DELETE /lab/faults': () => void (traffic.faults = []),
    'PUT /lab/privileges': ({ json }) =>
      void (cluster.access.grants = z.record(z.string(), z.array(z.string())).parse(json)),
    'PUT /lab/version/{version}': ({ params: { version = '' } }) => void (cluster.version = version),
    'PUT /lab/mappings/{id}': ({ params: { id = '', hosts } }) => void cluster.mappings.set(id, parseList(hosts)),
    'POST /lab/storages/{storage}/allow-import': ({ params: { storage = '' } }) => cluster.allowImport(storage),
    'POST /lab/storages/{storage}/unmount': ({ params }) =>
      cluster.storages.filter(({ id }) => id === params.storage).forEach((storage) => (storage.active = false)),

    'POST /lab/storages/{storage}/mount': ({ params }) =>
      cluster.storages.filter(({ id }) => id === params.storage).forEach((storage) => (storage.active = true)),
    'PUT /lab/ha/rebalance': ({ params }) => void (cluster.ha.rebalanceTo = params.host),

    'PUT /lab/storages/{storage}': ({ params: { storage = '' }, json }) => {
      const { type, content, hosts = [...cluster.hosts.keys()] } = StorageSettings.parse(json);
      cluster.setStorage(storage, type, content, hosts);
    },

    'PUT /lab/hosts/{host}/bridges': ({ params: { host = '' }, json }) =>
      void (cluster.host(host).bridges = Bridges.parse(json)),

    'POST /lab/reset-hosts': () => cluster.resetHosts(),

    'POST /lab/volumes': ({ json }) => {
      const { vmid, node, storage } = LooseVolume.parse(json);
      return cluster.storage(node, storage).allocate(vmid, GIB).volid;
    },

    'PUT /lab/vms/{vmid}/config': (call) => {
      const settings = z.record(z.string(), z.string().nullable()).parse(call.json);
      for (const [key, value] of Object.entries(settings)) vmOf(call).apply(key, value);
    },

    'POST /lab/vms': async ({ json }) => {
      const { vmid, node, config } = StrangersVm.parse(json);
      cluster.demandOnline(node);
      await configure(cluster, cluster.addVm(new Vm(vmid, node)), config);
    },

    'POST /lab/vms/{vmid}/migrate': (call) => cluster.migrate(vmOf(call), call.params.target ?? ''),

    'POST /lab/vms/{vmid}/disks': async (call) => {
      const vm = vmOf(call);
      const { slot, storage, sizeGiB } = ForeignDisk.parse(call.json);
      const volid = `${storage}:vm-${CSI_OWNER}-pvc-${randomUUID()}`;
      const volume = { volid, content: 'images', format: 'raw', size: sizeGiB * GIB, vmid: CSI_OWNER };
      cluster.storage(vm.node, storage).add(volume);
      await configure(cluster, vm, { [slot]: volid });
      return volid;
    },

    'POST /lab/hosts/{host}/off': ({ params: { host = '' } }) => powerOff(host),

    'POST /lab/hosts/{host}/hang': ({ params: { host = '' } }) => void (cluster.host(host).hung = true),
    'POST /lab/hosts/{host}/silence': ({ params: { host = '' } }) => void (cluster.host(host).silent = true),

    'POST /lab/hosts/{host}/on': async ({ params: { host = '' } }) => {
      Object.assign(cluster.host(host), { online: true, hung: false, silent: false });
      const due = cluster
        .vmsOn(host)
        .filter((vm) => isOn(vm.config.onboot) && !vm.isTemplate && !cluster.isRunning(vm));
      await Promise.all(due.map((vm) => vm.inTurn(() => power.start(cluster, vm))));
    },

    'POST /lab/hosts/{host}': ({ params: { host = '' } }) => cluster.addHost(host),

    'DELETE /lab/hosts/{host}': async ({ params: { host = '' } }) => {
      await powerOff(host);
      await Promise.all(cluster.vmsOn(host).map((vm) => cluster.removeVm(vm)));
      cluster.storages = cluster.storages.filter(({ node }) => node !== host);
      cluster.hosts.delete(host);
    },
  };
}

function inventory(cluster: Cluster): Inventory {
  return {
    hosts: [...cluster.hosts].map(([name, { online }]) => ({ name, online })),
    vms: [...cluster.vms.values()].map((vm) => {
      const { vmid, node, pool, config, pending } = vm;
      return { vmid, node, pool, running: cluster.isRunning(vm), config, pending };
    }),
    ha: { resources: [...cluster.ha.resources.values()], rules: [...cluster.ha.rules.values()] },
    volumes: cluster.storages.flatMap(({ node, volumes }) =>
      [...volumes.values()].map(({ volid, content, format, size, vmid }) => ({
        node,
        volid,
        content,
        format,
        size,
        vmid,
      })),
    ),
  };
}
