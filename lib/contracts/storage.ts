import type * as pulumi from '@pulumi/pulumi';

/** Where claims get their volumes. For a class that the cluster has already, `{ className: 'gp3' }` will do. */
export interface Storage {
  /** It binds on first consumer. A claim that takes the name from here is deleted, with its volume, before the driver. */
  readonly className: pulumi.Input<string>;
  /** Set if the volumes vanish with this resource, so that their users need no clean-up then. */
  readonly goesWith?: pulumi.Resource;
}
