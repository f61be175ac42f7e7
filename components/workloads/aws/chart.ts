import type * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import { chartRepository } from '../../../lib/mirrors/download';
import { mergeValues } from '../../../lib/pulumi/merge-values';
import { DRIVER_ACCOUNT } from './documents';
import type { ParsedEbsArgs } from './ebs-args';
import { awsPodIdentity } from './pod';

const REPOSITORY = 'https://kubernetes-sigs.github.io/aws-ebs-csi-driver';
const CHART = 'aws-ebs-csi-driver';

export const DEFAULT_EBS_CHART = '2.64.0';

export function driverRelease(
  settings: ParsedEbsArgs,
  roleArn: pulumi.Input<string>,
  version: pulumi.Input<string>,
): k8s.helm.v3.ReleaseArgs {
  const { region, clusterId, mirrors, values } = settings;
  const controller = {
    region,
    k8sTagClusterId: clusterId ?? `${pulumi.getProject()}-${pulumi.getStack()}`,
    serviceAccount: { name: DRIVER_ACCOUNT.name },
    // The role annotation on a service account needs EKS's webhook. Setting these fields works on any cluster.
    ...awsPodIdentity(roleArn),
  };
  return {
    name: CHART,
    namespace: DRIVER_ACCOUNT.namespace,
    chart: CHART,
    version,
    repositoryOpts: chartRepository(REPOSITORY, mirrors),
    values: mergeValues({ controller }, values),
    timeout: 600,
  };
}
