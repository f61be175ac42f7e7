import { z } from 'zod';
import { edit } from '../../../lib/schema/edit-cost';
import { dnsLabel } from '../../../lib/schema/fields';
import { collisions, type Problem, under } from '../../../lib/schema/problems';
import { applyRule, applyRules, sectionRules } from '../../../lib/schema/read';
import { orderKeys } from '../order-keys';
import { defineWorkload } from '../workload';
import { chartArtifacts } from './artifacts';
import { chartRules } from './rules';
import { chartSchema, releaseOf } from './settings';
import { releaseProblems } from './status';
import { mergeHelmValues, valuesOfFiles } from './values';

export { mergeHelmValues, parseValues } from './values';

const entrySchema = chartSchema.extend({
  ...orderKeys,
  /**
   * Whether to install the chart before all other workloads, and to remove it after them. Set this for a pod network or
   * a storage driver. Other charts come after `storage`, `addons` and `rabbitmq`.
   */
  first: z.boolean().default(false),
});

type Charts = Record<string, z.output<typeof entrySchema>>;

export const charts = defineWorkload({
  key: 'charts',
  description: 'This section installs [Helm charts](charts.md), each under a name of your choice.',
  schema: edit('live', z.record(dnsLabel, entrySchema).default({})),

  validate(section, { hasSecret }) {
    const rulesOfEach = Object.keys(section).flatMap((name) =>
      sectionRules((all: Charts) => all[name], name, chartRules(name, hasSecret('chartPasswords'))),
    );
    return [
      ...under('charts', applyRules(rulesOfEach, section)),
      ...applyRules([sharedReleases, mixedLevels], section),
    ];
  },

  artifacts: (section) =>
    Object.entries(section).map(([entry, settings]) => {
      const { name: release, namespace } = releaseOf(entry, settings);
      const values = mergeHelmValues(valuesOfFiles(settings), settings.values);
      return chartArtifacts({ ...settings, release, namespace, values }, entry);
    }),

  status: async (saved) => ({ problems: await releaseProblems(saved) }),
});

/** Calls `read` for each entry, and leaves out those in which it meets a bad field. */
const fromEach = <T>(all: Charts, read: (entry: string, settings: Charts[string]) => T): T[] =>
  Object.keys(all).flatMap((entry) => applyRule(() => [read(entry, all[entry] as Charts[string])], all));

function sharedReleases(all: Charts): Problem[] {
  const releases = fromEach(all, (entry, settings) => {
    const { name, namespace } = releaseOf(entry, settings);
    return { value: `${namespace}/${name}`, holder: entry, path: `charts.${entry}.release` };
  });
  return collisions('the release', releases);
}

function* mixedLevels(all: Charts): Iterable<Problem> {
  const levels = fromEach(all, (entry, settings) => ({
    ...releaseOf(entry, settings),
    entry,
    level: settings.podSecurity,
  }));
  for (const { entry, namespace, level } of levels) {
    const first = levels.find((other) => other.level && other.namespace === namespace);
    if (!level || first?.level === level) continue;
    const clash = `charts.${first?.entry} makes the namespace ${namespace} ${first?.level}`;
    const message = `is ${level}, but ${clash}; use one level`;
    yield { path: `charts.${entry}.podSecurity`, message };
  }
}
