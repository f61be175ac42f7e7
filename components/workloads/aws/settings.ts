import { z } from 'zod';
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
  /** The cluster's AWS region. @edit unsafe */
  region,
  /** The URL in the cluster's service account tokens, which AWS must be able to reach. */
  issuer: url(['https']),
  /** IAM's OIDC provider for `issuer`. Set it if the account has one, as it can't have two. @default a new one */
  providerArn: matching(
    /^arn:[a-z-]+:iam::\d{12}:oidc-provider\/\S+$/,
    'an ARN such as arn:aws:iam::111122223333:oidc-provider/<issuer without https://>',
  ).optional(),
  /**
   * A key's ARN, which the role gets the use of. An alias won't do, since IAM grants nothing through one.
   * @default the account's key for EBS
   * @edit new
   */
  kmsKeyId: matching(
    /^arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key\/[\w-]+$/,
    "the key's own ARN, such as arn:aws:kms:eu-central-1:111122223333:key/<ID>",
  ).optional(),
  /** For each volume. @default `3000` @edit new */
  iops: integer(BASELINE_IOPS, 80_000).optional(),
  /** In MiB/s, for each volume. At most a quarter of `iops`. @default `125` @edit new */
  throughput: integer(125, 2000).optional(),
  /** Volumes are tagged `kubernetes.io/cluster/<clusterId>`. @default `<project>-<stack>` @edit new */
  clusterId: matching(/^[\w.-]{1,100}$/, 'at most 100 letters, digits and _ . -').optional(),
  /**
   * Of the chart `aws-ebs-csi-driver`, which comes through `mirrors.charts`.
   * @default what the stack first got; for a new one `2.64.0`
   */
  version: version.optional(),
  /** Helm values, merged over ours; lists are appended. */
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
  /** A new bucket's name, unique in all of AWS. S3's certificate covers no name with dots. @edit roll */
  bucket: lowerCase(/^[a-z0-9][a-z0-9-]{1,61}[a-z0-9]$/, '3 to 63 letters, digits and inner hyphens, and no dots'),
  /** The bucket's. The two make the issuer's URL. @edit roll */
  region,
  /** IAM roles for pods. A new name makes a new role, with a new ARN. @edit live */
  roles: z
    .record(
      matching(/^[\w-]{1,32}$/, 'at most 32 letters, digits and _ -'),
      z.object({
        /** `namespace/name`. The role trusts only its tokens, and only those for `sts.amazonaws.com`. */
        serviceAccount,
        /** Managed policies, AWS's or your own. */
        policyArns: z.array(policyArn).default([]),
      }),
    )
    .default({}),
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
