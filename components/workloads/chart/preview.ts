import { isDeepStrictEqual } from 'node:util';
import { savedOutputsByUrn } from '../../../lib/pulumi/outputs';
import { isMapping } from '../../../lib/schema/normalize';
import type { RevisionInputs } from './revision';
import type { Values } from './values';

/** The paths at which two sets of values differ, as `--set` writes them. A list counts as one value. */
export function changedPaths(before: unknown, after: unknown, path = ''): string[] {
  if (isDeepStrictEqual(before, after)) return [];
  const [from = {}, to = {}] = [before, after];
  if (!isMapping(from) || !isMapping(to)) return [path];
  const inner = [...new Set([...Object.keys(from), ...Object.keys(to)])].flatMap((key) =>
    changedPaths(from[key], to[key], (path && `${path}.`) + key.replaceAll('.', '\\.')),
  );
  return inner.length > 0 ? inner : [path];
}

/** Tells the plan which values an edit changes. The plan can't see that, since one secret value masks them all. */
export async function changedValues(revisionUrn: string, json: string): Promise<string[]> {
  const saved = (await savedOutputsByUrn<Partial<RevisionInputs> | undefined>()).get(revisionUrn)?.values;
  return saved ? changedPaths(JSON.parse(saved), JSON.parse(json) as Values) : [];
}
