import { entryFor, type Loss } from '../data-loss/consent';
import type { PersistentVolume } from './objects';

export const REGION_LABEL = 'topology.kubernetes.io/region';

/** Either of the two clients. */
export interface ApiCaller {
  call<T>(method: string, path: string, body?: object): Promise<T>;
}

/** A PersistentVolume that a claim holds. */
export interface BoundVolume {
  readonly name: string;
  /** As `namespace/name`. */
  readonly claim: string;
  readonly claimUid: string;
  readonly className?: string;
  /** The CSI driver, or else the provisioner that made the volume. */
  readonly driver?: string;
  /** Set if the volume is a part of that node. */
  readonly node?: string;
  /** Set if only nodes of that region can attach it. */
  readonly region?: string;
}

// Drivers for local disks, such as TopoLVM and OpenEBS, have labels of their own for the node's name.
const namesNode = (key: string): boolean => /^metadata\.name$|\/(hostname|node|nodename)$/i.test(key);

/** The one value to which the volume's node affinity ties a key, if there is only one. */
function requiredValue({ spec }: PersistentVolume, isWanted: (key: string) => boolean): string | undefined {
  const values = (spec.nodeAffinity?.required?.nodeSelectorTerms ?? [])
    .flatMap(({ matchExpressions = [], matchFields = [] }) => [...matchExpressions, ...matchFields])
    .flatMap(({ key, values: listed = [] }) => (isWanted(key) ? listed : []));
  return new Set(values).size === 1 ? values[0] : undefined;
}

export async function boundVolumes(api: ApiCaller): Promise<BoundVolume[]> {
  const { items } = await api.call<{ items: PersistentVolume[] }>('GET', '/api/v1/persistentvolumes');
  return items.flatMap((volume) => {
    const { metadata, spec, status } = volume;
    if (!spec.claimRef || status?.phase !== 'Bound') return [];
    return {
      name: metadata.name,
      claim: `${spec.claimRef.namespace}/${spec.claimRef.name}`,
      claimUid: spec.claimRef.uid,
      className: spec.storageClassName,
      driver: spec.csi?.driver ?? metadata.annotations?.['pv.kubernetes.io/provisioned-by'],
      node: requiredValue(volume, namesNode),
      region: requiredValue(volume, (key) => key === REGION_LABEL),
    };
  });
}

/** The entry that permits the deletion of this claim's volume, whichever edit would cause it. */
export const volumeEntry = ({ claim, claimUid }: Pick<BoundVolume, 'claim' | 'claimUid'>): string =>
  entryFor(`volume/${claim}`, claimUid);

/** Its entry is not that of the volume's deletion, so consent to the one doesn't cover the other. */
export const strandedVolume = ({ claim, claimUid }: BoundVolume, cause: string): Loss => ({
  entry: entryFor(`stranded-volume/${claim}`, claimUid),
  what: `The volume of claim ${claim} would be stranded, as ${cause}`,
});
