import { entryFor, type Loss } from '../../../lib/data-loss/consent';
import type { DataGuard } from '../../../lib/data-loss/guard';
import type { SavedStack } from '../../../lib/pulumi/saved-stack';

export interface Import {
  readonly owner: string;
  readonly clusterId: string;
}

export const importLoss = ({ owner, clusterId }: Import): Loss => ({
  entry: entryFor(`rancher/${clusterId}`, owner),
  what: `Cluster ${clusterId} would be deleted in Rancher, with its projects, its members and Rancher's kubeconfigs`,
});

/** An import whose agent never connected has no `RancherAgent` step in the state, and so nothing to lose. */
export function removedImportLosses(saved: SavedStack, guard: DataGuard): Loss[] {
  const agents = [...saved.byName<object, Import>('RancherAgent')];
  return agents.filter(([name]) => !guard.keeps(`rancher ${name}`)).map(([, { outputs }]) => importLoss(outputs));
}
