import type * as k8s from '@pulumi/kubernetes';
import type * as pulumi from '@pulumi/pulumi';
import type { z } from 'zod';
import type { Transform } from '../../../lib/pulumi/transform';
import { applyRule } from '../../../lib/schema/read';
import { type CheckedNode, type NodeClusterArgs, readClusterArgs, siteFields } from '../shared/args';
import { nodeKubeletProblems } from './kubelet-rules';
import { oidcProxyProblems } from './oidc';
import { clusterProblems, CONTROL_PLANE_COUNTS } from './rules';
import { clusterSchema } from './settings';

const plainSchema = clusterSchema.extend(siteFields);

export interface EksDistroClusterArgs extends Omit<z.input<typeof plainSchema>, 'name'>, NodeClusterArgs {
  /** The secret key that belongs to `backup.s3.accessKeyId`. */
  readonly s3SecretAccessKey?: pulumi.Input<string>;
  readonly transform?: { readonly cilium?: Transform<k8s.helm.v3.ReleaseArgs> };
}

export interface Settings extends z.output<typeof plainSchema> {
  /** The control planes come first. */
  readonly nodes: readonly CheckedNode[];
}

export function readArgs(resourceName: string, args: EksDistroClusterArgs): Settings {
  const { s3SecretAccessKey, transform, ...rest } = args;
  return readClusterArgs<Settings>('EksDistroCluster', resourceName, rest, {
    schema: plainSchema,
    controlPlanes: CONTROL_PLANE_COUNTS,
    kubeletProblems: nodeKubeletProblems,
    problems: (settings, context) => [
      ...clusterProblems(settings, { ...context, hasS3Secret: () => s3SecretAccessKey !== undefined }),
      ...applyRule(({ oidc, mirrors }) => oidcProxyProblems(oidc, mirrors), settings),
    ],
  });
}
