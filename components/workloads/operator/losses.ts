import type { Loss } from '../../../lib/data-loss/consent';
import type { DataGuard } from '../../../lib/data-loss/guard';
import { volumeEntry } from '../../../lib/kubernetes/volumes';
import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import { type KubeObject, typeOf } from './objects';

const CLAIM = 'PersistentVolumeClaim';

const claimOf = ({ name, namespace = 'default' }: KubeObject['metadata']): string => `${namespace}/${name}`;

export function recordIfClaim(guard: DataGuard, object: KubeObject): void {
  if (typeOf(object) === CLAIM) guard.keep(`claim ${claimOf(object.metadata)}`);
}

/** Returns a loss for each PersistentVolumeClaim that is in the state but that no operator declares. */
export function removedClaimLosses(saved: SavedStack, guard: DataGuard): (Loss & { claim: string })[] {
  return saved
    .all<object, { metadata: KubeObject['metadata'] & { uid: string } }>(CLAIM)
    .flatMap(({ urn, outputs }) => {
      const claim = claimOf(outputs.metadata);
      if (!urn.includes(':KubernetesOperator$') || guard.keeps(`claim ${claim}`)) return [];
      const what = `The claim ${claim} was removed from its operator's objects, so it would be deleted with its volume`;
      return { claim, entry: volumeEntry({ claim, claimUid: outputs.metadata.uid }), what };
    });
}
