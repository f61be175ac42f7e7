import type * as pulumi from '@pulumi/pulumi';

/** The source of a workload's volumes. For a StorageClass that already exists, `{ className: 'gp3' }` will do. */
export interface Storage {
  /**
   * The name of a StorageClass with `volumeBindingMode: WaitForFirstConsumer`. A PVC that takes the name from here
   * depends on the driver, so Pulumi deletes the PVC and its volume first.
   */
  readonly className: pulumi.Input<string>;
  /** The resource, if any, whose deletion also destroys the volumes. Workloads name it in `deletedWith`. */
  readonly goesWith?: pulumi.Resource;
}
