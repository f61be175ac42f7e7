// Fits the number and size of the nodes to the hosts.
import { sizeGiB, sizeMiB } from '../../lib/schema/fields';
import type { Counts } from './allocate';
import { type Sections, valueAt } from './options';
import type { Storage } from './survey';

const TEMPLATE_GIB = 8;
/** The share of a host's free memory and disk that a new stack may take. */
const SHARE = 0.9;

export interface Size {
  readonly cores: number;
  readonly memoryGiB: number;
  readonly diskGiB: number;
}

export interface Room {
  readonly cpus?: number;
  readonly freeMemoryGiB?: number;
  readonly datastore: Storage;
}

export interface Shape extends Counts {
  readonly cp: Size;
  readonly worker: Size;
}

const size = (cores: number, memoryGiB: number, diskGiB: number): Size => ({ cores, memoryGiB, diskGiB });

const SMALLEST = { cp: size(2, 2, 16), worker: size(2, 2, 20) };
const SIZES = [
  { cp: size(2, 4, 40), worker: size(4, 8, 80) },
  { cp: size(2, 4, 20), worker: size(2, 4, 40) },
  SMALLEST,
];

/** Each pool is spread over the hosts in their order. */
function fits({ controlPlanes, workers, cp, worker }: Shape, hosts: readonly Room[]): boolean {
  const share = (count: number, i: number): number => Math.ceil((count - i) / hosts.length);
  const vmsOn = (i: number): Size[] => [
    ...Array<Size>(share(controlPlanes, i) || 0).fill(cp),
    ...Array<Size>(share(workers, i) || 0).fill(worker),
  ];
  const sum = (vms: Size[], key: keyof Size): number => vms.reduce((total, vm) => total + vm[key], 0);
  return hosts.every(({ cpus = Infinity, freeMemoryGiB = Infinity, datastore: { id, shared, freeGiB } }, i) => {
    const onDatastore = hosts.flatMap((other, j) => (i === j || (shared && other.datastore.id === id) ? vmsOn(j) : []));
    return (
      vmsOn(i).every(({ cores }) => cores <= cpus) &&
      sum(vmsOn(i), 'memoryGiB') <= freeMemoryGiB * SHARE &&
      sum(onDatastore, 'diskGiB') + TEMPLATE_GIB <= freeGiB * SHARE
    );
  });
}

export const hasRoomForTwoNodes = (host: Room): boolean => fits({ controlPlanes: 1, workers: 1, ...SMALLEST }, [host]);

function withGiven({ cores, memoryGiB, diskGiB }: Size, pool: unknown): Size {
  return {
    cores: Number(valueAt(pool, 'cores')) || cores,
    memoryGiB: (sizeMiB.safeParse(valueAt(pool, 'memory')).data ?? memoryGiB * 1024) / 1024,
    diskGiB: sizeGiB.safeParse(valueAt(pool, 'disk')).data ?? diskGiB,
  };
}

/**
 * Three control planes need three hosts, or the loss of one host would stop them anyway. Smaller nodes are tried before
 * fewer workers. If nothing fits, the result is the smallest, and `doctor` names the shortage.
 */
export function fitShape(hosts: readonly Room[], counts: Partial<Counts>, sections: Sections): Shape {
  const { controlPlanes = hosts.length >= 3 ? 3 : 1 } = counts;
  const workerCounts = counts.workers === undefined ? [3, 2, 1].slice(hosts.length >= 3 ? 0 : 1) : [counts.workers];
  const shapes = workerCounts.flatMap((workers) =>
    SIZES.map(({ cp, worker }) => ({
      controlPlanes,
      workers,
      cp: withGiven(cp, valueAt(sections, 'pools.cp')),
      worker: withGiven(worker, valueAt(sections, 'pools.worker')),
    })),
  );
  return shapes.find((shape) => fits(shape, hosts)) ?? (shapes.at(-1) as Shape);
}
