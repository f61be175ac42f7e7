// Fetches the charts of a stack's HelmChart components as `up` would, for `artifacts` and `doctor`.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inProject, mergeHelmValues, parseChartValues, parsePasswords, passwordOf } from '../../config/tooling';
import type { RequiredHelmChart } from '../../lib/contracts/artifacts';
import { chartLogin, chartRoute, downloadChart } from '../../lib/mirrors/chart-download';
import { imagesOfChart } from '../../lib/mirrors/render';
import type { Mirrors } from '../../lib/mirrors/settings';
import { messageOf } from '../../lib/retry';
import type { StackClient } from '../client';

export interface ChartAccess extends Pick<StackClient, 'dir' | 'env'> {
  readonly mirrors: Mirrors;
  readonly secrets: Readonly<Partial<Record<string, string>>>;
}

/** Returns the path of a chart in the project, and the archive of any other. */
export async function fetchChart(
  { source, username, entry }: RequiredHelmChart,
  { dir, mirrors, secrets: { chartPasswords = '{}', registryPasswords = '{}' } }: ChartAccess,
): Promise<Buffer | string> {
  if (typeof source === 'string') return source;
  const own = username ? { username, password: passwordOf('chartPasswords', entry, chartPasswords) } : undefined;
  const login = chartLogin(source, mirrors, own, parsePasswords('registryPasswords', 'docker.io', registryPasswords));
  return downloadChart(
    source,
    inProject(dir, () => chartRoute(source, mirrors)),
    login,
  );
}

export async function imagesOfHelmChart(chart: RequiredHelmChart, access: ChartAccess): Promise<string[]> {
  const { release: name, namespace, entry } = chart;
  const fetched = await fetchChart(chart, access).catch((error: unknown) => {
    throw new Error(`The images of the chart ${name} are not listed: ${messageOf(error)}`, { cause: error });
  });
  const values = mergeHelmValues(chart.values, parseChartValues(access.secrets.chartValues ?? '')[entry] ?? {});
  const render = (path: string): Promise<string[]> =>
    imagesOfChart({ chart: path, name, namespace, values }, { cwd: access.dir, env: access.env });
  if (typeof fetched === 'string') return render(fetched);
  const folder = await mkdtemp(join(tmpdir(), 'chart-'));
  const path = join(folder, 'chart.tgz');
  return writeFile(path, fetched)
    .then(() => render(path))
    .finally(() => rm(folder, { recursive: true }));
}
