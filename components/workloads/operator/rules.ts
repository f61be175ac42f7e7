import { registryOf } from '../../../lib/mirrors/locate';
import type { Problem } from '../../../lib/schema/problems';
import type { Rule } from '../../../lib/schema/read';
import { faultsOf, manifestOf, type Part, partsOf, resourcesOf } from './contents';
import { imageFor, imageProblems } from './images';
import { listed } from './live';
import { containersOf, identityOf, kindsOf, typeOf, versionOf } from './objects';
import type { OperatorSettings } from './settings';

export const operatorRules: Rule<OperatorSettings>[] = [
  (settings) => faultsOf(manifestOf(settings)),
  resourceFaults,
  images,
  login,
  (settings) => repeats(partsOf(settings)),
  servedVersions,
];

function* resourceFaults(settings: OperatorSettings): Iterable<Problem> {
  for (const part of resourcesOf(settings)) yield* faultsOf(part);
}

function images(settings: OperatorSettings): Iterable<Problem> {
  const { objects, faults } = manifestOf(settings);
  return faults.length > 0 ? [] : imageProblems(settings.images, objects);
}

function* login(settings: OperatorSettings): Iterable<Problem> {
  const { objects, faults } = manifestOf(settings);
  if (!settings.login || faults.length > 0) return;
  const used = objects.flatMap((object) =>
    containersOf(object).map((container) => registryOf(imageFor(settings.images, object, container))),
  );
  if (!used.includes(settings.login.registry)) {
    const message = `is that of no image; they come from ${[...new Set(used)].join(', ') || 'nowhere'}`;
    yield { path: 'login.registry', message };
  }
}

/** Two resources for one object would undo each other's changes, and the first delete would take both. */
export function* repeats(parts: readonly Pick<Part, 'path' | 'objects'>[], withinParts = true): Iterable<Problem> {
  const firsts = new Map<string, string>();
  for (const { path, objects } of parts) {
    const repeated = objects.map(identityOf).flatMap((identity) => {
      const first = firsts.get(identity);
      if (!first) firsts.set(identity, path);
      return first && (withinParts || first !== path) ? `${identity} (in ${first})` : [];
    });
    if (repeated.length > 0) yield { path, message: `repeats ${listed(repeated)}; keep one of each` };
  }
}

function* servedVersions(settings: OperatorSettings): Iterable<Problem> {
  const kinds = kindsOf(manifestOf(settings).objects);
  for (const { path, objects } of partsOf(settings)) {
    for (const object of objects) {
      const served = kinds.find(({ type }) => type === typeOf(object))?.served;
      if (served && !served.includes(versionOf(object))) {
        const message = `has ${identityOf(object)} in version ${versionOf(object)}; its CRD serves ${served.join(', ')}`;
        yield { path, message };
      }
    }
  }
}
