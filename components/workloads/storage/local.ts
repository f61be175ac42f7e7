import { posix } from 'node:path';
import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import { z } from 'zod';
import type { KubernetesCluster } from '../../../lib/contracts/cluster';
import type { Storage } from '../../../lib/contracts/storage';
import { contentName } from '../../../lib/kubernetes/content-name';
import { reserveNames } from '../../../lib/kubernetes/reserve';
import { savedObjects } from '../../../lib/kubernetes/saved-objects';
import { readSettings } from '../../../lib/schema/read';
import { ACCOUNT, configFiles, type LocalDriverSpec, provisionerArgs, reopenerArgs } from './local-pods';
import { localClassName, localSchema } from './local-settings';
import { declareClass, type DefaultClassArgs, privilegedNamespace } from './storage-class';

export interface LocalStorageArgs extends z.input<typeof localSchema>, DefaultClassArgs {
  readonly cluster: KubernetesCluster;
  /**
   * The StorageClass's name. Default: `node-local`. Each class has its own provisioner, so a change leaves the existing
   * volumes without one.
   */
  readonly className?: string;
}

const DEFAULT_CLASS = 'node-local';
const argsSchema = localSchema.extend({
  className: localClassName.default(DEFAULT_CLASS),
  default: z.boolean().default(true),
});

/**
 * Provides volumes as folders on the nodes' own disks, through Rancher's local-path-provisioner. A volume is lost with
 * its node.
 */
export class LocalStorage extends pulumi.ComponentResource implements Storage {
  readonly className: pulumi.Output<string>;
  readonly goesWith?: pulumi.Resource;

  constructor(name: string, args: LocalStorageArgs, options?: pulumi.ComponentResourceOptions) {
    const { cluster, ...plain } = args;
    const settings = readSettings(`LocalStorage "${name}"`, argsSchema, plain);
    const { className, default: isDefault, path, ...images } = settings;
    super('proxmox-eksd:index:LocalStorage', name, {}, pulumi.mergeOptions({ deletedWith: cluster.anchor }, options));

    const provisioner = `proxmox-eksd/${className}`;
    const spec = { ...images, provisioner, namespace: `${className}-storage`, folder: posix.join(path, className) };
    const objectOptions = reserveNames(name, cluster, { parent: this });
    // Each class's driver has its own resource names, so that undoing a failed rename finds the old ones in the state.
    const driverName = className === DEFAULT_CLASS ? name : `${name}-${className}`;
    const aliases = driverName === name ? [] : [formerName(name, driverName, spec)];
    const driver = declareDriver(driverName, spec, { ...objectOptions, aliases });
    this.className = declareClass(name, { cluster, className, isDefault, provisioner, driver }, objectOptions);
    this.goesWith = cluster.anchor;
    this.registerOutputs({ className: this.className });
  }
}

/** Returns an alias for stacks whose state has this class's driver under the component's own name. */
async function formerName(name: string, driverName: string, { namespace }: LocalDriverSpec): Promise<pulumi.Alias> {
  const isSaved = (await savedObjects()).some(
    (object) => object.resourceName === name && [object.name, object.namespace].includes(namespace),
  );
  return { name: isSaved ? name : driverName };
}

function declareDriver(name: string, spec: LocalDriverSpec, options: pulumi.CustomResourceOptions): pulumi.Resource[] {
  const { namespace } = spec;
  const inNamespace = { ...options, dependsOn: privilegedNamespace(name, namespace, options) };
  const rbac = declareRbac(name, namespace, inNamespace);

  // The ConfigMap is named after its content, so a change restarts the provisioner, which keeps the old one until then.
  const data = configFiles(spec);
  const configName = contentName({ resourceName: name, kind: 'ConfigMap', namespace, prefix: 'config' }, data);
  const metadata = { name: configName, namespace };
  const config = new k8s.core.v1.ConfigMap(name, { metadata, data }, inNamespace);

  const prerequisites = [...rbac, config];
  return [
    ...prerequisites,
    new k8s.apps.v1.Deployment(name, provisionerArgs(spec, configName), { ...options, dependsOn: prerequisites }),
    new k8s.apps.v1.DaemonSet(name, reopenerArgs(spec), inNamespace),
  ];
}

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

/** Declares the provisioner's service account and RBAC. It may start pods only in its own namespace. */
function declareRbac(name: string, namespace: string, options: pulumi.CustomResourceOptions): pulumi.Resource[] {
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
