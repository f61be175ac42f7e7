import { typeOf, versionOf } from '../../../lib/kubernetes/objects';
import { registryOf } from '../../../lib/mirrors/locate';
import { caFileRule, type Mirrors } from '../../../lib/mirrors/settings';
import type { Problem } from '../../../lib/schema/problems';
import type { Rule } from '../../../lib/schema/read';
import { downloadManifest, isManifestWhole, manifestObjects, manifestParts, type ObjectSource } from './contents';
import { problemsOf, remoteFilesOf, resourceParts, sourcesOf } from './contents';
import { imageFor, imageProblems } from './images';
import { shortList } from './live';
import { containersOf, identityOf, kindsOf } from './objects';
import { misplacedObjects } from './placement';
import type { OperatorSettings } from './settings';

/** This must run before `operatorRules`, which judge what it has downloaded. */
export function downloadRule(settings: OperatorSettings, mirrors: () => Mirrors): Problem[] {
  // Another rule reports a CA file that can't be read.
  const canDownload = remoteFilesOf(settings).length > 0 && [...caFileRule({ mirrors: mirrors() })].length === 0;
  if (canDownload) downloadManifest(settings, mirrors());
  return [];
}

export const operatorRules: Rule<OperatorSettings>[] = [
  (settings) => manifestParts(settings).flatMap(problemsOf),
  resourceProblems,
  namespaceRule,
  imagesRule,
  loginRule,
  (settings) => repeats(sourcesOf(settings)),
  servedVersions,
];

function* resourceProblems(settings: OperatorSettings): Iterable<Problem> {
  for (const source of resourceParts(settings)) yield* problemsOf(source);
}

function namespaceRule(settings: OperatorSettings): Iterable<Problem> {
  return isManifestWhole(settings) ? misplacedObjects(manifestObjects(settings), settings.namespace) : [];
}

function imagesRule(settings: OperatorSettings): Iterable<Problem> {
  return isManifestWhole(settings) ? imageProblems(settings.images, manifestObjects(settings)) : [];
}

function* loginRule(settings: OperatorSettings): Iterable<Problem> {
  if (!settings.login || !isManifestWhole(settings)) return;
  const used = manifestObjects(settings).flatMap((object) =>
    containersOf(object).map((container) => registryOf(imageFor(settings.images, object, container))),
  );
  if (!used.includes(settings.login.registry)) {
    const message = `is not the registry of any image; the images come from ${[...new Set(used)].join(', ') || 'nowhere'}`;
    yield { path: 'login.registry', message };
  }
}

/**
 * Finds objects that are declared twice. Two Pulumi resources for one object would undo each other's changes, and
 * deleting either would delete the object.
 */
export function* repeats(
  sources: readonly Pick<ObjectSource, 'path' | 'objects'>[],
  withinSources = true,
): Iterable<Problem> {
  const firstPaths = new Map<string, string>();
  for (const { path, objects } of sources) {
    const repeated = objects.map(identityOf).flatMap((identity) => {
      const first = firstPaths.get(identity);
      if (!first) firstPaths.set(identity, path);
      return first && (withinSources || first !== path) ? `${identity} (in ${first})` : [];
    });
    if (repeated.length > 0) yield { path, message: `repeats ${shortList(repeated)}; keep one of each` };
  }
}

function* servedVersions(settings: OperatorSettings): Iterable<Problem> {
  const kinds = kindsOf(manifestObjects(settings));
  for (const { path, objects } of sourcesOf(settings)) {
    for (const object of objects) {
      const served = kinds.find(({ type }) => type === typeOf(object))?.served;
      if (served && !served.includes(versionOf(object))) {
        const message = `has ${identityOf(object)} in version ${versionOf(object)}; its CRD serves ${served.join(', ')}`;
        yield { path, message };
      }
    }
  }
}

export function* passwordRule(name: string, { login }: OperatorSettings, hasPassword: boolean): Iterable<Problem> {
  if (login && !hasPassword) {
    const remedy = `set the secret operatorPasswords to {"${name}": "…"} (password in code)`;
    yield { path: 'login', message: `has no password; ${remedy}` };
  }
}
