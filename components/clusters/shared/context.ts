import { rememberConsent } from '../../../lib/data-loss/consent';
import { CurrentRunValues, type Lifecycle } from '../../../lib/pulumi/lifecycle';
import type { SshHop, SshLogin } from '../../../lib/ssh/connection';

export interface Credentials {
  readonly ca: string;
  readonly cert: string;
  readonly key: string;
}

export interface Peer {
  readonly name: string;
  readonly address: string;
  readonly login: SshLogin;
}

/** All that a step needs to reach a cluster and to disrupt it safely. */
export interface ClusterContext {
  /** Tells the clusters of one stack apart. */
  readonly key: string;
  /** Their own addresses, not the VIP, which may be on the very node that is going away. */
  readonly controlPlanes: readonly string[];
  readonly api: Credentials;
  /** Default: 6443. */
  readonly apiPort?: number;
  /** Set if the datastore is etcd. */
  readonly etcd?: Credentials;
  /** Set if it is dqlite, which only a control plane can reach. They lack their host keys. */
  readonly peers?: readonly Peer[];
  /** What the stack asks for, which may be more than the running members have. */
  readonly etcdQuotaBytes?: number;
  readonly bastion?: SshHop;
  readonly maxUnavailable: number;
  readonly drainSeconds: number;
  readonly healthSeconds: number;
  readonly force: boolean;
  /** Without a pod network of ours, a node counts as up while its kubelet reports at all. */
  readonly hasPodNetwork: boolean;
}

export const DEFAULT_HEALTH_SECONDS = 300;

/** A `rollout.healthTimeout` above the default means slow machines, so every other timeout grows with it. */
export const timeoutFactorOf = (healthSeconds: number): number =>
  Math.ceil(healthSeconds / DEFAULT_HEALTH_SECONDS) || 1;

export interface NodeRef {
  readonly name: string;
  readonly address: string;
  readonly controlPlane: boolean;
}

export interface NodeInputs {
  readonly context: ClusterContext;
  readonly node: NodeRef;
  readonly incarnation: string;
}

export const currentContext = new CurrentRunValues<ClusterContext>();

/** Comes before all of a cluster's steps and goes only with the cluster, so that a destroy drains nothing. */
export const clusterAnchor: Lifecycle<{ context: ClusterContext; allowDataLoss: readonly string[] }> = {
  kind: 'Cluster',
  notStored: ['context', 'allowDataLoss'],
  check({ context, allowDataLoss }) {
    rememberConsent(allowDataLoss);
    currentContext.remember(context);
    return [];
  },
};
