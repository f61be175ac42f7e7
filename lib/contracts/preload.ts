import type * as pulumi from '@pulumi/pulumi';
import type { PendingValues } from '../ssh/remote-step';
import type { Script } from '../ssh/script';

/** Puts what a cluster's nodes would download into a thick template. Called once, if `customize.preload` is set. */
export type Preload = (name: string, images: readonly string[], parent: pulumi.Resource) => PreloadStep;

export interface PreloadStep {
  /** Data that changes exactly when what is downloaded does. It may hold promises. */
  readonly content: unknown;
  /** Runs on the builder, whose address it gets as ADDRESS, and leaves no setting or secret there. */
  readonly script: Script;
  readonly values: PendingValues;
}
