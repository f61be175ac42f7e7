import type { Cluster } from '../cluster';
import { rejectParameters } from '../errors';
import { GIB, parseList } from '../property-string';
import type { Call, Routes } from '../router';
import type { Storage } from '../storage';

const CAPACITY = 2048 * GIB;
const MAY_SEE = ['Datastore.Audit', 'Datastore.AllocateSpace'];

export function storageRoutes(cluster: Cluster): Routes {
  function storageOf({ node, params: { storage = '' } }: Call, ...privileges: string[]): Storage {
    cluster.access.demand(`/storage/${storage}`, ...privileges);
    return cluster.storage(node, storage);
  }

  /** The storage settings are the cluster's, so a host also lists the storages of other hosts, as disabled. */
  function knownTo(node: string): Storage[] {
    const byId = new Map([...cluster.storages, ...cluster.storagesOf(node)].map((storage) => [storage.id, storage]));
    return [...byId.values()];
  }

  const isVisible = ({ id }: Storage): boolean => cluster.access.allows(`/storage/${id}`, ...MAY_SEE);

  return {
    'GET /storage': ({ params }) =>
      knownTo('')
        .filter((storage) => isVisible(storage) && storage.type === (params.type ?? storage.type))
        .map(({ id, type, content, shared }) => {
          const hosts = [...cluster.hosts.keys()].filter((node) =>
            cluster.storagesOf(node).some((own) => own.id === id),
          );
          const nodes = hosts.length < cluster.hosts.size ? hosts.join() : undefined;
          return { storage: id, type, content: content.join(), nodes, ...(shared && { shared: 1 }) };
        }),

    'GET /nodes/{node}/storage': ({ node, params: { content, storage: wanted } }) =>
      knownTo(node)
        .filter((storage) => isVisible(storage) && storage.id === (wanted ?? storage.id))
        .filter(
          (storage) =>
            !content || (storage.isOn(node) && parseList(content).some((kind) => storage.content.includes(kind))),
        )
        .map((storage) => ({ storage: storage.id, ...status(storage, node) })),

    'GET /nodes/{node}/storage/{storage}/status': ({ node, params }) => {
      cluster.access.demand(`/storage/${params.storage}`, ...MAY_SEE);
      const storage = knownTo(node).find(({ id }) => id === params.storage);
      return status(storage ?? rejectParameters({ storage: 'No such storage.' }), node);
    },

    'GET /nodes/{node}/storage/{storage}/content': (call) =>
      [...storageOf(call, ...MAY_SEE).volumes.values()]
        .filter(({ content }) => content === (call.params.content ?? content))
        .filter(({ vmid }) => !call.params.vmid || vmid === Number(call.params.vmid))
        .map(({ volid, content, format, size, vmid }) => ({ volid, content, format, size, vmid })),

    'GET /nodes/{node}/storage/{storage}/content/{volume}': (call) => {
      const storage = storageOf(call, ...MAY_SEE);
      const { volid, format, size, vmid } = storage.volume(volidOf(call));
      if (vmid && !cluster.access.allows(`/storage/${storage.id}`, 'Datastore.Allocate')) {
        cluster.access.demand(`/storage/${storage.id}`, 'Datastore.Audit');
        cluster.access.demand(`/vms/${vmid}`, 'VM.Config.Disk');
      }
      return { path: `/mnt/pve/${volid.replace(':', '/')}`, format, size, used: size };
    },

    'DELETE /nodes/{node}/storage/{storage}/content/{volume}': (call) => {
      const { id, volumes } = storageOf(call, 'Datastore.Allocate');
      return cluster.tasks.start(call.node, 'imgdel', id, () => volumes.delete(volidOf(call)));
    },
  };
}

/** A volume may be named with or without its storage. */
const volidOf = ({ params: { storage, volume = '' } }: Call): string =>
  volume.includes(':') ? volume : `${storage}:${volume}`;

function status(storage: Storage, node: string): object {
  const { type, content, shared, volumes } = storage;
  const enabled = storage.isOn(node);
  const active = enabled && storage.active;
  const used = [...volumes.values()].reduce((sum, { size }) => sum + size, 0);
  const space = active
    ? { total: CAPACITY, used, avail: Math.max(0, CAPACITY - used) }
    : { total: 0, used: 0, avail: 0 };
  return {
    type,
    content: content.join(','),
    shared: Number(shared),
    active: Number(active),
    enabled: Number(enabled),
    ...space,
  };
}
