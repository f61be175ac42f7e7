import { z } from 'zod';
import type { RequiredArtifacts } from '../../../lib/contracts/artifacts';
import { groupOf, typeOf } from '../../../lib/kubernetes/objects';
import type { Mirrors } from '../../../lib/mirrors/settings';
import { inOrder } from '../../../lib/order';
import { edit } from '../../../lib/schema/edit-cost';
import { dnsLabel } from '../../../lib/schema/fields';
import { type Problem, under } from '../../../lib/schema/problems';
import { applyRules, sectionRules } from '../../../lib/schema/read';
import { orderKeys } from '../order-keys';
import { defineWorkload } from '../workload';
import { clusterScopedKindsOf, downloadManifest, failedDownloads } from './contents';
import { manifestObjects, manifestParts, objectsOf, remoteFilesOf } from './contents';
import { layOutOperator } from './layout';
import { containersOf, kindsOf } from './objects';
import { downloadRule, operatorRules, passwordRule, repeats } from './rules';
import { operatorSchema, type OperatorSettings } from './settings';

const entrySchema = operatorSchema.extend(orderKeys);

type Operators = Record<string, z.output<typeof entrySchema>>;

export const operators = defineWorkload({
  key: 'operators',
  description: 'This section deploys [operators](operators.md), each under a name of your choice.',
  schema: edit('live', z.record(dnsLabel, entrySchema).default({})),

  validate(section, { hasSecret, mirrors }) {
    const rulesOfEach = Object.keys(section).flatMap((name) =>
      sectionRules((all: Operators) => all[name], name, [
        (settings) => downloadRule(settings, mirrors),
        ...operatorRules,
        (settings) => passwordRule(name, settings, hasSecret('operatorPasswords')),
      ]),
    );
    return [
      ...under('operators', applyRules(rulesOfEach, section)),
      ...applyRules([sharedObjects, dependencyCycles], section),
    ];
  },

  artifacts: (section, _saved, mirrors) =>
    Object.entries(section).map(([name, settings]) => operatorArtifacts(name, settings, mirrors)),
});

/** A stack file stays valid without a network. The component refuses to go on without its manifest. */
export const operatorWarnings = (all: Operators): Problem[] =>
  Object.entries(all)
    .flatMap(([name, settings]) => under(`operators.${name}`, failedDownloads(settings)))
    .map(({ path, message }) => ({ path, message: `was not checked, because it ${message}` }));

export interface OperatorEntry {
  readonly name: string;
  readonly settings: z.input<typeof operatorSchema> & {
    readonly providedGroups: string[];
    readonly clusterScopedKinds: string[];
  };
  /** The names of the entries whose CRDs this one uses. */
  readonly after: readonly string[];
  readonly hasLogin: boolean;
}

/** Lists the operators in the order of their deployment: each comes after those whose CRDs it uses. */
export function operatorEntries(
  input: Record<string, z.input<typeof entrySchema>>,
  parsed: Operators,
): OperatorEntry[] {
  const clusterScopedKinds = Object.values(parsed).flatMap(clusterScopedKindsOf);
  return sortByDependencies(parsed).flatMap(([name, dependencies]) => {
    const [entry, own] = [input[name], parsed[name]];
    if (!entry || !own) return [];
    const { after, ...given } = entry;
    // No preview knows which CRDs a chart will install, so only `up` checks the kinds of an entry with `after`.
    const used =
      own.after.length > 0
        ? objectsOf(own)
            .map(groupOf)
            .filter((group) => group.includes('.'))
        : [];
    const providedGroups = [...new Set([...[...dependencies.values()].flat(), ...used])];
    const settings = { ...given, providedGroups, clusterScopedKinds };
    return { name, settings, after: [...dependencies.keys()], hasLogin: given.login !== undefined };
  });
}

/** The API groups that an entry uses, by the name of the entry that defines them. */
type Dependencies = Map<string, string[]>;

function dependenciesOf(name: string, all: Operators): Dependencies {
  const objects = all[name] ? objectsOf(all[name]) : [];
  const used = Object.entries(all).map(([other, settings]): [string, string[]] => {
    const types = kindsOf(manifestObjects(settings)).map(({ type }) => type);
    return [other, [...new Set(objects.filter((object) => types.includes(typeOf(object))).map(groupOf))]];
  });
  return new Map(used.filter(([other, groups]) => other !== name && groups.length > 0));
}

/** Leaves out the entries that are part of a cycle, or that depend on one. */
function sortByDependencies(all: Operators): [string, Dependencies][] {
  const entries = new Map(Object.keys(all).map((name) => [name, dependenciesOf(name, all)]));
  const sorted = inOrder(new Map([...entries].map(([name, dependencies]) => [name, [...dependencies.keys()]])));
  return sorted.map((name) => [name, entries.get(name) as Dependencies]);
}

/** The names of the entries whose CRDs this one uses. */
export const crdDependencies = (name: string, all: Operators): string[] => [...dependenciesOf(name, all).keys()];

function sharedObjects(all: Operators): Iterable<Problem> {
  const clusterScopedKinds = Object.values(all).flatMap(clusterScopedKindsOf);
  const parts = Object.entries(all).map(([name, settings]) => ({
    path: `operators.${name}`,
    objects: objectsOf(settings, clusterScopedKinds).filter((object) => typeOf(object) !== 'Namespace'),
  }));
  return repeats(parts, false);
}

function* dependencyCycles(all: Operators): Iterable<Problem> {
  const sorted = new Map(sortByDependencies(all));
  const stuck = Object.keys(all).filter((name) => !sorted.has(name));
  if (stuck.length > 0) {
    const remedy = 'move the objects that cause the cycle to an entry of their own';
    yield { path: 'operators', message: `${stuck.join(', ')} wait for each other's CRDs; ${remedy}` };
  }
}

function operatorArtifacts(name: string, settings: OperatorSettings, mirrors: Mirrors): RequiredArtifacts {
  downloadManifest(settings, mirrors);
  const unread = manifestParts(settings).flatMap(({ path, errors, unavailable = [] }) =>
    errors.concat(unavailable).map((message) => `operators.${name}.${path} ${message}`),
  );
  const { workloads, resources } = layOutOperator(settings, '');
  const objects = [...workloads, ...resources.map(({ object }) => object)];
  return {
    sdks: ['@pulumi/kubernetes'],
    files: remoteFilesOf(settings).map(({ url, sha256 }) => ({ url, checksum: `sha256:${sha256}` })),
    problems: unread,
    images: objects.flatMap(containersOf).map(({ image }) => image),
    notes: [`The images that the operator ${name} starts by itself are not listed.`],
  };
}
