// The two steps that enclose a Helm release. `ChartName` is created before it and deleted after it, and `ChartData` is
// created after it and deleted before it.
import type { ChartHoldings } from '../../../lib/contracts/chart';
import { consentOfThisRun, demandConsent } from '../../../lib/data-loss/consent';
import { digest } from '../../../lib/digest';
import { KubernetesApi } from '../../../lib/kubernetes/api';
import { editRecord, objectsOfRecord, type ReleaseName, releaseRecords } from '../../../lib/kubernetes/helm-records';
import { permanentIfRefused, tolerate } from '../../../lib/kubernetes/http-status';
import type { LiveObject } from '../../../lib/kubernetes/objects';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { isUnknown } from '../../../lib/pulumi/unofficial/sdk';
import { PermanentError, waitFor } from '../../../lib/retry';
import { shortList } from '../operator/live';
import { CRD, identityOf, type KubeObject } from '../operator/objects';
import { claimsOf, deletedOfType, type HeldClaim, type Installed, isKept, pathOf, uninstallLosses } from './holdings';
import { isEmpty } from './namespace';
import { apiForDelete } from './reachable';

/** This label marks the claims and namespaces that are to be deleted once Helm has uninstalled their release. */
const DELETED_AFTER = 'proxmox-eksd/deleted-after';
const markOf = ({ name, namespace }: ReleaseName): string => digest([namespace, name]);

export interface ReleaseInputs extends ReleaseName {
  readonly kubeconfig: string;
  readonly seconds: number;
}

export async function installed(api: KubernetesApi, { name, namespace }: ReleaseName): Promise<Installed> {
  const [newest] = await releaseRecords(api, { name, namespace });
  return { name, namespace, objects: newest ? objectsOfRecord(newest) : [] };
}

export const takenName = ({ name, namespace }: ReleaseName): string =>
  `the Helm release ${namespace}/${name} exists already, and this chart did not install it; if you renamed the chart, ` +
  'set its name back; otherwise use another release name, or uninstall that release first';

/** Proves that the release's name was free, so that whatever later has that name is this stack's. */
export const chartName: Lifecycle<ReleaseInputs> = {
  kind: 'ChartName',

  // A preview ignores a cluster that doesn't answer, because the create checks again.
  async check(news, olds) {
    if (olds || isUnknown(news.kubeconfig)) return [];
    const records = await releaseRecords(await KubernetesApi.from(news.kubeconfig), news).catch(() => []);
    return records.length > 0 ? [takenName(news)] : [];
  },

  async create(news) {
    const api = await KubernetesApi.from(news.kubeconfig);
    await waitFor('the Kubernetes API', news.seconds, async () => {
      const records = await releaseRecords(api, news).catch(permanentIfRefused);
      if (records.length > 0) throw new PermanentError(takenName(news));
    });
    return {};
  },

  async delete(olds) {
    const api = await apiForDelete(olds.kubeconfig);
    if (!api) return;
    await removeKilledInstall(api, olds);
    await deleteMarked(api, olds, 'persistentvolumeclaims', () => Promise.resolve(true));
    await deleteMarked(api, olds, 'namespaces', (name) => isEmpty(api, name));
  },
};

/** Pulumi's state doesn't have a release whose first install was killed, so Helm is never asked to uninstall it. */
async function removeKilledInstall(api: KubernetesApi, inputs: ReleaseInputs): Promise<void> {
  const [record] = await releaseRecords(api, inputs);
  if (record?.status !== 'pending-install') return;
  await prepareUninstall(api, inputs);
  for (const object of (await installed(api, inputs)).objects.filter((one) => !isKept(one))) {
    const path = await pathOf(api, object, inputs);
    if (path) await api.remove(`${path}?propagationPolicy=Background`);
  }
  await api.remove(record.path);
}

type MarkedType = 'persistentvolumeclaims' | 'namespaces';

async function markedFor(api: KubernetesApi, release: ReleaseName, type: MarkedType): Promise<{ name: string; path: string }[]> {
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

const claimPath = ({ claim }: HeldClaim): string => `/api/v1/namespaces/${claim.replace('/', '/persistentvolumeclaims/')}`;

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
async function prepareUninstall(api: KubernetesApi, name: ReleaseName): Promise<void> {
  const [record] = await releaseRecords(api, name);
  if (!record) return;
  const release = { ...name, objects: objectsOfRecord(record) };
  if (consentOfThisRun()) demandConsent(await uninstallLosses(api, release));
  const namespaces = deletedOfType(release, 'Namespace');
  const paths = namespaces.map(({ metadata }) => `/api/v1/namespaces/${metadata.name}`);
  await setMark(api, [...(await claimsOf(api, release)).map(claimPath), ...paths], markOf(name));
  if (namespaces.length > 0)
    await editRecord(api, record, { objects: release.objects.filter((one) => !namespaces.includes(one)) });
}

interface DataInputs extends ReleaseInputs {
  /** The release's ID, which is unknown if Pulumi replaces the release. That makes it delete this step first. */
  readonly releaseId: string;
  /** The version that was last installed successfully. The release also saves that of a failed upgrade. */
  readonly version?: string;
  /** The result of `ChartRevision`. */
  readonly upgrade: { readonly id: string; readonly spared: readonly string[] };
}

/** Asks for consent just before an uninstall. For the plan, it records what that would delete. */
export const chartData: Lifecycle<DataInputs, Pick<ChartHoldings, 'holds'>> = {
  kind: 'ChartData',
  replaces: (olds, news) => olds.releaseId !== news.releaseId,
  create: recordHoldings,
  update: (_olds, news) => recordHoldings(news),
  async delete({ kubeconfig, name, namespace }) {
    const api = await apiForDelete(kubeconfig);
    if (api) await prepareUninstall(api, { name, namespace });
  },
};

async function recordHoldings(inputs: DataInputs): Promise<Pick<ChartHoldings, 'holds'>> {
  const api = await KubernetesApi.from(inputs.kubeconfig);
  const release = await waitFor("the release's record", inputs.seconds, () => installed(api, inputs));
  const present = new Set(release.objects.map((object) => identityOf(object as KubeObject)));
  const dropped = inputs.upgrade.spared.filter((identity) => !present.has(identity));
  if (dropped.length > 0) {
    console.warn(
      `The release ${inputs.name} no longer has ${shortList(dropped)}. That may hold data, so it was kept; delete it with kubectl`,
    );
  }
  const held = await claimsOf(api, release);
  // An uninstall may have failed and been undone, or this release may have taken over a claim of the one before it.
  const stale = [...(await markedFor(api, inputs, 'persistentvolumeclaims')), ...(await markedFor(api, inputs, 'namespaces'))];
  const taken = held.filter(({ live }) => live.metadata.labels?.[DELETED_AFTER]);
  await setMark(api, [...stale.map(({ path }) => path), ...taken.map(claimPath)], null);
  const claims = held.map(({ claim }) => `the claim ${claim}`);
  const kinds = deletedOfType(release, CRD);
  return { holds: [...claims, ...kinds.map(({ metadata }) => `all ${metadata.name}`)] };
}
