import { randomUUID } from 'node:crypto';
import { type Lifecycle } from '../pulumi/lifecycle';
import { isUnknown } from '../pulumi/unofficial/sdk';
import { PermanentError, waitFor } from '../retry';
import { KubernetesApi } from './api';
import { assertWebhooksAnswer, collectionOf } from './discovery';
import { releaseRecords } from './helm-records';
import { isUnfinished, prepareRetry } from './helm-recovery';
import { permanentIfRefused } from './http-status';
import type { LiveObject } from './objects';
import { HELM_RELEASE } from './saved-objects';

const SECONDS = 300;
const NAMESPACE = { apiVersion: 'v1', kind: 'Namespace' };

export interface ObjectName {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  /** The namespace is empty if the object's manifest sets none. */
  readonly namespace: string;
}

export interface ReservedObject extends ObjectName {
  /** Whether the stack's state holds the object as this resource, as another one, or not at all. */
  readonly state: 'own' | 'elsewhere' | 'none';
}

export interface ReservationInputs {
  readonly kubeconfig: string;
  readonly objects: readonly ReservedObject[];
}

export interface Reserved {
  readonly reserved: string[];
  /** The description for the component's Helm releases. It is empty at first, and new whenever one is unfinished. */
  readonly result: string;
}

/**
 * Runs before a component creates its objects, and fails if any of them already exists. The saved step then proves that
 * the names were free. If such an object later exists without being in the state, a killed run created it, and the next
 * run may adopt it.
 */
export const nameReservation: Lifecycle<ReservationInputs, Reserved> = {
  kind: 'Reservation',
  notStored: ['kubeconfig', 'objects'],

  // A preview ignores a cluster that doesn't answer, because the create or update checks again.
  async check({ kubeconfig, objects }, olds) {
    const unreserved = unreservedOf(objects, olds?.objects.map(labelOf));
    if (unreserved.length === 0 || isUnknown(kubeconfig)) return [];
    return conflicts(await KubernetesApi.from(kubeconfig), unreserved).catch(() => []);
  },

  async needsUpdate({ kubeconfig, objects }) {
    if (objects.some(({ state }) => state !== 'own')) return true;
    const releases = objects.filter(isRelease);
    if (releases.length === 0 || isUnknown(kubeconfig)) return false;
    const api = await KubernetesApi.from(kubeconfig);
    return (await Promise.all(releases.map((release) => isUnfinished(api, release)))).includes(true);
  },

  create: (news) => reserve(news),
  update: (olds, news) => reserve(news, olds),
};

const isRelease = ({ kind }: ObjectName): boolean => kind === HELM_RELEASE;

const labelOf = (object: ObjectName): string =>
  `${isRelease(object) ? 'Helm release' : object.kind} ${object.namespace && `${object.namespace}/`}${object.name}`;

const unreservedOf = (objects: readonly ReservedObject[], reserved: readonly string[] = []): ReservedObject[] =>
  objects.filter((object) => object.state !== 'own' && !reserved.includes(labelOf(object)));

async function reserve({ kubeconfig, objects }: ReservationInputs, olds?: Reserved): Promise<Reserved> {
  const api = await KubernetesApi.from(kubeconfig);
  const unreserved = unreservedOf(objects, olds?.reserved);
  let result = olds?.result ?? '';
  await waitFor('the Kubernetes API', SECONDS, async () => {
    const reasons = await conflicts(api, unreserved).catch(permanentIfRefused);
    if (reasons.length > 0) throw new PermanentError(reasons.join('\n'));
    for (const object of objects.filter((one) => !unreserved.includes(one))) {
      if (!isRelease(object) || object.state === 'none') await prepareAdoption(api, object).catch(permanentIfRefused);
      else if (await prepareRetry(api, object).catch(permanentIfRefused)) result = `Retry ${randomUUID().slice(0, 8)}`;
    }
  });
  // Rancher's namespace webhook fails while it starts, and the kubernetes provider would not retry.
  if (objects.some(({ kind, state }) => kind === NAMESPACE.kind && state === 'none')) {
    await waitFor("the cluster's webhooks to admit a namespace", SECONDS, () => assertWebhooksAnswer(api, [NAMESPACE]));
  }
  return { reserved: objects.map(labelOf), result };
}

async function conflicts(api: KubernetesApi, objects: readonly ReservedObject[]): Promise<string[]> {
  const reasons: string[] = [];
  for (const object of objects) {
    const exists = isRelease(object) ? (await releaseRecords(api, object)).length > 0 : await find(api, object);
    const reason =
      object.state === 'elsewhere'
        ? 'belongs to another resource of this stack; remove it there in one `up`, and add it here in the next'
        : 'exists already and is not in this stack; use another name, or delete it and run `up --refresh`';
    if (exists) reasons.push(`${labelOf(object)} ${reason}`);
  }
  return reasons;
}

async function find(api: KubernetesApi, object: ObjectName): Promise<{ path: string; live: LiveObject } | undefined> {
  const collection = await collectionOf(api, { ...object, namespace: object.namespace || 'default' });
  const path = `${collection}/${encodeURIComponent(object.name)}`;
  const live = collection && (await api.find<LiveObject>(path));
  return live ? { path, live } : undefined;
}

/** Removes what a killed run left behind that would make the kubernetes provider's next attempt fail. */
async function prepareAdoption(api: KubernetesApi, object: ReservedObject): Promise<void> {
  if (isRelease(object)) {
    // Helm refuses to install while any revision exists. Once those records are gone, it adopts the release's objects.
    for (const { path } of await releaseRecords(api, object)) await api.remove(path);
    return;
  }
  const existing = object.state === 'none' ? await find(api, object) : undefined;
  if (!existing) return;
  // Each create uses a new field manager, so the killed run's manager would conflict with every later change. That
  // manager keeps only the name field: an empty list would mean that the object was never applied, which conflicts too.
  const managedFields = existing.live.metadata.managedFields?.map((entry) =>
    entry.manager.startsWith('pulumi-kubernetes') ? { ...entry, fieldsV1: { 'f:metadata': { 'f:name': {} } } } : entry,
  );
  await api.call('PATCH', existing.path, { metadata: { managedFields } });
}
