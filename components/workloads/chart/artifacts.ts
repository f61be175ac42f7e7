import type { RequiredArtifacts } from '../../../lib/contracts/artifacts';
import type { ChartSettings } from './settings';
import { sourceOf, type SourceSettings } from './source';

type ListedChart = SourceSettings & Pick<ChartSettings, 'values' | 'login'> & { release: string; namespace: string };

/** `entry` is the chart's name in the stack file. Without it, the chart has no items in the stack's secrets. */
export function chartArtifacts(chart: ListedChart, entry = ''): RequiredArtifacts {
  const { release, namespace, values, login } = chart;
  return {
    sdks: ['@pulumi/kubernetes'],
    helmCharts: [{ source: sourceOf(chart), release, namespace, values, username: login?.username, entry }],
  };
}
