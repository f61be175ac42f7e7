import { type BoundVolume, boundVolumes } from '../../../lib/kubernetes/volumes';
import type { ClusterContext } from './context';
import { ControlPlaneClient } from './control-plane-client';

/** What lives on the nodes, whichever stack put it there. It tells what a drain or a deletion costs. */
export interface WorkloadPlacement {
  readonly volumes: readonly BoundVolume[];
  /** The pods of every RabbitMqHa, by `namespace/pod`. */
  readonly brokers: readonly { pod: string; node?: string; ready: boolean }[];
}

interface Pod {
  readonly metadata: { readonly namespace: string; readonly name: string; readonly deletionTimestamp?: string };
  readonly spec: { readonly nodeName?: string };
  readonly status: { readonly conditions?: readonly { type: string; status: string }[] };
}

// Helm charts and operators say that they manage their pods.
const BROKERS = 'app.kubernetes.io/name=rabbitmq,app.kubernetes.io/version,!app.kubernetes.io/managed-by';

export async function findWorkloadPlacement(context: ClusterContext, avoid?: string): Promise<WorkloadPlacement> {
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
