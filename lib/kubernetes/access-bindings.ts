import { ACCESS_LABEL } from '../contracts/access';
import type { KubernetesApi } from './api';
import { tolerate } from './http-status';
import type { ObjectMeta } from './objects';

type Client = Pick<KubernetesApi, 'call'>;

export const RBAC_GROUP = 'rbac.authorization.k8s.io';

/** A RoleBinding, or a ClusterRoleBinding if it has no namespace. */
export interface Binding {
  readonly metadata: ObjectMeta;
  readonly roleRef: object;
  readonly subjects?: readonly object[];
}

export const bindingsPath = (namespace?: string): string =>
  `/apis/${RBAC_GROUP}/v1/${namespace ? `namespaces/${namespace}/rolebindings` : 'clusterrolebindings'}`;

/** Lists the bindings that one ClusterAccess has made or, without `owner`, those of all of them. */
export async function accessBindings(api: Client, owner?: string): Promise<Binding[]> {
  const query = `?labelSelector=${encodeURIComponent(owner ? `${ACCESS_LABEL}=${owner}` : ACCESS_LABEL)}`;
  const lists = ['clusterrolebindings', 'rolebindings'].map((type) =>
    api.call<{ items: Binding[] }>('GET', `/apis/${RBAC_GROUP}/v1/${type}${query}`),
  );
  return (await Promise.all(lists)).flatMap(({ items }) => items);
}

export async function deleteBindings(api: Client, bindings: readonly Binding[]): Promise<void> {
  for (const { namespace, name } of bindings.map(({ metadata }) => metadata)) {
    await api.call('DELETE', `${bindingsPath(namespace)}/${encodeURIComponent(name)}`).catch(tolerate(404));
  }
}
