import { openEtcd } from './eks-distro/etcd';
import { openDqlite } from './microk8s/dqlite';
import { traitsOf } from './shared/context';
import { OpenDatastore } from './shared/datastore';

const DATASTORES = { etcd: openEtcd, dqlite: openDqlite };

/** For code that has only a saved context and no Distribution: the steps in their provider process, and `status`. */
export const openDatastore: OpenDatastore = (context, avoid) => DATASTORES[traitsOf(context).datastore](context, avoid);
