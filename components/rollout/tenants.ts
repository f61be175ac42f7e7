import type { ClusterContext } from './context';
import { Kubernetes } from './kubernetes';

/** What lives on the nodes, whichever stack put it there. A plan reads it to say what a drain or a deletion costs. */
export interface Tenants {
  /** Bound volumes, by `namespace/claim`. `node` is set for one that is a part of that node. */
  readonly volumes: readonly { claim: string; node?: string; driver?: string }[];
  /** The pods of every RabbitMqHa, by `namespace/pod`. */
  readonly brokers: readonly { pod: string; node?: string }[];
}

interface Named {
  readonly namespace: string;
  readonly name: string;
}

interface Volume {
  readonly spec: {
    readonly claimRef?: Named;
    readonly csi?: { readonly driver: string };
    readonly nodeAffinity?: {
      readonly required?: { nodeSelectorTerms: { matchExpressions?: { key: string; values?: string[] }[] }[] };
    };
  };
}

interface Pod {
  readonly metadata: Named;
  readonly spec: { readonly nodeName?: string };
}

// Helm charts and operators say that they manage their pods.
const BROKERS = 'app.kubernetes.io/name=rabbitmq,app.kubernetes.io/version,!app.kubernetes.io/managed-by';

const pathOf = ({ namespace, name }: Named): string => `${namespace}/${name}`;

function nodeOf({ spec }: Volume): string | undefined {
  const [term] = spec.nodeAffinity?.required?.nodeSelectorTerms ?? [];
  return term?.matchExpressions?.find(({ key }) => key === 'kubernetes.io/hostname')?.values?.[0];
}

export async function findTenants(context: ClusterContext): Promise<Tenants> {
  const kubernetes = new Kubernetes(context);
  const [volumes, pods] = await Promise.all([
    kubernetes.call<{ items: Volume[] }>('GET', '/api/v1/persistentvolumes'),
    kubernetes.call<{ items: Pod[] }>('GET', `/api/v1/pods?labelSelector=${encodeURIComponent(BROKERS)}`),
  ]);
  return {
    volumes: volumes.items.flatMap((volume) => {
      const { claimRef, csi } = volume.spec;
      return claimRef ? { claim: pathOf(claimRef), node: nodeOf(volume), driver: csi?.driver } : [];
    }),
    brokers: pods.items.map(({ metadata, spec }) => ({ pod: pathOf(metadata), node: spec.nodeName })),
  };
}
