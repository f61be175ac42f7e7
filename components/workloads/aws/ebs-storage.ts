import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import type { Storage } from '../../../lib/contracts/storage';
import { chartVersion } from '../../../lib/kubernetes/chart-version';
import { reserveNames } from '../../../lib/kubernetes/reserve';
import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import { declareClass } from '../storage/storage-class';
import { DEFAULT_EBS_CHART, driverRelease } from './chart';
import { DRIVER_ACCOUNT, driverPolicyArn, keyUsePolicy } from './documents';
import { type AwsEbsStorageArgs, type ParsedEbsArgs, readEbsArgs } from './ebs-args';
import { declareOidcProvider, declareRole } from './iam';
import { loadService } from './sdk';

/**
 * The EBS CSI driver, its IAM role and a StorageClass of encrypted gp3 volumes, for a cluster on EC2. The volumes
 * outlive the cluster, so the component has no `goesWith`, and a destroy deletes each claim explicitly.
 */
export class AwsEbsStorage extends pulumi.ComponentResource implements Storage {
  readonly className: pulumi.Output<string>;
  /** The ARN of the driver's IAM role. */
  readonly roleArn: pulumi.Output<string>;
  readonly providerArn: pulumi.Output<string>;

  constructor(name: string, args: AwsEbsStorageArgs, options?: pulumi.ComponentResourceOptions) {
    const subject = `AwsEbsStorage "${name}"`;
    const settings = readEbsArgs(subject, args);
    const iam = loadService(subject, 'iam');
    super('proxmox-eksd:index:AwsEbsStorage', name, {}, options);

    const { cluster, transform } = args;
    const { issuer, providerArn, kmsKeyId, region, className } = settings;
    // An account has only one OIDC provider for an issuer. It is retained, because roles outside the stack may use it.
    const retained = { parent: this, retainOnDelete: true };
    this.providerArn = pulumi.output(providerArn ?? declareOidcProvider(iam, name, issuer, retained));
    const role = {
      issuer,
      providerArn: this.providerArn,
      serviceAccount: DRIVER_ACCOUNT,
      policyArns: [driverPolicyArn(region)],
      inlinePolicy: kmsKeyId && pulumi.output(kmsKeyId).apply(keyUsePolicy),
    };
    this.roleArn = declareRole(iam, name, role, this);

    const release = driverRelease(settings, this.roleArn, chartVersion(name, settings.version, DEFAULT_EBS_CHART));
    const objectOptions = reserveNames(name, cluster, { parent: this });
    const releaseOptions = { ...objectOptions };
    transform?.driver?.(release, releaseOptions, name);
    const driver = [new k8s.helm.v3.Release(name, release, releaseOptions)];

    const parameters = classParameters(settings);
    const savedIn = (saved: SavedStack): string | undefined =>
      saved.outputsOf<{ values?: { controller?: { region?: string } } }>('helm.sh/v3:Release', name)?.values?.controller
        ?.region;
    this.className = declareClass(
      name,
      {
        cluster,
        className,
        isDefault: settings.default,
        provisioner: 'ebs.csi.aws.com',
        parameters,
        driver,
        chartVersion: release.version,
        region: { wanted: region, savedIn },
      },
      objectOptions,
    );
    this.registerOutputs({ className: this.className, roleArn: this.roleArn, providerArn: this.providerArn });
  }
}

function classParameters({ kmsKeyId, iops, throughput }: ParsedEbsArgs): Record<string, pulumi.Input<string>> {
  return {
    type: 'gp3',
    encrypted: 'true',
    ...(kmsKeyId && { kmsKeyId }),
    ...(iops && { iops: `${iops}` }),
    ...(throughput && { throughput: `${throughput}` }),
  };
}
