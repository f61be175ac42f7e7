import type { Loss } from '../../../lib/data-loss/consent';
import { type DataGuard, leaveToTheStep } from '../../../lib/data-loss/guard';
import { KubernetesApi } from '../../../lib/kubernetes/api';
import { type BoundVolume, boundVolumes, strandedVolume } from '../../../lib/kubernetes/volumes';
import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import { volumesGone, type VolumesInputs, withoutDriver } from './volumes-gone';

const volumesAt = async (kubeconfig: string): Promise<BoundVolume[]> =>
  boundVolumes(await KubernetesApi.from(kubeconfig));

export interface Driver {
  readonly provisioner: string;
  /** Set if its volumes are tied to a region. */
  readonly region?: { readonly wanted: string; savedIn(saved: SavedStack): string | undefined };
}

export function guardDriver(guard: DataGuard, name: string, { provisioner, region }: Driver): void {
  guard.keep(`driver ${provisioner}`);
  guard.check((saved) => {
    const kubeconfig = saved.outputsOf<VolumesInputs>(volumesGone.kind, name)?.kubeconfig;
    const former = region?.savedIn(saved);
    if (!kubeconfig || !region || !former || former === region.wanted) return [];
    const cause = `it is in the region ${former}, and its driver moves to ${region.wanted}`;
    // No step deletes anything here, so there is no second chance to ask.
    return volumesAt(kubeconfig).then((volumes) =>
      volumes
        .filter((volume) => volume.driver === provisioner && volume.region !== region.wanted)
        .map((volume) => strandedVolume(volume, cause)),
    );
  });
}

/** `deletedClaims` go in the same run, before their driver. */
export async function removedDriverLosses(
  saved: SavedStack,
  guard: DataGuard,
  deletedClaims: readonly string[],
): Promise<Loss[]> {
  const losses = [...saved.byName<object, VolumesInputs>(volumesGone.kind)].map(async ([name, { outputs }]) => {
    const driver = saved.outputsOf<{ provisioner: string }>('StorageClass', name)?.provisioner;
    if (!driver || guard.keeps(`driver ${driver}`)) return [];
    return volumesAt(outputs.kubeconfig).then(
      (volumes) =>
        volumes
          .filter((volume) => volume.driver === driver && !deletedClaims.includes(volume.claim))
          .map(withoutDriver),
      leaveToTheStep,
    );
  });
  return (await Promise.all(losses)).flat();
}
