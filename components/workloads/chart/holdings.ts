// Finds the data that a release holds, from Helm's own record of its objects and from what is in the cluster.
import escapeRegExp from 'lodash.escaperegexp';
import { entryFor, type Loss } from '../../../lib/data-loss/consent';
import type { KubernetesApi } from '../../../lib/kubernetes/api';
import { collectionOf } from '../../../lib/kubernetes/discovery';
import { namespaceOf, objectsOfRecord, type ReleaseName, releaseRecords } from '../../../lib/kubernetes/helm-records';
import {
  type KubernetesObject,
  type LiveObject,
  type PersistentVolumeClaim,
  typeOf,
} from '../../../lib/kubernetes/objects';
import { volumeEntry } from '../../../lib/kubernetes/volumes';
import { listCustomObjects, shortList } from '../operator/live';
import { CRD, kindsOf, type KubeObject } from '../operator/objects';
import { CRDS } from './crds';

export const RESOURCE_POLICY = 'helm.sh/resource-policy';
export const isKept = ({ metadata }: LiveObject): boolean => metadata.annotations?.[RESOURCE_POLICY] === 'keep';

/** A release, with the objects of its newest revision. */
export interface Installed extends ReleaseName {
  readonly objects: readonly KubernetesObject[];
}

export interface ReleaseInputs extends ReleaseName {
  readonly kubeconfig: string;
  readonly seconds: number;
}

export async function installed(api: KubernetesApi, { name, namespace }: ReleaseName): Promise<Installed> {
  const [newest] = await releaseRecords(api, { name, namespace });
  return { name, namespace, objects: newest ? objectsOfRecord(newest) : [] };
}

/** Returns undefined if the cluster doesn't serve the object's kind. */
export async function pathOf(
  api: KubernetesApi,
  object: KubernetesObject,
  release: ReleaseName,
): Promise<string | undefined> {
  const collection = await collectionOf(api, { ...object, namespace: namespaceOf(object, release) });
  return collection && `${collection}/${encodeURIComponent(object.metadata.name)}`;
}

export interface HeldClaim {
  /** The claim, as `namespace/name`. */
  readonly claim: string;
  readonly live: PersistentVolumeClaim;
  /** The release's object whose deletion deletes the claim, if any. A StatefulSet usually leaves its claims. */
  readonly holder?: KubernetesObject;
}

function isFromTemplate({ metadata }: PersistentVolumeClaim, object: KubernetesObject): boolean {
  if (typeOf(object) !== 'StatefulSet.apps') return false;
  const templates =
    (object as { spec?: { volumeClaimTemplates?: LiveObject[] | null } }).spec?.volumeClaimTemplates ?? [];
  return templates.some((template) =>
    new RegExp(`^${escapeRegExp(`${template.metadata.name}-${object.metadata.name}`)}-\\d+$`).test(metadata.name),
  );
}

/** The release's own claims, those of its StatefulSets, and those that its objects own, except what the chart keeps. */
export async function claimsOf(api: KubernetesApi, release: Installed): Promise<HeldClaim[]> {
  const objects = release.objects.filter((object) => !isKept(object));
  const namespaces = [...new Set(objects.map((object) => namespaceOf(object, release)))];
  const lists = namespaces.map(async (namespace) => {
    const neighbours = objects.filter((object) => namespaceOf(object, release) === namespace);
    const claims = await api.list<PersistentVolumeClaim>(`/api/v1/namespaces/${namespace}/persistentvolumeclaims`);
    return claims.flatMap((live) => {
      const { name, ownerReferences = [] } = live.metadata;
      const holder = neighbours.find(({ kind, metadata }) =>
        [{ kind: 'PersistentVolumeClaim', name }, ...ownerReferences].some(
          (one) => one.kind === kind && one.name === metadata.name,
        ),
      );
      const isHeld = holder ?? (!isKept(live) && neighbours.some((object) => isFromTemplate(live, object)));
      return isHeld ? { claim: `${namespace}/${name}`, live, holder } : [];
    });
  });
  return (await Promise.all(lists)).flat();
}

export const deletedOfType = ({ objects }: Installed, type: string): KubernetesObject[] =>
  objects.filter((object) => typeOf(object) === type && !isKept(object));

export type ChartLoss = Loss & { readonly claim?: string };

/**
 * What an uninstall would delete: volumes, and people's objects of the release's CRDs. An object with an owner is a
 * controller's, and `companions` are deleted before the release anyway.
 */
export async function uninstallLosses(
  api: KubernetesApi,
  release: Installed,
  companions: readonly string[] = [],
): Promise<ChartLoss[]> {
  const volumes = (await claimsOf(api, release))
    .filter(({ live }) => live.spec.volumeName)
    .map(({ claim, live }) => ({
      claim,
      entry: volumeEntry({ claim, claimUid: live.metadata.uid ?? '' }),
      what: `${uninstalling(release)} the claim ${claim} with its volume`,
    }));
  const own = new Set(
    release.objects.flatMap((object) =>
      ['', `${namespaceOf(object, release)}/`].map((prefix) => `${typeOf(object)} ${prefix}${object.metadata.name}`),
    ),
  );
  const crds = deletedOfType(release, CRD).map(async (crd) => {
    const { name } = crd.metadata;
    const objects = await listCustomObjects(api, kindsOf([crd as KubeObject]));
    const others = objects
      .filter(({ metadata }) => !metadata.ownerReferences && !companions.includes(metadata.uid ?? ''))
      .map(({ label }) => label)
      .filter((label) => !own.has(label));
    if (others.length === 0) return [];
    const { metadata } = await api.call<LiveObject>('GET', `${CRDS}/${name}`);
    const what = `${uninstalling(release)} the CRD ${name}, and with it ${shortList(others)}`;
    return { entry: entryFor(`crd/${name}`, metadata.uid), what };
  });
  return [...volumes, ...(await Promise.all(crds)).flat()];
}

export const uninstalling = ({ name, namespace }: ReleaseName): string =>
  `The Helm release ${namespace}/${name} would be uninstalled, which deletes`;
