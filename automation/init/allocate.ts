// Chooses a new stack's addresses, VMIDs, router ID and name.
import type { Range } from '../../lib/net';
import { CSI_VM_ID } from '../../lib/proxmox/settings';
import type { Holdings } from './siblings';

/** A stack's numbers start at a multiple of ten: the VIP, nine for control planes, and then the workers. */
const WORKER_OFFSET = 11;
const ROOMY_WORKERS = 19;

/** Asks the site about a number that no stack file holds. It may be called with one number many times. */
export type IsTaken = (value: number) => Promise<boolean>;

export interface Counts {
  readonly controlPlanes: number;
  readonly workers: number;
}

export interface AddressPlan {
  readonly vip: number;
  readonly firstControlPlane: number;
  readonly firstWorker: number;
  /** The last address that was found free. */
  readonly last: number;
}

const numbers = (first: number, length: number): number[] => Array.from({ length }, (_, i) => first + i);

const overlaps = (ranges: readonly Range[], first: number, length: number): boolean =>
  ranges.some(([from, to]) => from < first + length && first <= to);

const anyTaken = async (values: readonly number[], isTaken: IsTaken): Promise<boolean> =>
  (await Promise.all(values.map(isTaken))).includes(true);

/**
 * Finds a run of free addresses in `within`, at or after `preferred` if it can. It leaves room to grow, for this stack and
 * its siblings, unless the range is too full for that.
 */
export async function allocateAddresses(
  within: Range,
  preferred: number,
  { controlPlanes, workers }: Counts,
  held: Pick<Holdings, 'addresses' | 'room'>,
  isTaken: IsTaken,
): Promise<AddressPlan | undefined> {
  const all = numbers(within[0], within[1] - within[0] + 1);
  const starts = [...all.filter((start) => start >= preferred), ...all.filter((start) => start < preferred).reverse()];
  const tens = starts.filter((start) => (start % 256) % 10 === 0);
  const roomy = WORKER_OFFSET + Math.max(workers, ROOMY_WORKERS);
  const tight = 1 + controlPlanes + workers;
  const withRoom = [...held.addresses, ...held.room];
  const layouts = [
    { starts: tens, avoid: withRoom, offset: WORKER_OFFSET, length: roomy },
    { starts, avoid: withRoom, offset: 1 + controlPlanes, length: tight + 2 },
    { starts, avoid: held.addresses, offset: 1 + controlPlanes, length: tight },
  ];
  for (const { starts: candidates, avoid, offset, length } of layouts) {
    for (const vip of candidates) {
      const last = vip + length - 1;
      if (last > within[1] || overlaps(avoid, vip, length) || (await anyTaken(numbers(vip, length), isTaken))) continue;
      return { vip, firstControlPlane: vip + 1, firstWorker: vip + offset, last };
    }
  }
  return undefined;
}

export interface VmIdPlan {
  readonly firstControlPlane: number;
  readonly firstWorker: number;
  readonly template: number;
}

/** Gives the nodes a hundred VMIDs of their own from 400 on, and the templates a hundred from 9000 on. */
export async function allocateVmIds(
  { workers }: Counts,
  hosts: number,
  held: readonly Range[],
  isTaken: IsTaken,
): Promise<VmIdPlan> {
  const avoid: Range[] = [...held, [CSI_VM_ID, CSI_VM_ID]];
  // The site is asked about each VMID in turn, so it is asked only about those that the stack will need first.
  const freeHundred = async (first: number, asked: number): Promise<number> => {
    const length = Math.max(asked, 100);
    let base = first;
    while (overlaps(avoid, base, length) || (await anyTaken(numbers(base, asked), isTaken))) base += 100;
    avoid.push([base, base + length - 1]);
    return base;
  };
  const nodes = await freeHundred(400, WORKER_OFFSET + Math.max(workers, ROOMY_WORKERS));
  const template = await freeHundred(9000, hosts + 2);
  return { firstControlPlane: nodes + 1, firstWorker: nodes + WORKER_OFFSET, template };
}

export const freeRouterId = (held: readonly number[]): number | undefined =>
  numbers(1, 255).findLast((id) => !held.includes(id));

export function clusterName(stack: string, taken: readonly string[]): string {
  const name = `eksd-${stack.toLowerCase().replace(/[\W_]+/g, '-')}`;
  for (let number = 1; ; number++) {
    const suffix = number === 1 ? '' : `-${number}`;
    const candidate = name.slice(0, 40 - suffix.length).replace(/-$/, '') + suffix;
    if (!taken.includes(candidate)) return candidate;
  }
}
