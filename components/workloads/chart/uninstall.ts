// What must happen before and after Helm uninstalls a release.
import { consentOfThisRun, demandConsent } from '../../../lib/data-loss/consent';
import { digest } from '../../../lib/digest';
import type { KubernetesApi } from '../../../lib/kubernetes/api';
import { contentOf, editRecord, objectsOfRecord } from '../../../lib/kubernetes/helm-records';
import { type ReleaseName, releaseRecords } from '../../../lib/kubernetes/helm-records';
import { tolerate } from '../../../lib/kubernetes/http-status';
import type { LiveObject } from '../../../lib/kubernetes/objects';
import { waitFor } from '../../../lib/retry';
import { listCustomObjects, shortList } from '../operator/live';
import { CRD, kindsOf, type KubeObject } from '../operator/objects';
import { claimsOf, deletedOfType, type HeldClaim, type Installed, installed, isKept } from './holdings';
import { pathOf, type ReleaseInputs, uninstallLosses } from './holdings';
import { isEmpty } from './namespace';

/** This label marks the claims and namespaces that are to be deleted once Helm has uninstalled their release. */
const DELETED_AFTER = 'proxmox-eksd/deleted-after';
const markOf = ({ name, namespace }: ReleaseName): string => digest([namespace, name]);

type MarkedType = 'persistentvolumeclaims' | 'namespaces';

async function markedFor(
  api: KubernetesApi,
  release: ReleaseName,
  type: MarkedType,
): Promise<{ name: string; path: string }[]> {
  const marked = await api.list<LiveObject>(`/api/v1/${type}?labelSelector=${DELETED_AFTER}%3D${markOf(release)}`);
  return marked.map(({ metadata: { name, namespace } }) => ({
    name,
    path: `/api/v1/${namespace ? `namespaces/${namespace}/` : ''}${type}/${name}`,
  }));
}

async function setMark(api: KubernetesApi, paths: readonly string[], mark: string | null): Promise<void> {
  const metadata = { labels: { [DELETED_AFTER]: mark } };
  for (const path of paths) await api.call('PATCH', path, { metadata }).catch(tolerate(404));
}

const claimPath = ({ claim }: HeldClaim): string =>
  `/api/v1/namespaces/${claim.replace('/', '/persistentvolumeclaims/')}`;

async function deleteMarked(
  api: KubernetesApi,
  inputs: ReleaseInputs,
  type: MarkedType,
  mayGo: (name: string) => Promise<boolean>,
): Promise<void> {
  for (const { name, path } of await markedFor(api, inputs, type)) {
    if (!(await mayGo(name))) continue;
    await api.remove(path);
    await waitFor(`${type}/${name} to be deleted`, inputs.seconds, async () => {
      if (await api.find(path)) throw new Error('it is terminating; see what still uses it with `kubectl describe`');
    });
  }
}

/**
 * Helm would leave a StatefulSet's claims, and delete a namespace whatever is in it. So this marks both for
 * `ChartName`, and takes the namespaces out of Helm's record.
 */
export async function prepareUninstall(api: KubernetesApi, inputs: ReleaseInputs): Promise<void> {
  const [record] = await releaseRecords(api, inputs);
  if (!record) return;
  const release = { ...inputs, objects: objectsOfRecord(record) };
  if (consentOfThisRun()) demandConsent(await uninstallLosses(api, release));
  // A chart with a hook for this cleans up by itself, or refuses to.
  const hasHook = contentOf(record).hooks?.some(({ events }) => events?.includes('pre-delete'));
  if (!hasHook) await finalizeCustomObjects(api, release, inputs.seconds);
  const namespaces = deletedOfType(release, 'Namespace');
  const paths = namespaces.map(({ metadata }) => `/api/v1/namespaces/${metadata.name}`);
  await setMark(api, [...(await claimsOf(api, release)).map(claimPath), ...paths], markOf(inputs));
  if (namespaces.length > 0)
    await editRecord(api, record, { objects: release.objects.filter((one) => !namespaces.includes(one)) });
}

/** Helm deletes a controller before its CRDs, which would then wait for ever for their objects' finalizers. */
async function finalizeCustomObjects(api: KubernetesApi, release: Installed, seconds: number): Promise<void> {
  const kinds = kindsOf(deletedOfType(release, CRD) as KubeObject[]);
  const held = (await listCustomObjects(api, kinds)).filter(
    ({ metadata }) => metadata.finalizers && !metadata.ownerReferences,
  );
  for (const { path } of held) await api.remove(path);
  const uids = new Set(held.map(({ metadata }) => metadata.uid));
  await waitFor("the objects of the chart's CRDs to be finalized", seconds, async () => {
    const remaining = (await listCustomObjects(api, kinds)).filter(({ metadata }) => uids.has(metadata.uid));
    if (remaining.length > 0)
      throw new Error(`${shortList(remaining.map(({ label }) => label))} still have finalizers`);
  });
}

export async function finishUninstall(api: KubernetesApi, inputs: ReleaseInputs): Promise<void> {
  await deleteMarked(api, inputs, 'persistentvolumeclaims', () => Promise.resolve(true));
  await deleteMarked(api, inputs, 'namespaces', (name) => isEmpty(api, name));
}

/** An uninstall may have failed and been undone, or the release may have taken over a claim of the one before it. */
export async function clearMarks(api: KubernetesApi, inputs: ReleaseName, held: readonly HeldClaim[]): Promise<void> {
  const stale = [
    ...(await markedFor(api, inputs, 'persistentvolumeclaims')),
    ...(await markedFor(api, inputs, 'namespaces')),
  ];
  const taken = held.filter(({ live }) => live.metadata.labels?.[DELETED_AFTER]);
  await setMark(api, [...stale.map(({ path }) => path), ...taken.map(claimPath)], null);
}

/** Pulumi's state doesn't have a release whose first install was killed, so Helm is never asked to uninstall it. */
export async function removeKilledInstall(api: KubernetesApi, inputs: ReleaseInputs): Promise<void> {
  const [record] = await releaseRecords(api, inputs);
  if (record?.status !== 'pending-install') return;
  await prepareUninstall(api, inputs);
  for (const object of (await installed(api, inputs)).objects.filter((one) => !isKept(one))) {
    const path = await pathOf(api, object, inputs);
    if (path) await api.remove(`${path}?propagationPolicy=Background`);
  }
  await api.remove(record.path);
}
