// Rancher leaves authorization to Kubernetes RBAC, and its controllers make an owner's bindings after the create.
import { ADMIN, type Cluster, RancherError, type State } from './state';

export type Resource = 'clusters' | 'clusterregistrationtokens';

export function userOf({ apiTokens, userTokens }: State, authorization?: string): string | undefined {
  const token = /^Bearer (.+)/.exec(authorization ?? '')?.[1] ?? '';
  return apiTokens.includes(token) ? ADMIN : new Map(Object.entries(userTokens)).get(token);
}

export function mayUse(state: State, user: string, cluster?: Cluster, resource: Resource = 'clusters'): boolean {
  const delay = state.rightsDelayMs * (resource === 'clusters' ? 1 : 2);
  return user === ADMIN || Date.now() >= (cluster?.owners.get(user) ?? Infinity) + delay;
}

export const visibleClusters = (state: State, user: string): Cluster[] =>
  [...state.clusters.values()].filter((cluster) => mayUse(state, user, cluster));

/** RBAC answers first, so a standard user can't tell a cluster that is gone from one that is someone else's. */
export function clusterOf(state: State, user: string, id: string = '', resource: Resource = 'clusters'): Cluster {
  const cluster = state.clusters.get(id);
  if (!mayUse(state, user, cluster, resource)) {
    const message = `${resource}.management.cattle.io "${id}" is forbidden: User "${user}" cannot get resource "${resource}"`;
    throw new RancherError(403, 'Forbidden', undefined, message);
  }
  if (!cluster) throw new RancherError(404, 'NotFound');
  return cluster;
}
