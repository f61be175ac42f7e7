import { entryFor, type Loss } from '../../../lib/data-loss/consent';
import type { DataGuard } from '../../../lib/data-loss/guard';
import { typeOf } from '../../../lib/kubernetes/objects';
import { volumeEntry } from '../../../lib/kubernetes/volumes';
import { nameOf, type SavedStack } from '../../../lib/pulumi/saved-stack';
import type { OperatorLayout } from './layout';
import { shortList } from './live';
import { type KubeObject } from './objects';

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

// These hold no data, and nothing keeps data beside them.
const STATELESS = /^(ServiceAccount|Service|Role|RoleBinding|Job|NetworkPolicy|PodDisruptionBudget)$/;

type SavedMetadata = KubeObject['metadata'] & { uid?: string };

/**
 * Returns a loss for each namespace that the operator's objects leave for another. Even a Deployment counts, because a
 * manager keeps keys and passwords in Secrets of its namespace that the stack doesn't know.
 */
export function moveLosses(operator: string, layout: OperatorLayout, saved: SavedStack): Loss[] {
  const declared = [...layout.supportObjects, ...layout.workloads, ...layout.resources.map(({ object }) => object)];
  const keyOf = (kind: string, { name, namespace }: KubeObject['metadata']): string =>
    `${kind} ${claimOf({ name, namespace: namespace || 'default' })}`;
  const existing = [...new Set(declared.map(({ kind }) => kind))]
    .filter((kind) => !STATELESS.test(kind))
    .flatMap((kind) =>
      saved
        .all<object, { metadata?: SavedMetadata }>(kind)
        .filter(({ urn }) => urn.includes(':KubernetesOperator$') && nameOf(urn).startsWith(`${operator}/`))
        .flatMap(({ outputs: { metadata } }) => (metadata?.namespace ? { kind, metadata } : [])),
    );
  const [kept, old] = [declared, existing].map(
    (objects) => new Set(objects.map(({ kind, metadata }) => keyOf(kind, metadata))),
  );
  const arriving = new Set(
    declared.flatMap(({ kind, metadata }) => (old?.has(keyOf(kind, metadata)) ? [] : `${kind} ${metadata.name}`)),
  );
  const moved = existing.filter(
    ({ kind, metadata }) => !kept?.has(keyOf(kind, metadata)) && arriving.has(`${kind} ${metadata.name}`),
  );

  return [...new Set(moved.map(({ metadata }) => metadata.namespace))].map((namespace) => {
    const objects = moved.filter(({ metadata }) => metadata.namespace === namespace);
    const labels = shortList(objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`));
    return {
      entry: entryFor(`operator/${operator}/${namespace}`, objects.map(({ metadata }) => metadata.uid).sort()),
      what:
        `The operator ${operator} would delete ${labels} in the namespace ${namespace}, and create them anew in ` +
        `another. Their data would not follow, nor would the Secrets and volumes that they have made in ${namespace}`,
    };
  });
}
