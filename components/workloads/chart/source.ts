// Works out where a chart comes from, out of the forms in which people write `repository`, `chart` and `version`.
import { existsSync } from 'node:fs';
import { isOci, type RemoteChart, withoutV } from '../../../lib/mirrors/chart-download';
import type { Problem } from '../../../lib/schema/problems';
import { projectPath } from '../../../lib/schema/project';
import { type ChartSettings, EXACT_VERSION } from './settings';

/** A chart to download, or the path of one in the project. */
export type ChartSource = RemoteChart | string;

export type SourceSettings = Pick<ChartSettings, 'repository' | 'chart' | 'version'>;

const OCI_REFERENCE =
  /^(oci:\/\/[a-z0-9.-]+(?::\d+)?(?:\/[\w.-]+)*)\/([\w.-]+)(?::([\w.+-]+))?(?:@(sha256:[\da-f]{64}))?\/*$/i;
const NO_VERSION = { path: 'version', message: 'is missing; add the exact version of the chart, such as 1.2.3' };

export const isProblem = (found: ChartSource | Problem): found is Problem =>
  typeof found === 'object' && 'message' in found;

export function findSource({ repository, chart, version }: SourceSettings): ChartSource | Problem {
  if (chart && /^oci:\/\//i.test(chart)) {
    if (!repository || chart.startsWith(repository)) return fromReference('chart', chart, version);
    return { path: 'repository', message: 'is set beside a chart that names its own registry; remove it' };
  }
  if (!chart) {
    if (repository && isOci(repository)) return fromReference('repository', repository, version);
    return { path: 'chart', message: "is missing; add the chart's name in its repository, or its path in the project" };
  }
  if (chart.includes('://')) {
    return {
      path: 'chart',
      message: "is a URL; set repository to the repository's URL, and chart to the chart's name",
    };
  }
  if (!repository) return inProject(chart);
  if (/^[./]|\.tgz$/.test(chart))
    return { path: 'repository', message: 'is set beside the path of a chart; remove it' };
  if (isOci(repository)) return inRegistry(repository, chart, version);
  // Instructions say `helm install NAME ALIAS/CHART`, where the alias stands for the repository.
  const name = /^(?:[\w.-]+\/)?([\w.-]+)$/.exec(chart)?.[1];
  if (!name) return { path: 'chart', message: "is not a chart's name; use one such as redis" };
  return version ? { repository, chart: name, version } : NO_VERSION;
}

/** For settings that the rules have accepted. */
export const sourceOf = (settings: SourceSettings): ChartSource => findSource(settings) as ChartSource;

function inProject(chart: string): string | Problem {
  const path = chart.replace(/(\/Chart\.yaml)?\/*$/, '').replace(/^(\.\/)+/, '');
  if (existsSync(projectPath(path))) return path.startsWith('/') ? path : `./${path}`;
  const remedy = /^[./]|\.tgz$/.test(chart) ? 'correct the path' : 'correct the path, or add repository';
  return {
    path: 'chart',
    message: `is ${JSON.stringify(chart)}, which is no folder or file in the project; ${remedy}`,
  };
}

function inRegistry(repository: string, chart: string, version?: string): RemoteChart | Problem {
  const [, , last] = OCI_REFERENCE.exec(repository) ?? [];
  if (last !== chart) return fromReference('chart', `${repository}/${chart}`, version);
  const remedy = `remove repository, and set chart to ${repository} or ${repository}/${chart}`;
  return {
    path: 'repository',
    message: `ends in the chart's name, so it may or may not be the whole reference; ${remedy}`,
  };
}

function fromReference(path: string, reference: string, given?: string): RemoteChart | Problem {
  const [, repository, chart, tag, digest] = OCI_REFERENCE.exec(reference) ?? [];
  if (!repository || !chart) {
    return { path, message: 'is not a reference such as oci://harbor.example.net/charts/shop, with no password' };
  }
  const tagged = tag?.replace('_', '+');
  if (tagged && !EXACT_VERSION.test(tagged))
    return { path, message: `has the tag ${tag}; use an exact version, such as 1.2.3` };
  if (tagged && given && withoutV(tagged) !== withoutV(given)) {
    return { path: 'version', message: `is ${given}, but ${path} has the tag ${tag}; remove one of them` };
  }
  const version = tagged ?? given;
  return version ? { repository: repository.toLowerCase(), chart, version, ...(digest && { digest }) } : NO_VERSION;
}
