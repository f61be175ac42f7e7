import { setImmediate as nextTurn } from 'node:timers/promises';
import type * as pulumi from '@pulumi/pulumi';

/** Clones onto one storage give up on its lock after 10 s, so each waits for the one before. */
export class CloneQueue {
  readonly #last = new Map<string, pulumi.Resource>();

  /** Returns what a new VM must wait for. */
  join(storage: string, vm: pulumi.Resource): pulumi.Resource[] {
    const previous = this.#last.get(storage);
    this.#last.set(storage, vm);
    return previous ? [previous] : [];
  }

  /** Returns what a rebuild must wait for. It can't join: new VMs would wait for its turn, and its turn for them. */
  async end(storage: string): Promise<pulumi.Resource[]> {
    await nextTurn();
    const last = this.#last.get(storage);
    return last ? [last] : [];
  }
}
