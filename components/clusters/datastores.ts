import { openEtcd } from './eks-distro/etcd';
import { openDqlite } from './microk8s/dqlite';
import { traitsOf } from './shared/context';
import { OpenDatastore } from './shared/datastore';

const DATASTORES = { etcd: openEtcd, dqlite: openDqlite };

/** Opens the right datastore for code that has only a saved context: the steps' provider process, and `status`. */
export const openDatastore: OpenDatastore = (context, avoid) => DATASTORES[traitsOf(context).datastore](context, avoid);
