import pLimit, { type Limit } from 'p-limit';
import type { NodeRef } from '../../../lib/contracts/steps';
import type { ClusterContext } from './context';

/**
 * Limits how many nodes are removed at once, because Pulumi deletes unrelated resources in parallel. A limit in memory
 * is enough: all the deletes of a run share one process, and the stack's lock keeps other runs out.
 */
export class RemovalLimiter {
  private readonly workers: Limit;
  private readonly admission = pLimit(1);
  private readonly running = new Set<Promise<void>>();
  private failed?: string;

  constructor(maxUnavailable: number) {
    this.workers = pLimit(maxUnavailable);
  }

  /** Removes up to `maxUnavailable` workers at once, or one control plane alone. After a failure, no removal starts. */
  run({ name, controlPlane }: NodeRef, work: () => Promise<void>): Promise<void> {
    const guarded = async (): Promise<void> => {
      if (this.failed)
        throw new Error(`${name} was not removed, because ${this.failed} could not be removed; fix that first`);
      await work().catch((error: unknown) => {
        this.failed = name;
        throw error;
      });
    };
    if (controlPlane) return this.admission(() => Promise.allSettled(this.running).then(guarded));
    const admitted = this.admission(() => {
      const done = this.workers(guarded);
      this.running.add(done);
      return { done };
    });
    return admitted.then(({ done }) => done);
  }
}

const byCluster = new Map<string, RemovalLimiter>();

export function removalLimiterOf({ key, maxUnavailable }: ClusterContext): RemovalLimiter {
  const limiter = byCluster.get(key) ?? new RemovalLimiter(maxUnavailable);
  byCluster.set(key, limiter);
  return limiter;
}
