import { demandConsent, type Loss } from '../../../lib/data-loss/consent';
import { KubernetesApi } from '../../../lib/kubernetes/api';
import type { PersistentVolume, PersistentVolumeClaim } from '../../../lib/kubernetes/objects';
import { type BoundVolume, boundVolumes, strandedVolume } from '../../../lib/kubernetes/volumes';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { waitFor } from '../../../lib/retry';

const SECONDS = 600;

export interface VolumesInputs {
  readonly kubeconfig: string;
  readonly className: string;
  readonly provisioner: string;
  /** The chart version that was last installed successfully. Later runs stay on it unless the user sets another. */
  readonly chartVersion?: string;
}

export const withoutDriver = (volume: BoundVolume): Loss =>
  strandedVolume(volume, `its driver, ${volume.driver}, would be removed`);

// The drivers that the program still declares. Renaming a class deletes its step, but keeps a CSI driver.
const driversOfThisRun = new Set<string | undefined>();

/**
 * Waits on delete until the class's volumes are gone. The driver deletes a disk some time after its claim, so it must
 * not be removed before that.
 */
export const volumesGone: Lifecycle<VolumesInputs> = {
  kind: 'Volumes',
  notStored: ['provisioner'],
  check({ provisioner }) {
    driversOfThisRun.add(provisioner);
    return [];
  },
  replaces: (olds, news) => olds.className !== news.className,
  async delete({ kubeconfig, className }) {
    const api = await KubernetesApi.from(kubeconfig);
    await waitFor(`the volumes of class ${className} to be deleted`, SECONDS, async () => {
      const volumes = await api.list<PersistentVolume>('/api/v1/persistentvolumes');
      const remaining = volumesBeingDeleted(
        className,
        volumes,
        await api.list<PersistentVolumeClaim>('/api/v1/persistentvolumeclaims'),
      );
      if (remaining.length > 0)
        throw new Error(`not deleted yet: ${remaining.join(', ')}; see \`kubectl describe pv\``);
      const bound = (await boundVolumes(api)).filter((volume) => volume.className === className);
      demandConsent(bound.filter(({ driver }) => driver && !driversOfThisRun.has(driver)).map(withoutDriver));
    });
  },
};

/** Leaves out volumes that a claim still uses or whose reclaim policy is Retain, because those are kept on purpose. */
export function volumesBeingDeleted(
  className: string,
  volumes: readonly PersistentVolume[],
  claims: readonly PersistentVolumeClaim[],
): string[] {
  const bound = new Set(claims.flatMap(({ metadata }) => (metadata.deletionTimestamp ? [] : metadata.uid)));
  return volumes
    .filter(({ spec }) => spec.storageClassName === className && spec.persistentVolumeReclaimPolicy === 'Delete')
    .filter(({ spec }) => spec.claimRef?.uid && !bound.has(spec.claimRef.uid))
    .map(({ metadata }) => metadata.name);
}
