// Puts Helm's records in order after a run that failed or was killed.
import merge from 'deepmerge';
import type { KubernetesApi } from '../../../lib/kubernetes/api';
import { contentOf, editRecord, objectsOfRecord } from '../../../lib/kubernetes/helm-records';
import { type ReleaseName, releaseRecords } from '../../../lib/kubernetes/helm-records';
import type { KubernetesObject } from '../../../lib/kubernetes/objects';
import { PermanentError } from '../../../lib/retry';
import { isMapping } from '../../../lib/schema/normalize';
import { typeOf } from '../operator/objects';
import { namespaceOf } from './holdings';
import { takenName } from './lifetime';

/** The start of the description of each revision that this package has installed. */
export const OUR_DESCRIPTION = 'proxmox-eksd ';

/** Helm refuses to install while any record has the name. Once they are gone, it adopts the objects that exist. */
export async function prepareInstall(api: KubernetesApi, release: ReleaseName): Promise<void> {
  const records = await releaseRecords(api, release);
  const deployed = records.find(({ status }) => status === 'deployed');
  if (deployed && !contentOf(deployed).info.description?.startsWith(OUR_DESCRIPTION)) {
    throw new PermanentError(takenName(release));
  }
  for (const { path } of records) await api.remove(path);
}

/**
 * Helm refuses to upgrade while a revision is pending. And it removes only what the last successful revision had, so an
 * object or a field that a failed upgrade added would survive the undoing of the edit. This makes the unfinished
 * revision the one that Helm starts from, with all that may be in the cluster now.
 */
export async function prepareRetry(api: KubernetesApi, release: ReleaseName): Promise<void> {
  const [newest, ...older] = await releaseRecords(api, release);
  if (!newest || newest.status === 'deployed') return;
  const [previous] = older;
  const objects = previous && union(release, [...objectsOfRecord(previous), ...objectsOfRecord(newest)]);
  await editRecord(api, newest, { status: 'failed', objects });
  for (const record of older.filter(({ status }) => status === 'deployed')) {
    await editRecord(api, record, { status: 'superseded' });
  }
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
