import { Etcd } from '../eks-distro/etcd';
import { Dqlite } from '../microk8s/dqlite';
import type { ClusterContext } from './context';
import type { Datastore } from './quorum';

/** `avoid` is asked last, as it may be about to go away. */
export const datastoreOf = (context: ClusterContext, avoid?: string): Datastore =>
  context.peers ? new Dqlite(context, avoid) : new Etcd(context, avoid);
