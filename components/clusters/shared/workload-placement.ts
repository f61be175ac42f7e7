import { WorkloadPlacement } from '../../../lib/contracts/preview';
import type { Pod } from '../../../lib/kubernetes/objects';
import { type BoundVolume, boundVolumes } from '../../../lib/kubernetes/volumes';
import type { ClusterContext } from './context';
import { ControlPlaneClient } from './control-plane-client';

export type LivePlacement = WorkloadPlacement<BoundVolume>;

// This selects only the pods of a RabbitMqHa, because Helm charts and operators label their pods with managed-by.
const BROKERS = 'app.kubernetes.io/name=rabbitmq,app.kubernetes.io/version,!app.kubernetes.io/managed-by';

export async function findWorkloadPlacement(context: ClusterContext, avoid?: string): Promise<LivePlacement> {
  const kubernetes = new ControlPlaneClient(context, avoid);
  const [volumes, pods] = await Promise.all([
    boundVolumes(kubernetes),
    kubernetes.call<{ items: Pod[] }>('GET', `/api/v1/pods?labelSelector=${encodeURIComponent(BROKERS)}`),
  ]);
  const brokers = pods.items.map(({ metadata, spec, status: { conditions = [] } }) => ({
    pod: `${metadata.namespace}/${metadata.name}`,
    node: spec.nodeName,
    ready: !metadata.deletionTimestamp && conditions.some(({ type, status }) => type === 'Ready' && status === 'True'),
  }));
  return { volumes, brokers };
}
