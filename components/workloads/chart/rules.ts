import { withoutV } from '../../../lib/mirrors/chart-download';
import { messageOf } from '../../../lib/retry';
import type { Problem } from '../../../lib/schema/problems';
import type { Rule } from '../../../lib/schema/read';
import { type ChartFiles, metadataOf, readChart, subchartsOf } from './files';
import { type ChartSettings, releaseName } from './settings';
import { findSource, isProblem } from './source';
import { readValuesFile } from './values';

export function chartRules(name: string, hasPassword: boolean): Rule<ChartSettings>[] {
  return [
    sourceRule,
    valuesFilesRule,
    (settings) => releaseRule(name, settings),
    (settings) => passwordRule(name, settings, hasPassword),
  ];
}

function* sourceRule(settings: ChartSettings): Iterable<Problem> {
  const source = findSource(settings);
  if (isProblem(source)) yield source;
  if (typeof source !== 'string') return;
  const { version } = settings;
  try {
    assertInstallable(readChart(source), version);
  } catch (error) {
    yield { path: 'chart', message: messageOf(error) };
  }
  if (settings.login) yield { path: 'login', message: 'is set for a chart in the project; remove it' };
}

/** The error continues a sentence whose subject is the chart. */
export function assertInstallable(files: ChartFiles, wanted: string | undefined): void {
  const { version, type, dependencies } = metadataOf(files);
  if (type === 'library')
    throw new Error("is a library chart, which can't be installed; use a chart that depends on it");
  if (wanted && withoutV(wanted) !== withoutV(version)) {
    throw new Error(`has the version ${version} in its Chart.yaml, and not ${wanted}; correct one of them`);
  }
  const present = subchartsOf(files).map((subchart) => metadataOf(subchart).name);
  const missing = (dependencies ?? []).map(({ name }) => name).filter((name) => !present.includes(name));
  if (missing.length > 0)
    throw new Error(`lacks ${missing.join(', ')} in its charts/ folder; run \`helm dependency build\``);
}

function* valuesFilesRule({ valuesFiles }: ChartSettings): Iterable<Problem> {
  for (const [index, path] of valuesFiles.entries()) {
    try {
      readValuesFile(path);
    } catch (error) {
      yield { path: `valuesFiles[${index}]`, message: messageOf(error) };
    }
  }
}

function* releaseRule(name: string, { release }: ChartSettings): Iterable<Problem> {
  if (release || releaseName.safeParse(name).data === name) return;
  const remedy = 'add one of at most 53 lower-case letters, digits and inner hyphens';
  yield { path: 'release', message: `is missing, and Helm refuses ${name} as a release's name; ${remedy}` };
}

function* passwordRule(name: string, { login }: ChartSettings, hasPassword: boolean): Iterable<Problem> {
  if (!login || hasPassword) return;
  yield {
    path: 'login',
    message: `has no password; set the secret chartPasswords to {"${name}": "…"} (password in code)`,
  };
}
