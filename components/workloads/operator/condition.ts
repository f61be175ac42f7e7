import { KubernetesApi } from '../../../lib/kubernetes/api';
import { collectionOf } from '../../../lib/kubernetes/discovery';
import type { LiveObject } from '../../../lib/kubernetes/objects';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { waitFor } from '../../../lib/retry';
import type { ObjectRef } from './live';
import type { Condition } from './settings';

interface ConditionInputs {
  readonly kubeconfig: string;
  readonly seconds: number;
  readonly object: ObjectRef;
  readonly condition: Condition;
  /** Changes whenever the object does. */
  readonly revision: string;
}

/** Waits for a status condition after each change of an object. */
export const conditionMet: Lifecycle<ConditionInputs> = {
  kind: 'Condition',
  notStored: ['kubeconfig', 'seconds', 'object'],
  create: awaitCondition,
  update: (_olds, news) => awaitCondition(news),
};

async function awaitCondition({ kubeconfig, seconds, object, condition }: ConditionInputs): Promise<object> {
  const api = await KubernetesApi.from(kubeconfig);
  await waitFor(`${object.kind} ${object.name} to have ${condition.type}=${condition.status}`, seconds, async () => {
    const live = await api.call<LiveObject>('GET', `${await collectionOf(api, object)}/${object.name}`);
    const reason = whyUnmet(live, condition);
    if (reason) throw new Error(reason);
  });
  return {};
}

/** Returns why the object doesn't have the condition, or undefined if it does. */
export function whyUnmet({ metadata, status }: LiveObject, wanted: Condition): string | undefined {
  const conditions = status?.conditions ?? [];
  const found = conditions.find(({ type }) => type.toLowerCase() === wanted.type.toLowerCase());
  if (!found) return `its conditions are: ${conditions.map(({ type }) => type).join(', ') || 'none'}`;
  const observed = found.observedGeneration ?? status?.observedGeneration;
  if (observed !== undefined && observed < (metadata.generation ?? 0)) return 'the manager has not seen the change';
  if (found.status === wanted.status) return undefined;
  return [`it is ${found.status}`, found.reason, found.message].filter(Boolean).join(': ');
}
