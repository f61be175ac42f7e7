import { randomUUID } from 'node:crypto';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { digest } from '../../../lib/digest';
import { Unreachable } from '../../../lib/http';
import { KubernetesApi } from '../../../lib/kubernetes/api';
import { contentOf, type ReleaseName, releaseRecords } from '../../../lib/kubernetes/helm-records';
import { isUnfinished, prepareRetry } from '../../../lib/kubernetes/helm-recovery';
import { permanentIfRefused, tolerate } from '../../../lib/kubernetes/http-status';
import { type ChartRoute, downloadChart, type Login } from '../../../lib/mirrors/chart-download';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { isUnknown } from '../../../lib/pulumi/unofficial/sdk';
import { messageOf, PermanentError, waitFor } from '../../../lib/retry';
import { projectPath } from '../../../lib/schema/project';
import { CRD, identityOf, type KubeObject } from '../operator/objects';
import { applyCrds } from './crds';
import { readArchive, readChart } from './files';
import { claimsOf, deletedOfType, installed, pathOf, type ReleaseInputs, RESOURCE_POLICY } from './holdings';
import { takenName } from './lifetime';
import { assertInstallable } from './rules';
import type { ChartSource } from './source';
import type { Values } from './values';

/** The start of the description of each revision that this package has installed. */
export const OUR_DESCRIPTION = 'proxmox-eksd ';

export interface RevisionInputs extends ReleaseInputs {
  readonly source: ChartSource;
  /** The digest of a chart in the project. */
  readonly content?: string;
  readonly route?: ChartRoute;
  readonly login?: Login;
  /** The values as JSON, in which a null survives whatever passes it on. */
  readonly values: string;
  readonly skipCrds: boolean;
  /** Whether the stack's state has the release. */
  readonly isSaved: boolean;
}

export interface Upgrade {
  /** It is new each time, and goes into the release's description, so that Helm always runs after this step has. */
  readonly id: string;
  /** The objects that Helm will keep if the new revision no longer has them. */
  readonly spared: readonly string[];
}

/** Where Helm finds the chart. The path is saved in the state, so it is relative to the project. */
export function chartPath(source: ChartSource): string {
  if (typeof source === 'string') return source;
  const { repository, chart, version, digest: pinned } = source;
  return `./node_modules/.cache/proxmox-eksd/${chart}-${version}-${digest([repository, pinned]).slice(0, 8)}.tgz`;
}

/** Does all that must come before Helm installs or upgrades. It downloads the chart in every run, also in a preview. */
export const chartRevision: Lifecycle<RevisionInputs, { result: Upgrade }> = {
  kind: 'ChartRevision',
  notStored: ['kubeconfig', 'route', 'login', 'isSaved'],

  async check(news) {
    try {
      await download(news);
      return [];
    } catch (error) {
      // The preview of a cluster that doesn't exist yet needs no network.
      const isNew = !news.isSaved && isUnknown(news.kubeconfig);
      if (!isNew || !((error as Error).cause instanceof Unreachable)) return [messageOf(error)];
      console.warn(`Skipped the check of a chart, because ${messageOf(error)}`);
      return [];
    }
  },

  async needsUpdate(news) {
    if (!news.isSaved) return true;
    return !isUnknown(news.kubeconfig) && isUnfinished(await KubernetesApi.from(news.kubeconfig), news);
  },

  create: prepare,
  update: (_olds, news) => prepare(news),
};

async function download({ source, route, login }: RevisionInputs): Promise<void> {
  if (typeof source === 'string' || !route || isUnknown(login)) return;
  const archive = await downloadChart(source, route, login);
  try {
    assertInstallable(readArchive(archive), source.version);
  } catch (error) {
    throw new Error(`the chart ${source.chart} ${source.version} from ${source.repository} ${messageOf(error)}`, {
      cause: error,
    });
  }
  // Another release or stack may be reading the same file.
  const path = projectPath(chartPath(source));
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, archive, { mode: 0o600 });
  await rename(draft, path);
}

async function prepare(inputs: RevisionInputs): Promise<{ result: Upgrade }> {
  const { kubeconfig, source, values, seconds } = inputs;
  const api = await KubernetesApi.from(kubeconfig);
  const spared = await waitFor("Helm's records of the release", seconds, async () => {
    await (inputs.isSaved ? prepareRetry : prepareInstall)(api, inputs).catch(permanentIfRefused);
    return spareData(api, inputs).catch(permanentIfRefused);
  });
  if (!inputs.skipCrds) await applyCrds(api, readChart(chartPath(source)), JSON.parse(values) as Values, seconds);
  return { result: { id: randomUUID().slice(0, 8), spared } };
}

/** Helm refuses to install while any record has the name. Once they are gone, it adopts the objects that exist. */
async function prepareInstall(api: KubernetesApi, release: ReleaseName): Promise<void> {
  const records = await releaseRecords(api, release);
  const deployed = records.find(({ status }) => status === 'deployed');
  if (deployed && !contentOf(deployed).info.description?.startsWith(OUR_DESCRIPTION)) {
    throw new PermanentError(takenName(release));
  }
  for (const { path } of records) await api.remove(path);
}

/**
 * No preview can tell which objects an upgrade drops, so those that hold data get Helm's `keep` policy. An upgrade
 * reads that from the live object, whereas an uninstall reads it from the chart.
 */
async function spareData(api: KubernetesApi, inputs: ReleaseInputs): Promise<string[]> {
  const release = await installed(api, inputs);
  const holders = new Set([
    ...(await claimsOf(api, release)).flatMap(({ holder }) => holder ?? []),
    ...deletedOfType(release, CRD),
    ...deletedOfType(release, 'Namespace'),
  ]);
  const metadata = { annotations: { [RESOURCE_POLICY]: 'keep' } };
  for (const holder of holders) {
    const path = await pathOf(api, holder, release);
    if (path) await api.call('PATCH', path, { metadata }).catch(tolerate(404));
  }
  return [...holders].map((holder) => identityOf(holder as KubeObject));
}
