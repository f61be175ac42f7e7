import type { Problem } from '../../../lib/schema/problems';
import { projectPath } from '../../../lib/schema/project';
import type { KubeObject } from './objects';
import type { Condition, OperatorSettings } from './settings';
import { type Loaded, loadSource, objectsIn } from './source';

/** The objects that one setting gives. */
export interface Part extends Loaded {
  readonly path: string;
  readonly waitFor?: Condition;
  readonly timeout?: number;
}

// Every rule asks, and parsing takes about a second for each MiB.
const loaded = new WeakMap<OperatorSettings, Map<string, Loaded>>();

function load(settings: OperatorSettings, file: string): Loaded {
  const files = loaded.get(settings) ?? new Map<string, Loaded>();
  const result = files.get(file) ?? loadSource(projectPath(file));
  loaded.set(settings, files.set(file, result));
  return result;
}

export const manifestOf = (settings: OperatorSettings): Part => ({
  path: 'manifest',
  ...load(settings, settings.manifest),
});

export function* resourcesOf(settings: OperatorSettings): Iterable<Part> {
  for (const [index, entry] of settings.resources.entries()) {
    const path = `resources[${index}]`;
    if (typeof entry === 'string') yield { path, ...load(settings, entry) };
    else if (entry.file && !entry.object) yield { ...entry, path: `${path}.file`, ...load(settings, entry.file) };
    else if (entry.object && !entry.file) yield { ...entry, path: `${path}.object`, ...objectsIn(entry.object) };
    else yield { path, objects: [], faults: ['needs either file or object; give one of them'] };
  }
}

export const partsOf = (settings: OperatorSettings): Part[] => [manifestOf(settings), ...resourcesOf(settings)];

export const objectsOf = (settings: OperatorSettings): KubeObject[] =>
  partsOf(settings).flatMap(({ objects }) => objects);

export const faultsOf = ({ path, faults }: Part): Problem[] => faults.map((message) => ({ path, message }));
