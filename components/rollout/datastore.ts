import type { ClusterContext } from './context';
import { Dqlite } from './dqlite';
import { Etcd } from './etcd';
import type { Datastore } from './quorum';

/** `avoid` is asked last, as it may be about to go away. */
export const datastoreOf = (context: ClusterContext, avoid?: string): Datastore =>
  context.peers ? new Dqlite(context, avoid) : new Etcd(context, avoid);
