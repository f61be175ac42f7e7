import { SavedStack } from '../../../lib/pulumi/saved-stack';
import { script } from '../../../lib/ssh/script';
import { runScript } from '../../../lib/ssh/session';
import { savedNodes } from '../../machines/vm-pool/saved-nodes';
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
