import type { KubernetesApi } from '../../../lib/kubernetes/api';
import type { ContainerStatus, LiveObject, ObjectStatus, Pod } from '../../../lib/kubernetes/objects';
import { redact } from '../../../lib/redact';
import { PermanentError } from '../../../lib/retry';
import type { ObjectRef } from './live';

const REVISION = 'deployment.kubernetes.io/revision';
const CANT_PULL = /^(ErrImagePull|ImagePullBackOff|InvalidImageName)$/;
const PULL_REMEDIES: readonly (readonly [RegExp, string])[] = [
  [/x509|HTTP response to HTTPS/, 'Make the nodes trust the registry, with mirrors.caFile or mirrors.registries'],
  [/unauthorized|forbidden|access denied|authorization failed/i, "Check the operator's login and its password"],
  [/not found|invalid reference/, 'Push the image, or correct its name'],
];

interface Deployment extends LiveObject {
  readonly spec: { readonly replicas: number };
  readonly status: ObjectStatus & Partial<Record<'replicas' | 'updatedReplicas' | 'availableReplicas', number>>;
}

const podPath = ({ metadata }: Pod): string => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
const containersIn = ({ status }: Pod): ContainerStatus[] => [
  ...(status.initContainerStatuses ?? []),
  ...(status.containerStatuses ?? []),
];
const isOwnedBy = (owner: LiveObject | undefined, { metadata }: LiveObject): boolean =>
  metadata.ownerReferences?.some(({ uid }) => uid === owner?.metadata.uid) ?? false;

/** Returns the Deployment and the pods of its newest ReplicaSet. */
async function readRollout(api: KubernetesApi, { name, namespace }: ObjectRef): Promise<[Deployment, Pod[]]> {
  const apps = `/apis/apps/v1/namespaces/${namespace}`;
  const deployment = await api.call<Deployment>('GET', `${apps}/deployments/${name}`);
  const { metadata, status } = deployment;
  if (status.observedGeneration !== metadata.generation)
    throw new Error(`Kubernetes has not seen the change of ${name}`);
  const newest = (await api.list<LiveObject>(`${apps}/replicasets`)).find(
    (set) => isOwnedBy(deployment, set) && set.metadata.annotations?.[REVISION] === metadata.annotations?.[REVISION],
  );
  const pods = await api.list<Pod>(`/api/v1/namespaces/${namespace}/pods`);
  return [deployment, pods.filter((pod) => isOwnedBy(newest, pod) && !pod.metadata.deletionTimestamp)];
}

/** Deletes pods that are backing off. Otherwise one would report its old error for up to five minutes after the fix. */
export async function retryFailedPods(api: KubernetesApi, manager: ObjectRef): Promise<void> {
  const [, pods] = await readRollout(api, manager);
  const failed = pods.filter((pod) =>
    containersIn(pod).some(({ state }) => /Pull|BackOff/.test(state.waiting?.reason ?? '')),
  );
  await Promise.all(failed.map((pod) => api.remove(podPath(pod))));
}

export async function assertRolledOut(api: KubernetesApi, manager: ObjectRef): Promise<void> {
  const [{ spec, status }, pods] = await readRollout(api, manager);
  const counts = [status.replicas, status.updatedReplicas, status.availableReplicas];
  if (counts.every((count = 0) => count === spec.replicas)) return;
  for (const pod of pods) await throwIfFailing(api, pod);
  const reasons = [
    ...pods.flatMap(containersIn).map(({ state }) => state.waiting?.message),
    ...pods.flatMap((pod) => pod.status.conditions ?? []).map(({ status, message }) => status === 'False' && message),
    status.conditions?.find(({ type }) => type === 'ReplicaFailure')?.message,
  ];
  throw new Error(`${manager.name} is not ready: ${reasons.find(Boolean) || 'its pods are being replaced'}`);
}

async function throwIfFailing(api: KubernetesApi, pod: Pod): Promise<void> {
  for (const { name, restartCount, state } of containersIn(pod)) {
    const { reason = '', message = '' } = state.waiting ?? {};
    const subject = `Container ${name} of pod ${pod.metadata.name}`;
    const remedy = CANT_PULL.test(reason) && PULL_REMEDIES.find(([cause]) => cause.test(message))?.[1];
    if (remedy) throw new PermanentError(`${subject} can't pull its image: ${message}. ${remedy}`);
    // Some managers exit once or twice while they wait for a certificate.
    if (reason === 'CrashLoopBackOff' && restartCount >= 3) {
      const log = await api.text('GET', `${podPath(pod)}/log?container=${name}&tailLines=15&limitBytes=4000`);
      const lines = log.split('\n').filter((line) => !/password|token/i.test(line));
      throw new PermanentError(`${subject} keeps failing. Its log ends:\n${redact(lines.join('\n'))}`);
    }
  }
}
