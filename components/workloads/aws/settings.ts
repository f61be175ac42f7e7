import { z } from 'zod';
import { edit } from '../../../lib/schema/edit-cost';
import {
  DNS_LABEL,
  DNS_NAME,
  freeForm,
  integer,
  lowerCase,
  matching,
  parsed,
  url,
  version,
} from '../../../lib/schema/fields';
import type { Problem } from '../../../lib/schema/problems';
import type { Rule } from '../../../lib/schema/read';
import { DRIVER_ACCOUNT, issuerName, partitionOf, type ServiceAccount } from './documents';

const BASELINE_IOPS = 3000;
const IOPS_PER_MIB = 4;

const region = lowerCase(/^[a-z]{2,4}(-[a-z]+){1,2}-\d{1,2}$/, 'a region such as eu-central-1');

const serviceAccount = parsed((text): ServiceAccount | undefined => {
  const bare = text.toLowerCase().replace(/^system:serviceaccount:/, '');
  const [namespace = '', name = '', ...rest] = bare.split(/[/:]/);
  return DNS_LABEL.test(namespace) && DNS_NAME.test(name) && rest.length === 0 ? { namespace, name } : undefined;
}, 'namespace/name, such as default/backup');

export const ebsSchema = z.object({
  /** The AWS region that the cluster runs in. */
  region: edit('unsafe', region),
  /** The issuer URL in the cluster's service account tokens. AWS must be able to reach it. */
  issuer: url(['https']),
  /**
   * The ARN of an existing IAM OIDC provider for `issuer`. Set it if the account already has one, because an account
   * can't have two for one issuer.
   * @default a new provider
   */
  providerArn: matching(
    /^arn:[a-z-]+:iam::\d{12}:oidc-provider\/\S+$/,
    'an ARN such as arn:aws:iam::111122223333:oidc-provider/<issuer without https://>',
  ).optional(),
  /**
   * The ARN of the KMS key that encrypts the volumes. The driver's role is allowed to use it. An alias does not work,
   * because IAM grants nothing through an alias.
   * @default the account's key for EBS
   */
  kmsKeyId: edit(
    'new',
    matching(
      /^arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key\/[\w-]+$/,
      "the key's own ARN, such as arn:aws:kms:eu-central-1:111122223333:key/<ID>",
    ).optional(),
  ),
  /** The IOPS to provision for each volume. @default `3000` */
  iops: edit('new', integer(BASELINE_IOPS, 80_000).optional()),
  /** The throughput of each volume, in MiB/s. It can be at most a quarter of `iops`. @default `125` */
  throughput: edit('new', integer(125, 2000).optional()),
  /**
   * The cluster's ID in the tag `kubernetes.io/cluster/<clusterId>`, which each volume gets.
   * @default `<project>-<stack>`
   */
  clusterId: edit('new', matching(/^[\w.-]{1,100}$/, 'at most 100 letters, digits and _ . -').optional()),
  /**
   * The version of the Helm chart `aws-ebs-csi-driver`. The chart is downloaded through `mirrors.charts`.
   * @default the version first installed; a new stack gets `2.64.0`
   */
  version: version.optional(),
  /** Extra Helm values for the chart. They override the values that the stack sets, and lists are appended. */
  values: freeForm,
});

export type EbsSettings = z.output<typeof ebsSchema>;

/** A library user's Outputs are absent at first, and checked once they are known. */
type KnownEbsSettings = Partial<EbsSettings> & Pick<EbsSettings, 'region'>;

function* inPartition(path: string, arn: string | undefined, regionName: string): Iterable<Problem> {
  const prefix = `arn:${partitionOf(regionName).name}:`;
  if (arn && !arn.startsWith(prefix)) {
    yield { path, message: `is in another partition than ${regionName}; use an ARN that starts with ${prefix}` };
  }
}

export const ebsRules: readonly Rule<KnownEbsSettings>[] = [
  ({ providerArn, region }) => inPartition('providerArn', providerArn, region),
  function* ({ issuer, providerArn }) {
    const ending = issuer && `:oidc-provider/${issuerName(issuer)}`;
    if (ending && providerArn && !providerArn.endsWith(ending)) {
      yield { path: 'providerArn', message: `is another issuer's; use the ARN that ends in ${ending}` };
    }
  },
  function* ({ kmsKeyId, region }) {
    const prefix = `arn:${partitionOf(region).name}:kms:${region}:`;
    if (kmsKeyId && !kmsKeyId.startsWith(prefix)) {
      yield { path: 'kmsKeyId', message: `is not in ${region}; use a key whose ARN starts with ${prefix}` };
    }
  },
  function* ({ iops = BASELINE_IOPS, throughput = 0 }) {
    const needed = throughput * IOPS_PER_MIB;
    if (needed > iops) {
      yield { path: 'throughput', message: `needs ${needed} IOPS, and there are ${iops}; lower it or raise iops` };
    }
  },
  function* ({ values }) {
    const controller = values?.controller as { serviceAccount?: { name?: unknown } } | undefined;
    if ((controller?.serviceAccount?.name ?? DRIVER_ACCOUNT.name) !== DRIVER_ACCOUNT.name) {
      const message = `must stay ${DRIVER_ACCOUNT.name}, which the role trusts; remove it`;
      yield { path: 'values.controller.serviceAccount.name', message };
    }
  },
];

const policyArn = matching(
  /^arn:[a-z-]+:iam::(aws|\d{12}):policy\/[\w+=,.@/-]+$/,
  'an ARN such as arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess',
);

export const issuerSchema = z.object({
  /**
   * The name of a new S3 bucket for the issuer's public documents. It must be unique in all of AWS. It can't contain
   * dots, because S3's certificate does not cover such names.
   */
  bucket: edit(
    'roll-control-planes',
    lowerCase(/^[a-z0-9][a-z0-9-]{1,61}[a-z0-9]$/, '3 to 63 letters, digits and inner hyphens, and no dots'),
  ),
  /** The AWS region of the bucket. The issuer's URL is made from the bucket and the region. */
  region: edit('roll-control-planes', region),
  /** The IAM roles that pods may assume. Renaming a role creates a new role with a new ARN. */
  roles: edit(
    'live',
    z
      .record(
        matching(/^[\w-]{1,32}$/, 'at most 32 letters, digits and _ -'),
        z.object({
          /**
           * The service account that may assume the role, as `namespace/name`. The role accepts only its tokens, and
           * only those with the audience `sts.amazonaws.com`.
           */
          serviceAccount,
          /** The ARNs of the managed policies to attach to the role. They can be AWS's policies or your own. */
          policyArns: z.array(policyArn).default([]),
        }),
      )
      .default({}),
  ),
});

export type IssuerSettings = z.output<typeof issuerSchema>;

export const issuerRules: readonly Rule<IssuerSettings>[] = [
  function* ({ roles, region }) {
    for (const [name, { policyArns }] of Object.entries(roles)) {
      for (const [i, arn] of policyArns.entries()) yield* inPartition(`roles.${name}.policyArns[${i}]`, arn, region);
    }
  },
];

/** For the cluster's `serviceAccountIssuer`. It needs no resource, since the AwsIssuer needs the cluster's key. */
export function issuerUrl({ bucket, region }: Pick<IssuerSettings, 'bucket' | 'region'>): string {
  return `https://${bucket}.s3.${region}.${partitionOf(region).dnsSuffix}`;
}
