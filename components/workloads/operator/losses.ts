import type { Loss } from '../../../lib/data-loss/consent';
import type { DataGuard } from '../../../lib/data-loss/guard';
import { volumeEntry } from '../../../lib/kubernetes/volumes';
import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import { type KubeObject, typeOf } from './objects';

const CLAIM = 'PersistentVolumeClaim';

const claimOf = ({ name, namespace = 'default' }: KubeObject['metadata']): string => `${namespace}/${name}`;

export function keepIfClaim(guard: DataGuard, object: KubeObject): void {
  if (typeOf(object) === CLAIM) guard.keep(`claim ${claimOf(object.metadata)}`);
}

/** The claims that were among an operator's objects, and are no longer. */
export function removedClaimLosses(saved: SavedStack, guard: DataGuard): (Loss & { claim: string })[] {
  return saved
    .all<object, { metadata: KubeObject['metadata'] & { uid: string } }>(CLAIM)
    .flatMap(({ urn, outputs }) => {
      const claim = claimOf(outputs.metadata);
      if (!urn.includes(':KubernetesOperator$') || guard.keeps(`claim ${claim}`)) return [];
      const what = `The claim ${claim} has left its operator's objects, and would be deleted with its volume`;
      return { claim, entry: volumeEntry({ claim, claimUid: outputs.metadata.uid }), what };
    });
}
