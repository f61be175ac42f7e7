// Keeps a bad setting from reaching many nodes at once. This is a queue in memory, as a run's steps share one process.
// Dependencies between the nodes' steps would deadlock if their cluster rolled them in another order.
import pLimit, { type Limit } from 'p-limit';

const WORKERS_AT_ONCE = 5;

/** The first node goes alone. After a failure, no other node starts. */
class Turns {
  private readonly limit: Limit;
  private first?: Promise<unknown>;
  private failed?: string;

  constructor(atOnce: number) {
    this.limit = pLimit(atOnce);
  }

  run(node: string, work: () => Promise<void>): Promise<void> {
    const guarded = async (): Promise<void> => {
      if (this.failed) throw new Error(`${node} was left as it is, because the settings failed on ${this.failed}`);
      await work().catch((error: unknown) => {
        this.failed ??= node;
        throw error;
      });
    };
    const done = this.first?.then(() => this.limit(guarded)) ?? guarded();
    this.first ??= done.catch(() => undefined);
    return done;
  }
}

const controlPlanes = new Turns(1);
const workersByOwner = new Map<string, Turns>();

/** All control planes share one queue, whichever pools they are in. */
export function turnsOf(owner: string, isControlPlane: boolean): Turns {
  if (isControlPlane) return controlPlanes;
  const turns = workersByOwner.get(owner) ?? new Turns(WORKERS_AT_ONCE);
  workersByOwner.set(owner, turns);
  return turns;
}

const byMachine = new Map<string, Limit>();

/** A change takes two scripts, and another component's change to that machine must not come between them. */
export function aloneOn(machine: string, work: () => Promise<void>): Promise<void> {
  const limit = byMachine.get(machine) ?? pLimit(1);
  byMachine.set(machine, limit);
  return limit(work);
}
