import * as k8s from '@pulumi/kubernetes';
import type * as pulumi from '@pulumi/pulumi';
import { type KubernetesCluster, workloadKubeconfigOf } from '../../../lib/contracts/cluster';
import { dataGuard } from '../../../lib/data-loss/guard';
import { podSecurityLabels } from '../../../lib/kubernetes/objects';
import { Step } from '../../../lib/pulumi/step';
import { defaultClass } from './default-class';
import { type Driver, guardDriver } from './losses';
import { volumesGone } from './volumes-gone';

export interface DefaultClassArgs {
  /** Makes the StorageClass the default one, unless the cluster has one. Default: true. */
  readonly default?: boolean;
}

export interface ClassArgs extends Driver {
  readonly cluster: KubernetesCluster;
  readonly className: string;
  readonly isDefault: boolean;
  readonly parameters?: Record<string, pulumi.Input<string>>;
  readonly chartVersion?: pulumi.Input<string | undefined>;
  /** The driver's resources, which must keep working until the last volume is deleted. */
  readonly driver: pulumi.Resource[];
}

/** Declares the StorageClass, and a step that makes a destroy wait for the class's volumes to be deleted. */
export function declareClass(
  name: string,
  args: ClassArgs,
  options: pulumi.CustomResourceOptions,
): pulumi.Output<string> {
  const { cluster, className, provisioner, parameters, driver } = args;
  guardDriver(dataGuard(), name, args);
  const storageClass = new k8s.storage.v1.StorageClass(
    name,
    {
      metadata: { name: className },
      provisioner,
      parameters,
      volumeBindingMode: 'WaitForFirstConsumer',
      // Local volumes have no size limit to raise, but without this the API server would reject a larger claim.
      allowVolumeExpansion: true,
      reclaimPolicy: 'Delete',
    },
    // If the old class survived a failed rename, it would block undoing the edit. Existing volumes don't need it.
    { ...options, dependsOn: driver, deleteBeforeReplace: true },
  );
  const kubeconfig = workloadKubeconfigOf(cluster);
  if (args.isDefault) {
    const marked = { kubeconfig, className, classUid: storageClass.metadata.uid, clusterHasDefault: true };
    new Step(defaultClass, name, marked, {
      parent: options.parent,
      dependsOn: storageClass,
      deletedWith: cluster.anchor,
    });
  }
  const inputs = { kubeconfig, className, provisioner, chartVersion: args.chartVersion };
  const step = new Step(volumesGone, name, inputs, { parent: options.parent, dependsOn: storageClass });
  // This makes users of the class depend on the step. Unlike its ID, its URN is known in every preview.
  return step.urn.apply(() => className);
}

/** A driver's pods mount host paths, which only the `privileged` Pod Security level allows. */
export function privilegedNamespace(
  name: string,
  namespace: string,
  options: pulumi.CustomResourceOptions,
): k8s.core.v1.Namespace {
  const labels = podSecurityLabels('privileged');
  return new k8s.core.v1.Namespace(name, { metadata: { name: namespace, labels } }, options);
}
