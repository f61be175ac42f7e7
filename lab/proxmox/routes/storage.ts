import type { Cluster } from '../cluster';
import { GIB } from '../property-string';
import type { Call, Routes } from '../router';
import type { Storage } from '../storage';

const CAPACITY = 2048 * GIB;
const MAY_SEE = ['Datastore.Audit', 'Datastore.AllocateSpace'];

export function storageRoutes(cluster: Cluster): Routes {
  function storageOf({ node, params: { storage = '' } }: Call, ...privileges: string[]): Storage {
    cluster.access.demand(`/storage/${storage}`, ...privileges);
    return cluster.storage(node, storage);
  }

  return {
    'GET /nodes/{node}/storage': ({ node, params: { content, storage: wanted } }) =>
      cluster
        .storagesOf(node)
        .filter(({ id }) => cluster.access.allows(`/storage/${id}`, ...MAY_SEE) && id === (wanted ?? id))
        .filter((storage) => !content || storage.content.includes(content))
        .map((storage) => ({ storage: storage.id, ...status(storage) })),

    'GET /nodes/{node}/storage/{storage}/status': (call) => status(storageOf(call, ...MAY_SEE)),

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

function status({ type, content, shared, volumes, active }: Storage): object {
  const used = [...volumes.values()].reduce((sum, { size }) => sum + size, 0);
  const space = active
    ? { total: CAPACITY, used, avail: Math.max(0, CAPACITY - used) }
    : { total: 0, used: 0, avail: 0 };
  return { type, content: content.join(','), shared: Number(shared), active: Number(active), enabled: 1, ...space };
}
