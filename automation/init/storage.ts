// Chooses where the VMs' disks and the cloud images go on each host, and the resource pool.
import type { Questions } from './questions';
import type { Storage, Survey, SurveyedHost } from './survey';

export const MANUAL = { resourcePool: 'eksd', datastore: 'local-lvm', imageDatastore: 'eksd-images', bridge: 'vmbr0' };

const ENOUGH_GIB = 60;

/** The best kind of datastore first: with room, on the host's own disks, which etcd needs, and not the root file system. */
const rank = ({ freeGiB, shared, id }: Storage): number =>
  4 * Number(freeGiB < ENOUGH_GIB) + 2 * Number(shared) + Number(id === 'local');

/** Returns each host's datastore. Hosts with the same storages share one question. */
export async function chooseDatastores(
  hosts: readonly SurveyedHost[],
  given: string | undefined,
  ask: Questions,
): Promise<Map<string, string>> {
  const having = hosts.filter(({ datastores }) => datastores.some(({ id }) => id === given));
  const chosen = new Map(having.map(({ name }) => [name, given as string]));
  if (given && chosen.size === 0) {
    ask.refuse(
      'datastore',
      unusable(
        given,
        'disks',
        hosts.flatMap(({ datastores }) => datastores),
      ),
    );
    return chosen;
  }
  const idsOn = ({ datastores }: SurveyedHost): string => datastores.map(({ id }) => id).join();
  for (const host of hosts) {
    const { datastores } = host;
    const alike = hosts.filter((other) => !chosen.has(other.name) && idsOn(other) === idsOn(host));
    if (alike[0] !== host) continue;
    const best = datastores.filter((own) => datastores.every((other) => rank(own) <= rank(other)));
    const choices = datastores.map(({ id, type, shared, freeGiB }) => ({
      name: `${id} (${type}${shared ? ', shared' : ''}, ${Math.floor(freeGiB)}GiB free)`,
      value: id,
    }));
    const what = `the storage for the VMs' disks on ${alike.map((other) => other.name).join(', ')}`;
    // The flag is taken by other hosts, so without a terminal this one gets the emptiest of its best.
    const [emptiest] = best.length === 1 || given ? best.sort((a, b) => b.freeGiB - a.freeGiB) : [];
    const id = await ask.choose('datastore', what, choices, emptiest?.id);
    if (id) for (const other of alike) chosen.set(other.name, id);
  }
  return chosen;
}

/** Cloud images are only a cache, so any storage that takes them will do, and nobody is asked. */
export function chooseImageDatastores(
  hosts: readonly SurveyedHost[],
  given: string | undefined,
  ask: Questions,
): Map<string, string> {
  const all = hosts.flatMap(({ imageDatastores }) => imageDatastores);
  const uses = (id: string): number => all.filter((storage) => storage.id === id).length;
  if (given && uses(given) === 0) ask.refuse('imageDatastore', unusable(given, 'cloud images', all));
  const score = ({ id }: Storage): number =>
    id === given ? Infinity : uses(id) + Number(id === MANUAL.imageDatastore) / 2;
  return new Map(
    hosts.flatMap(({ name, imageDatastores }) => {
      const [best] = [...imageDatastores].sort((a, b) => score(b) - score(a));
      return best ? [[name, best.id] as const] : [];
    }),
  );
}

function unusable(id: string, content: string, usable: readonly Storage[]): string {
  const ids = [...new Set(usable.map((storage) => storage.id))].join(', ') || 'none';
  return `the token can put ${content} on "${id}" on no host; use a storage that it may use (${ids}), or grant it that one`;
}

export async function chooseResourcePool(
  { pools, needsPool }: Survey,
  given: string | undefined,
  ask: Questions,
): Promise<string | undefined> {
  const manuals = pools.find((id) => id === MANUAL.resourcePool);
  if (given ? pools.includes(given) : !needsPool) return given ?? manuals;
  if (given || pools.length === 0) {
    const cause = given ? `the token may create no VM in "${given}"` : 'the token may create a VM nowhere';
    const remedy = pools.length > 0 ? `use ${pools.join(' or ')}` : 'run init without a token, which prints the grants';
    return ask.refuse('resourcePool', `${cause}; ${remedy}`);
  }
  const choices = pools.map((id) => ({ name: id, value: id }));
  return ask.choose('resourcePool', "the resource pool for the stack's VMs", choices, manuals);
}
