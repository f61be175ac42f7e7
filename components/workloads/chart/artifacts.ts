import type { RequiredArtifacts } from '../../../lib/contracts/artifacts';
import type { ChartSettings } from './settings';
import { sourceOf, type SourceSettings } from './source';

type ListedChart = SourceSettings & Pick<ChartSettings, 'values' | 'login'> & { release: string; namespace: string };

/** `entry` is the name under which `chartPasswords` has the password of `login`. */
export function chartArtifacts(chart: ListedChart, entry: string = chart.release): RequiredArtifacts {
  const { release, namespace, values, login } = chart;
  return {
    sdks: ['@pulumi/kubernetes'],
    helmCharts: [{ source: sourceOf(chart), release, namespace, values, login: login && { ...login, entry } }],
  };
}
