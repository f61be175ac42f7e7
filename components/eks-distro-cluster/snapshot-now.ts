import { SavedStack } from '../core/saved';
import { script } from '../ssh/script';
import { runScript } from '../ssh/session';
import { savedNodes } from '../vm-pool/saved';
import { savedCluster } from './status';

const SNAPSHOT_NOW = script(__dirname, 'snapshot-now', 1200);

export interface SnapshotTaker {
  readonly node: string;
  /** Resolves to the snapshot's name. */
  readonly take: () => Promise<string>;
}

/** The control planes among the resources of `pulumi stack export --show-secrets`. */
export function snapshotTakers(resources?: readonly object[]): SnapshotTaker[] {
  const saved = new SavedStack(resources);
  const context = savedCluster(saved)?.context;
  return (context && !context.etcd ? [] : savedNodes(saved)).flatMap(({ name, role, login }) =>
    role === 'control-plane' && login ? { node: name, take: () => runScript(name, login, SNAPSHOT_NOW, {}) } : [],
  );
}
