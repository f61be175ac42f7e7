import { isDeepStrictEqual } from 'node:util';
import type { ChartHoldings, ChartPreview } from '../../lib/contracts/chart';
import { componentType, stepType } from '../../lib/contracts/names';
import type { Explain } from './explanation';
import { type Resource, type Resources, UNKNOWN } from './resources';
import { shift, withAnd } from './words';

const MAX_PATHS = 10;

/** Helm's name for a release, which is shorter than the resource's. */
export const chartOf = ({ name, before, after }: Resource): string => {
  const release = (after ?? before)?.name;
  return `the chart ${typeof release === 'string' && release !== UNKNOWN ? release : name}`;
};

const listed = (items: readonly string[]): string =>
  items.length > MAX_PATHS
    ? `${items.slice(0, MAX_PATHS).join(', ')} and ${items.length - MAX_PATHS} more`
    : withAnd(items.join(', '));

/** A chart that is a component of its own is named by the plan's line already. */
function changesOf(release: Resource, resources: Resources, isOwnLine: boolean): string[] {
  const { before = {}, after = {} } = release;
  const chart = chartOf(release);
  const [from, to] = [before, after].map(({ namespace, name }) => `${namespace as string}/${name as string}`);
  if (release.operation === 'replace' && from !== to) return [`uninstalls the release ${from}, and installs ${to}`];

  // The state has the version as the chart spells it, with or without a v.
  const [oldVersion, newVersion] = [before.version, after.version] as (string | undefined)[];
  const versions =
    oldVersion?.replace(/^v/, '') === newVersion?.replace(/^v/, '')
      ? []
      : shift(isOwnLine ? 'version' : chart, oldVersion, newVersion);
  const subject = isOwnLine ? '' : `${chart} `;
  const revision = resources.beside(release, 'ChartRevision');
  const differs = (key: string): boolean => !isDeepStrictEqual(revision?.before?.[key], revision?.after?.[key]);
  const { changedValues } = (resources.get(release.parent)?.outputs ?? {}) as Partial<ChartPreview>;
  const paths = Array.isArray(changedValues) ? (changedValues as string[]) : [];
  return [
    ...versions,
    ...(versions.length === 0 && differs('content') ? [`${subject}has edited files`] : []),
    ...(versions.length === 0 && differs('source') ? [`${subject}comes from another place`] : []),
    ...(paths.length > 0 ? [`${subject}gets new values for ${listed(paths)}`] : []),
  ];
}

export const explainCharts: Explain = (owner, parts, resources) => {
  const changes = parts
    .filter(({ type, before, after }) => type.startsWith('kubernetes:helm') && before && after)
    .map((release) => ({
      release,
      sentences: changesOf(release, resources, owner.type === componentType('HelmChart')),
    }));
  return {
    sentences: changes.flatMap(({ sentences }) => sentences),
    covers: (resource) => changes.some(({ release, sentences }) => release === resource && sentences.length > 0),
  };
};

/** The data that the run deletes by uninstalling releases. */
export function chartLosses(resources: Resources): string[] {
  return resources.all
    .filter(
      ({ type, operation, retained }) =>
        type === stepType('ChartData') && /delete|replace/.test(operation) && !retained,
    )
    .flatMap(({ saved }) => {
      const { name, namespace, holds = [] } = saved as Partial<ChartHoldings>;
      return holds.length > 0 ? `Helm release ${namespace}/${name}: ${listed(holds)}` : [];
    });
}
