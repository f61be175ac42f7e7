// Helm installs the CRDs of a chart's `crds/` folder once, and never upgrades them.
import type { KubernetesApi } from '../../../lib/kubernetes/api';
import { objectsOfManifest } from '../../../lib/kubernetes/helm-records';
import { permanentIfRefused } from '../../../lib/kubernetes/http-status';
import type { KubernetesObject, LiveObject } from '../../../lib/kubernetes/objects';
import { waitFor } from '../../../lib/retry';
import { isMapping } from '../../../lib/schema/normalize';
import { whyUnmet } from '../operator/condition';
import { CRD, typeOf } from '../operator/objects';
import { type ChartFiles, type Dependency, metadataOf, subchartsOf } from './files';
import { mergeHelmValues, parseValues, type Values } from './values';

export const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
/** This annotation names the chart that upgrades a CRD. */
const OWNER = 'proxmox-eksd/chart';

const valueAt = (values: Values, path: string): unknown =>
  path.split('.').reduce<unknown>((inner, key) => (isMapping(inner) ? inner[key] : undefined), values);

/** As in Helm, the first condition that is set decides. Otherwise, any tag that is true outweighs those that are false. */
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

/** A CRD that something else has installed is left as it is, since this chart's copy may be older. */
export async function applyCrds(api: KubernetesApi, files: ChartFiles, values: Values, seconds: number): Promise<void> {
  const chart = metadataOf(files).name;
  const crds = crdsOf(files, values);
  for (const { metadata, ...crd } of crds) {
    const { name, labels, annotations } = metadata;
    await waitFor(`the CRD ${name} to be applied`, seconds, async () => {
      const live = await api.find<LiveObject>(`${CRDS}/${name}`).catch(permanentIfRefused);
      if (live && live.metadata.annotations?.[OWNER] !== chart) {
        console.warn(
          `The chart ${chart} leaves the CRD ${name} as it is. To let it upgrade that, annotate it with ${OWNER}=${chart}`,
        );
        return;
      }
      const ours = { name, labels, annotations: { ...annotations, [OWNER]: chart } };
      await api.apply(`${CRDS}/${name}`, { ...crd, metadata: ours, status: undefined }).catch(permanentIfRefused);
    });
  }
  for (const { metadata } of crds) {
    await waitFor(`the CRD ${metadata.name} to be served`, seconds, async () => {
      const live = await api.call<LiveObject>('GET', `${CRDS}/${metadata.name}`);
      const reason = whyUnmet(live, { type: 'Established', status: 'True' });
      if (reason) throw new Error(reason);
    });
  }
}
