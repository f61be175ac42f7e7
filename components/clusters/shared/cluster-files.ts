// The files of `cluster.files`, which the control planes get for their flags to name.
import { readFileSync, statSync } from 'node:fs';
import { decode } from 'whatwg-encoding';
import type { Problem } from '../../../lib/schema/problems';
import { projectPath } from '../../../lib/schema/project';
import { applyRule } from '../../../lib/schema/read';
import type { Files } from './documents';
import type { CommonSettings } from './settings';

// The state holds a copy for each control plane.
const MAX_KIB = 1024;

type WithFiles = Pick<CommonSettings, 'files'>;

export const readText = (path: string): string => decode(readFileSync(projectPath(path)), 'UTF-8');

/** Returns each file's text by its name. */
export const readClusterFiles = ({ files }: WithFiles): Files =>
  Object.fromEntries(Object.entries(files).map(([name, path]) => [name, readText(path)]));

export function clusterFileProblems({ files }: WithFiles): Problem[] {
  let totalKiB = 0;
  function* problemsOf(name: string): Iterable<Problem> {
    const [path, file] = [`files.${name}`, files[name] as string];
    totalKiB += statSync(projectPath(file)).size / 1024;
    if (totalKiB > MAX_KIB) yield { path, message: `takes the files past their limit of ${MAX_KIB} KiB; use less` };
    else if (/[\0\uFFFD]/.test(readText(file))) yield { path, message: 'is not UTF-8 text; save it as UTF-8' };
  }
  return Object.keys(files).flatMap((name) => applyRule(problemsOf, name));
}
