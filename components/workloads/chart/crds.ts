// Helm installs the CRDs of a chart's `crds/` folder once, and never upgrades them.
import { coerce } from 'semver';
import type { KubernetesApi } from '../../../lib/kubernetes/api';
import { objectsOfManifest } from '../../../lib/kubernetes/helm-records';
import { permanentIfRefused } from '../../../lib/kubernetes/http-status';
import { type KubernetesObject, type LiveObject, typeOf } from '../../../lib/kubernetes/objects';
import { waitFor } from '../../../lib/retry';
import { whyUnmet } from '../operator/condition';
import { CRD } from '../operator/objects';
import { type ChartFiles, type ChartMetadata, type Dependency, metadataOf, subchartsOf } from './files';
import { mergeHelmValues, parseValues, valueAt, type Values } from './values';

export const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
/** These annotations name the chart that upgrades a CRD, and the version of it that last did. */
const OWNER = 'proxmox-eksd/chart';
const OWNER_VERSION = 'proxmox-eksd/chart-version';

/** As in Helm, the first condition that is set decides. Otherwise, a tag that is true outweighs false ones. */
function isEnabled({ condition, tags }: Dependency, values: Values): boolean {
  const switches = (paths: readonly string[]): boolean[] =>
    paths.map((path) => valueAt(values, path.trim())).filter((value) => typeof value === 'boolean');
  const byTag = switches((tags ?? []).map((tag) => `tags.${tag}`));
  return switches(condition?.split(',') ?? [])[0] ?? (byTag.length === 0 || byTag.includes(true));
}

const defaultsOf = (files: ChartFiles): Values => parseValues(files.get('values.yaml') ?? '');

/** The CRDs in the `crds/` folders of the chart and of the subcharts that these values turn on. */
export function crdsOf(files: ChartFiles, given: Values): KubernetesObject[] {
  const own = [...files]
    .filter(([path]) => /^crds\/.*\.(ya?ml|json)$/i.test(path))
    .flatMap(([, content]) => objectsOfManifest(content.toString()));
  const values = mergeHelmValues(defaultsOf(files), given);
  const inherited = subchartsOf(files).flatMap((subchart) => {
    const { name } = metadataOf(subchart);
    const uses = metadataOf(files).dependencies?.filter((dependency) => dependency.name === name) ?? [];
    return (uses.length > 0 ? uses : [{ name }]).flatMap((use: Dependency) => {
      const key = use.alias ?? name;
      const all = mergeHelmValues({ [key]: defaultsOf(subchart) }, values);
      return isEnabled(use, all) ? crdsOf(subchart, { ...(all[key] as Values), tags: all.tags }) : [];
    });
  });
  return [...own.filter((object) => typeOf(object) === CRD), ...inherited];
}

/**
 * An older CRD would make Kubernetes drop the newer fields from its objects. So this leaves a CRD as it is if a later
 * version of the chart has installed it, or something else has.
 */
async function applyCrd(api: KubernetesApi, crd: KubernetesObject, chart: ChartMetadata): Promise<void> {
  const { name, labels } = crd.metadata;
  const annotations = { ...crd.metadata.annotations, [OWNER]: chart.name, [OWNER_VERSION]: chart.version };
  const ours = { ...crd, metadata: { name, labels, annotations }, status: undefined };
  const live = await api.find<LiveObject & { metadata: { resourceVersion: string } }>(`${CRDS}/${name}`);
  if (!live) return api.call('POST', CRDS, ours);
  const { annotations: marks = {}, resourceVersion } = live.metadata;
  const [installed, wanted] = [marks[OWNER_VERSION], chart.version].map((text) =>
    coerce(text, { includePrerelease: true }),
  );
  if (marks[OWNER] !== chart.name) {
    const remedy = `to let it upgrade the CRD, annotate that with ${OWNER}=${chart.name}`;
    console.warn(`The chart ${chart.name} did not install the CRD ${name}, and leaves it as it is; ${remedy}`);
  } else if (!installed || !wanted || wanted.compare(installed) >= 0) {
    // The resource version makes this fail if another release of the chart has just changed the CRD.
    await api.apply(`${CRDS}/${name}`, { ...ours, metadata: { ...ours.metadata, resourceVersion } });
  }
}

export async function applyCrds(api: KubernetesApi, files: ChartFiles, values: Values, seconds: number): Promise<void> {
  const crds = crdsOf(files, values);
  for (const crd of crds) {
    await waitFor(`the CRD ${crd.metadata.name} to be applied`, seconds, () =>
      applyCrd(api, crd, metadataOf(files)).catch(permanentIfRefused),
    );
  }
  for (const { metadata } of crds) {
    await waitFor(`the CRD ${metadata.name} to be served`, seconds, async () => {
      const live = await api.call<LiveObject>('GET', `${CRDS}/${metadata.name}`);
      const reason = whyUnmet(live, { type: 'Established', status: 'True' });
      if (reason) throw new Error(reason);
    });
  }
}
