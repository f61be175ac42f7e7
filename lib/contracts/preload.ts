import type * as pulumi from '@pulumi/pulumi';
import type { PendingValues } from '../ssh/remote-step';
import type { Script } from '../ssh/script';

/**
 * Puts the files and images that a cluster's nodes would download into a VM template. ProxmoxTemplate calls it once, if
 * `customize.preload` is set.
 */
export type Preload = (name: string, images: readonly string[], parent: pulumi.Resource) => PreloadStep;

export interface PreloadStep {
  /** Describes the downloads, so that the template is built again exactly when they change. It may hold promises. */
  readonly content: unknown;
  /** This runs on the builder VM, whose address it gets as ADDRESS. It must leave no setting or secret there. */
  readonly script: Script;
  readonly values: PendingValues;
}
