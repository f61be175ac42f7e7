// The two steps that enclose a Helm release. `ChartName` is created before it and deleted after it, and `ChartData` is
// created after it and deleted before it.
import type { ChartHoldings } from '../../../lib/contracts/chart';
import { KubernetesApi } from '../../../lib/kubernetes/api';
import { type ReleaseName, releaseRecords } from '../../../lib/kubernetes/helm-records';
import { permanentIfRefused } from '../../../lib/kubernetes/http-status';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { isUnknown } from '../../../lib/pulumi/unofficial/sdk';
import { PermanentError, waitFor } from '../../../lib/retry';
import { shortList } from '../operator/live';
import { CRD, identityOf, type KubeObject } from '../operator/objects';
import { claimsOf, deletedOfType, installed, type ReleaseInputs } from './holdings';
import { apiForDelete } from './reachable';
import { clearMarks, finishUninstall, prepareUninstall, removeKilledInstall } from './uninstall';

export const takenName = ({ name, namespace }: ReleaseName): string =>
  `the Helm release ${namespace}/${name} exists already, and this chart did not install it; ` +
  'if you renamed the chart, set its name back; otherwise use another release name, or uninstall that release first';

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
    await finishUninstall(api, olds);
  },
};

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
  async delete(olds) {
    const api = await apiForDelete(olds.kubeconfig);
    if (api) await prepareUninstall(api, olds);
  },
};

async function recordHoldings(inputs: DataInputs): Promise<Pick<ChartHoldings, 'holds'>> {
  const api = await KubernetesApi.from(inputs.kubeconfig);
  const release = await waitFor("the release's record", inputs.seconds, () => installed(api, inputs));
  const present = new Set(release.objects.map((object) => identityOf(object as KubeObject)));
  const dropped = inputs.upgrade.spared.filter((identity) => !present.has(identity));
  if (dropped.length > 0) {
    const outcome = 'That may hold data, so it was kept; delete it with kubectl';
    console.warn(`The release ${inputs.name} no longer has ${shortList(dropped)}. ${outcome}`);
  }
  const held = await claimsOf(api, release);
  await clearMarks(api, inputs, held);
  const claims = held.map(({ claim }) => `the claim ${claim}`);
  const kinds = deletedOfType(release, CRD);
  return { holds: [...claims, ...kinds.map(({ metadata }) => `all ${metadata.name}`)] };
}
