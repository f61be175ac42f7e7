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
  /** Saved with this step, it is the one that the driver has reached. Later runs keep to it. */
  readonly chartVersion?: string;
}

export const withoutDriver = (volume: BoundVolume): Loss =>
  strandedVolume(volume, `its driver, ${volume.driver}, would be removed`);

// A CSI driver stays when only its class is renamed.
const driversOfThisRun = new Set<string | undefined>();

/** A deleted claim is not yet a deleted disk: the driver does that afterwards, and must still be there. */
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
      const left = volumesBeingDeleted(
        className,
        volumes,
        await api.list<PersistentVolumeClaim>('/api/v1/persistentvolumeclaims'),
      );
      if (left.length > 0) throw new Error(`${left.join(', ')} still there; see \`kubectl describe pv\``);
      const held = (await boundVolumes(api)).filter((volume) => volume.className === className);
      demandConsent(held.filter(({ driver }) => driver && !driversOfThisRun.has(driver)).map(withoutDriver));
    });
  },
};

/** Not those that a claim still holds or that are set to Retain: someone keeps them on purpose. */
export function volumesBeingDeleted(
  className: string,
  volumes: readonly PersistentVolume[],
  claims: readonly PersistentVolumeClaim[],
): string[] {
  const held = new Set(claims.flatMap(({ metadata }) => (metadata.deletionTimestamp ? [] : metadata.uid)));
  return volumes
    .filter(({ spec }) => spec.storageClassName === className && spec.persistentVolumeReclaimPolicy === 'Delete')
    .filter(({ spec }) => spec.claimRef?.uid && !held.has(spec.claimRef.uid))
    .map(({ metadata }) => metadata.name);
}
