import * as k8s from '@pulumi/kubernetes';
import type * as pulumi from '@pulumi/pulumi';

export const ACCOUNT = 'provisioner';

const rule = (resource: string, verbs: string[], group = ''): k8s.types.input.rbac.v1.PolicyRule => ({
  apiGroups: [group],
  resources: [resource],
  verbs,
});

const WATCH = ['get', 'list', 'watch'];
const CLUSTER_RULES = [
  rule('nodes', ['get']),
  rule('persistentvolumeclaims', WATCH),
  rule('persistentvolumes', [...WATCH, 'create', 'patch', 'delete']),
  rule('events', ['create', 'patch']),
  rule('storageclasses', WATCH, 'storage.k8s.io'),
];
const HELPER_RULES = [rule('pods', ['get', 'create', 'delete']), rule('pods/log', ['get'])];

/** The provisioner's account. It may start pods in its own namespace only. */
export function declareAccess(
  name: string,
  namespace: string,
  options: pulumi.CustomResourceOptions,
): pulumi.Resource[] {
  const namespaced = { name: ACCOUNT, namespace };
  const clusterWide = { name: namespace };
  const binding = (kind: string, metadata: { name: string }): Omit<k8s.rbac.v1.RoleBindingArgs, 'kind'> => ({
    metadata,
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind, name: metadata.name },
    subjects: [{ kind: 'ServiceAccount', ...namespaced }],
  });
  return [
    new k8s.core.v1.ServiceAccount(name, { metadata: namespaced }, options),
    new k8s.rbac.v1.Role(name, { metadata: namespaced, rules: HELPER_RULES }, options),
    new k8s.rbac.v1.RoleBinding(name, binding('Role', namespaced), options),
    new k8s.rbac.v1.ClusterRole(name, { metadata: clusterWide, rules: CLUSTER_RULES }, options),
    new k8s.rbac.v1.ClusterRoleBinding(name, binding('ClusterRole', clusterWide), options),
  ];
}
