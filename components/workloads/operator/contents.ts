import { isDeepStrictEqual } from 'node:util';
import { artifactSource } from '../../../lib/mirrors/download';
import type { Mirrors } from '../../../lib/mirrors/settings';
import type { Problem } from '../../../lib/schema/problems';
import { projectPath } from '../../../lib/schema/project';
import { identityOf, kindsOf, type KubeObject } from './objects';
import { failure, type LoadResult, MAX_OBJECTS, objectsIn, TOO_MANY } from './parse';
import { placeIn } from './placement';
import { loadRemote, type RemoteFile, type RemoteResult } from './remote';
import { type Condition, isUrl, type OperatorSettings } from './settings';
import { loadSource } from './source';

/** The objects that come from one setting: an entry of `manifest` or of `resources`. */
export interface ObjectSource extends RemoteResult {
  readonly path: string;
  readonly waitFor?: Condition;
  readonly timeout?: number;
}

type ManifestEntry = Exclude<OperatorSettings['manifest'], unknown[]>;

const NO_CHECKSUM =
  'is a URL without its checksum; write { url: URL, sha256: CHECKSUM }, ' +
  "with the checksum from the project's release page or from `curl -fsSL URL | sha256sum`";

// Results are cached, because every rule needs their objects and parsing takes about a second for each MiB.
const cache = new WeakMap<OperatorSettings, Map<string, RemoteResult>>();

function once(settings: OperatorSettings, key: string, load: () => RemoteResult): RemoteResult {
  const results = cache.get(settings) ?? new Map<string, RemoteResult>();
  const result = results.get(key) ?? load();
  cache.set(settings, results.set(key, result));
  return result;
}

const loadPath = (settings: OperatorSettings, path: string): LoadResult =>
  once(settings, path, () => loadSource(projectPath(path)));

const keyOf = ({ url, sha256 }: RemoteFile): string => `${url} ${sha256}`;

export const remoteFilesOf = ({ manifest }: OperatorSettings): RemoteFile[] =>
  [manifest].flat().flatMap((entry) => (typeof entry === 'object' && entry.sha256 ? (entry as RemoteFile) : []));

/** Downloads the manifest's URLs, unless an earlier call has. Call it before anything else here. */
export function downloadManifest(settings: OperatorSettings, mirrors: Mirrors): void {
  for (const file of remoteFilesOf(settings)) {
    if (cache.get(settings)?.get(keyOf(file))?.unavailable) cache.get(settings)?.delete(keyOf(file));
    once(settings, keyOf(file), () => loadRemote(file, artifactSource(mirrors)));
  }
}

function loadEntry(settings: OperatorSettings, entry: ManifestEntry): RemoteResult {
  if (typeof entry === 'string') return isUrl(entry) ? failure(NO_CHECKSUM) : loadPath(settings, entry);
  if (!entry.sha256) return failure(NO_CHECKSUM);
  const notTried = { objects: [], errors: [], unavailable: 'was not downloaded' };
  return cache.get(settings)?.get(keyOf(entry as RemoteFile)) ?? notTried;
}

/** The manifest's entries, with their objects as they are written. */
export function manifestParts(settings: OperatorSettings): ObjectSource[] {
  const { manifest } = settings;
  if (!Array.isArray(manifest)) return [{ path: 'manifest', ...loadEntry(settings, manifest) }];
  if (manifest.length === 0) return [{ path: 'manifest', ...failure('is an empty list; add a file, folder or URL') }];
  const parts = manifest.map((entry, index) => ({ path: `manifest[${index}]`, ...loadEntry(settings, entry) }));
  const count = parts.reduce((sum, { objects }) => sum + objects.length, 0);
  return count > MAX_OBJECTS ? [{ path: 'manifest', ...failure(TOO_MANY) }] : parts;
}

/** The entries of `resources`, with their objects as they are written. */
export function* resourceParts(settings: OperatorSettings): Iterable<ObjectSource> {
  for (const [index, entry] of settings.resources.entries()) {
    const path = `resources[${index}]`;
    if (typeof entry === 'string') yield { path, ...loadPath(settings, entry) };
    else if (entry.file && !entry.object) yield { ...entry, path: `${path}.file`, ...loadPath(settings, entry.file) };
    else if (entry.object && !entry.file) yield { ...entry, path: `${path}.object`, ...objectsIn(entry.object) };
    else yield { path, objects: [], errors: ['needs either file or object; give one of them'] };
  }
}

export const manifestObjects = (settings: OperatorSettings): KubeObject[] =>
  manifestParts(settings).flatMap(({ objects }) => objects);

export const isManifestWhole = (settings: OperatorSettings): boolean =>
  manifestParts(settings).every(({ errors, unavailable }) => errors.length === 0 && !unavailable);

export const clusterScopedKindsOf = (settings: OperatorSettings): string[] =>
  kindsOf(manifestObjects(settings)).flatMap(({ type, namespaced }) => (namespaced ? [] : type));

export interface Contents {
  readonly manifest: readonly ObjectSource[];
  readonly resources: readonly ObjectSource[];
}

/** The objects in the namespaces that they go to. `clusterScopedKinds` are those that other operators define. */
export function contentsOf(settings: OperatorSettings, clusterScopedKinds: readonly string[] = []): Contents {
  const place = placeIn(settings.namespace, [...clusterScopedKindsOf(settings), ...clusterScopedKinds]);
  const placed = (part: ObjectSource): ObjectSource => ({ ...part, objects: part.objects.map(place) });
  return {
    manifest: withoutCopies(manifestParts(settings).map(placed)),
    resources: [...resourceParts(settings)].map(placed),
  };
}

/** Files that can each be applied alone often repeat their Namespace. A rule refuses repeats that differ. */
function withoutCopies(parts: readonly ObjectSource[]): ObjectSource[] {
  const firsts = new Map<string, KubeObject>();
  const isNew = (object: KubeObject): boolean => {
    const first = firsts.get(identityOf(object));
    if (!first) firsts.set(identityOf(object), object);
    return !isDeepStrictEqual(first, object);
  };
  return parts.map((part) => ({ ...part, objects: part.objects.filter(isNew) }));
}

export function sourcesOf(settings: OperatorSettings, clusterScopedKinds?: readonly string[]): ObjectSource[] {
  const { manifest, resources } = contentsOf(settings, clusterScopedKinds);
  return [...manifest, ...resources];
}

export const objectsOf = (settings: OperatorSettings, clusterScopedKinds?: readonly string[]): KubeObject[] =>
  sourcesOf(settings, clusterScopedKinds).flatMap(({ objects }) => objects);

export const problemsOf = ({ path, errors }: ObjectSource): Problem[] => errors.map((message) => ({ path, message }));

export const failedDownloads = (settings: OperatorSettings): Problem[] =>
  manifestParts(settings).flatMap(({ path, unavailable }) => {
    const remedy = "check the URL, this machine's network and HTTPS_PROXY, and mirrors.artifacts";
    return unavailable ? { path, message: `${unavailable}; ${remedy}` } : [];
  });
