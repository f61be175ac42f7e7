import type { z } from 'zod';
import { type CheckedNode, type NodeClusterArgs, readClusterArgs, siteFields } from '../shared/args';
import { microK8sKubeletProblems } from './kubelet-rules';
import { MICROK8S_CONTROL_PLANES, microK8sProblems } from './rules';
import { microK8sSchema } from './settings';

const plainSchema = microK8sSchema.extend(siteFields);

/** Each machine's host name must be its node's name. */
export interface MicroK8sClusterArgs extends Omit<z.input<typeof plainSchema>, 'name'>, NodeClusterArgs {}

export interface Settings extends z.output<typeof plainSchema> {
  /** The control planes come first. */
  readonly nodes: readonly CheckedNode[];
}

export function readArgs(resourceName: string, args: MicroK8sClusterArgs): Settings {
  const own = {
    schema: plainSchema,
    controlPlanes: MICROK8S_CONTROL_PLANES,
    problems: microK8sProblems,
    kubeletProblems: microK8sKubeletProblems,
  };
  return readClusterArgs<Settings>('MicroK8sCluster', resourceName, args, own);
}
