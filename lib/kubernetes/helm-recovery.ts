// Puts Helm's records in order after an upgrade that failed or was killed.
import merge from 'deepmerge';
import { isMapping } from '../schema/normalize';
import type { KubernetesApi } from './api';
import { editRecord, namespaceOf, objectsOfRecord, type ReleaseName, releaseRecords } from './helm-records';
import { type KubernetesObject, typeOf } from './objects';

/** Returns false if the cluster doesn't answer, so that a preview can do without it. */
export async function isUnfinished(api: KubernetesApi, release: ReleaseName): Promise<boolean> {
  const [newest] = await releaseRecords(api, release).catch(() => []);
  return newest !== undefined && newest.status !== 'deployed';
}

/**
 * Helm refuses to upgrade while a revision is pending. And it removes only what the last successful revision had, so an
 * object or a field that a failed upgrade added would survive the undoing of the edit. This makes the unfinished
 * revision the one that Helm starts from, with all that may be in the cluster now. Returns whether there was one.
 */
export async function prepareRetry(api: KubernetesApi, release: ReleaseName): Promise<boolean> {
  const [newest, ...older] = await releaseRecords(api, release);
  if (!newest || newest.status === 'deployed') return false;
  const [previous] = older;
  const objects = previous && union(release, [...objectsOfRecord(previous), ...objectsOfRecord(newest)]);
  await editRecord(api, newest, { status: 'failed', objects });
  for (const record of older.filter(({ status }) => status === 'deployed')) {
    await editRecord(api, record, { status: 'superseded' });
  }
  return true;
}

/** Combines the versions of each object, so that it has the fields and the named list items of all of them. */
export function union(release: ReleaseName, objects: readonly KubernetesObject[]): KubernetesObject[] {
  return combine(objects, (object) => `${typeOf(object)} ${namespaceOf(object, release)}/${object.metadata.name}`);
}

function combine<T extends object>(items: readonly T[], keyOf: (item: T) => unknown): T[] {
  const combined = new Map<unknown, T>();
  for (const item of items) combined.set(keyOf(item), merge<T>(combined.get(keyOf(item)) ?? {}, item, { arrayMerge }));
  return [...combined.values()];
}

// Kubernetes matches the items of most lists by name, and mounts and ports by these keys.
const ITEM_KEYS = ['mountPath', 'containerPort', 'port', 'name'];

function arrayMerge(earlier: unknown[], later: unknown[]): unknown[] {
  const items = [...earlier, ...later];
  if (earlier.length === 0 || !items.every(isMapping)) return later;
  const key = ITEM_KEYS.find((candidate) => items.every((item) => candidate in item));
  return key ? combine(items, (item) => item[key]) : later;
}
