import * as k8s from '@pulumi/kubernetes';
import type * as pulumi from '@pulumi/pulumi';
import type { KubernetesCluster } from '../../../lib/contracts/cluster';
import { dataGuard } from '../../../lib/data-loss/guard';
import { Step } from '../../../lib/pulumi/step';
import { type Driver, guardDriver } from './losses';
import { volumesGone } from './volumes-gone';

export interface ClassArgs extends Driver {
  readonly cluster: KubernetesCluster;
  readonly className: string;
  readonly parameters?: Record<string, pulumi.Input<string>>;
  readonly chartVersion?: pulumi.Input<string | undefined>;
  /** All that must still work while the last volume is deleted. */
  readonly driver: pulumi.Resource[];
}

/** Declares the class, and the wait for its volumes that a destroy passes before it reaches the class. */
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
      allowVolumeExpansion: true,
      reclaimPolicy: 'Delete',
    },
    // A renamed class that outlived a failed run would stand in the way of undoing the edit. Volumes don't need it.
    { ...options, dependsOn: driver, deleteBeforeReplace: true },
  );
  const inputs = { kubeconfig: cluster.kubeconfig, className, provisioner, chartVersion: args.chartVersion };
  const gone = new Step(volumesGone, name, inputs, { parent: options.parent, dependsOn: storageClass });
  // Unlike the ID, the URN is known in every preview.
  return gone.urn.apply(() => className);
}

/** A driver's pods mount the node's folders, which every Pod Security level but this one forbids. */
export function privilegedNamespace(
  name: string,
  namespace: string,
  options: pulumi.CustomResourceOptions,
): k8s.core.v1.Namespace {
  const labels = Object.fromEntries(
    ['enforce', 'audit', 'warn'].map((mode) => [`pod-security.kubernetes.io/${mode}`, 'privileged']),
  );
  return new k8s.core.v1.Namespace(name, { metadata: { name: namespace, labels } }, options);
}
