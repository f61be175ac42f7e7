import { SavedStack } from '../../../lib/pulumi/saved-stack';
import { SshLogin } from '../../../lib/ssh/connection';
import { script } from '../../../lib/ssh/script';
import { runScript } from '../../../lib/ssh/session';
import { traitsOf } from '../shared/context';
import { savedCluster } from './status';

const SNAPSHOT_NOW = script(__dirname, 'snapshot-now', 1200);

export interface SnapshotTaker {
  readonly node: string;
  /** Takes a snapshot, and resolves to its name. */
  readonly take: () => Promise<string>;
}

/** Returns the control planes among `nodes` that can take a snapshot. A MicroK8s cluster has none. */
export function snapshotTakers(
  saved: SavedStack,
  nodes: readonly { readonly name: string; readonly role: string; readonly login?: SshLogin }[],
): SnapshotTaker[] {
  const context = savedCluster(saved)?.context;
  if (context && !traitsOf(context).hasSnapshots) return [];
  return nodes.flatMap(({ name, role, login }) =>
    role === 'control-plane' && login ? { node: name, take: () => runScript(name, login, SNAPSHOT_NOW, {}) } : [],
  );
}
