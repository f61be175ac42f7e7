import { snapshotTakers } from '../../components/clusters/inspect';
import { savedNodes } from '../../components/machines/inspect';
import { SavedStack } from '../../lib/pulumi/saved-stack';
import type { CallOptions } from '../progress';
import type { Engine } from './engine';
import { aborted, type Failure, notDeployed, StepFailedError } from './errors';

export interface Backup {
  readonly stack: string;
  /** The control plane that holds the snapshot. With `cluster.backup.s3`, the bucket has a copy. */
  readonly node: string;
  /** The name that `restore` takes. */
  readonly snapshot: string;
}

/** Tries the control planes in turn, until one has taken a snapshot. */
export async function backUp(stack: string, engine: Engine, { signal, onProgress }: CallOptions): Promise<Backup> {
  const saved = new SavedStack(await engine.resources(signal));
  const takers = snapshotTakers(saved, savedNodes(saved));
  if (takers.length === 0) throw notDeployed(stack, 'control plane with etcd');
  const failures: Failure[] = [];
  for (const { node, take } of takers) {
    if (signal?.aborted) throw aborted();
    onProgress?.({ stack, kind: 'phase', message: `Taking a snapshot on ${node}` });
    try {
      return { stack, node, snapshot: await take() };
    } catch (error) {
      const message = `No snapshot from ${node}: ${(error as Error).message}`;
      failures.push({ message });
      if (failures.length < takers.length) onProgress?.({ stack, kind: 'warning', message });
    }
  }
  throw new StepFailedError(failures.map(({ message }) => message).join('\n'), failures);
}
