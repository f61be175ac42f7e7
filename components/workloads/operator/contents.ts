import type { Problem } from '../../../lib/schema/problems';
import { projectPath } from '../../../lib/schema/project';
import type { KubeObject } from './objects';
import type { Condition, OperatorSettings } from './settings';
import { type LoadResult, loadSource, objectsIn } from './source';

/** The objects that come from one setting: `manifest`, or an entry of `resources`. */
export interface ObjectSource extends LoadResult {
  readonly path: string;
  readonly waitFor?: Condition;
  readonly timeout?: number;
}

// Files are cached, because every rule needs their objects and parsing takes about a second for each MiB.
const cache = new WeakMap<OperatorSettings, Map<string, LoadResult>>();

function load(settings: OperatorSettings, file: string): LoadResult {
  const files = cache.get(settings) ?? new Map<string, LoadResult>();
  const result = files.get(file) ?? loadSource(projectPath(file));
  cache.set(settings, files.set(file, result));
  return result;
}

export const manifestOf = (settings: OperatorSettings): ObjectSource => ({
  path: 'manifest',
  ...load(settings, settings.manifest),
});

export function* resourcesOf(settings: OperatorSettings): Iterable<ObjectSource> {
  for (const [index, entry] of settings.resources.entries()) {
    const path = `resources[${index}]`;
    if (typeof entry === 'string') yield { path, ...load(settings, entry) };
    else if (entry.file && !entry.object) yield { ...entry, path: `${path}.file`, ...load(settings, entry.file) };
    else if (entry.object && !entry.file) yield { ...entry, path: `${path}.object`, ...objectsIn(entry.object) };
    else yield { path, objects: [], errors: ['needs either file or object; give one of them'] };
  }
}

export const sourcesOf = (settings: OperatorSettings): ObjectSource[] => [
  manifestOf(settings),
  ...resourcesOf(settings),
];

export const objectsOf = (settings: OperatorSettings): KubeObject[] =>
  sourcesOf(settings).flatMap(({ objects }) => objects);

export const problemsOf = ({ path, errors }: ObjectSource): Problem[] => errors.map((message) => ({ path, message }));
