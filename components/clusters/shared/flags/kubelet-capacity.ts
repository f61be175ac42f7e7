// Refuses the reservations with which the kubelet would not start on a machine.
import type { Problem } from '../../../../lib/schema/problems';
import type { Options } from './options';
import { splitPair } from './values';

export interface Capacity {
  /** What has this capacity, for the message. */
  readonly name: string;
  readonly cores: number;
  readonly memoryMiB: number;
  /** The size of the disk that holds the kubelet's folder. */
  readonly diskGiB: number;
}

interface Share {
  readonly field: string;
  readonly amount: number;
}

/** The number that a quantity such as 500m or 2Gi stands for. */
function sizeOf(text: string): number {
  const [, number, prefix = '', binary] = /^(.*?)(?:([numkKMGTPE])(i)?)?$/.exec(text) ?? [];
  const power = prefix ? 'num kMGTPE'.indexOf(prefix.replace('K', 'k')) - 3 : 0;
  return Number(number) * (binary ? 1024 : 1000) ** power;
}

/** What each field keeps from the pods, with the largest share first. An eviction threshold is kept free too. */
function sharesOf(options: Options, whole: number, resource: string, signal?: string): Share[] {
  return Object.entries({ kubeReserved: resource, systemReserved: resource, evictionHard: signal })
    .map(([field, key]) => {
      const value = new Map(options.items(field).map(splitPair)).get(key ?? '') ?? '0';
      // A threshold of 100% is turned off.
      return { field, amount: value.endsWith('%') ? (whole * (parseFloat(value) % 100)) / 100 : sizeOf(value) };
    })
    .sort((a, b) => b.amount - a.amount);
}

const totalOf = (shares: readonly Share[]): number => shares.reduce((sum, { amount }) => sum + amount, 0);
const fieldsOf = (shares: readonly Share[]): string[] => shares.map(({ field }) => field);

export function* capacityProblems(options: Options, machine: Capacity): Iterable<Problem> {
  const sizes = [
    { what: 'memory', has: machine.memoryMiB, unit: 'Mi', resource: 'memory', signal: 'memory.available' },
    { what: 'disk', has: machine.diskGiB, unit: 'Gi', resource: 'ephemeral-storage', signal: 'nodefs.available' },
  ];
  for (const { what, has, unit, resource, signal } of sizes) {
    const shares = sharesOf(options, sizeOf(has + unit), resource, signal);
    const reserved = totalOf(shares) / sizeOf(1 + unit);
    const cause = `the kubelet reserves ${Math.round(reserved)}${unit}B in all, and ${machine.name} has ${has}${unit}B`;
    if (reserved >= has) yield options.problem(fieldsOf(shares), `${cause}; reserve less, or give it more ${what}`);
  }

  const cpus = options.text('reservedSystemCPUs');
  const shares = cpus
    ? [{ field: 'reservedSystemCPUs', amount: Math.max(...cpus.split(/[,-]/).map(Number)) + 1 }]
    : sharesOf(options, machine.cores, 'cpu');
  if (totalOf(shares) > machine.cores) {
    const cause = `the kubelet's reservations need ${totalOf(shares)} cores, and ${machine.name} has ${machine.cores}`;
    yield options.problem(fieldsOf(shares), `${cause}; reserve less, or give it more cores`);
  }
}
