import { Etcd } from '../eks-distro/etcd';
import { Dqlite } from '../microk8s/dqlite';
import type { ClusterContext } from './context';
import type { QuorumStore } from './quorum';

/** `avoid` is asked last, as it may be about to go away. */
export const quorumStoreOf = (context: ClusterContext, avoid?: string): QuorumStore =>
  context.peers ? new Dqlite(context, avoid) : new Etcd(context, avoid);
