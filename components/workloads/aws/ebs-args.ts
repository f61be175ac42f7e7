import type * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import { z } from 'zod';
import type { KubernetesCluster } from '../../../lib/contracts/cluster';
import { caFileRule, mirrorsSchema } from '../../../lib/mirrors/settings';
import type { Transform } from '../../../lib/pulumi/transform';
import { storageClassName } from '../../../lib/schema/kubernetes';
import { readSettings } from '../../../lib/schema/read';
import { ebsRules, ebsSchema } from './settings';

const argsSchema = ebsSchema.extend({
  className: storageClassName.default('ebs-gp3'),
  /** Makes the StorageClass the default one, unless the cluster has one. */
  default: z.boolean().default(true),
  mirrors: mirrorsSchema.prefault({}),
});

/** These arguments may be Outputs of other resources in the same program, such as an EKS cluster. */
const INPUTS = ['issuer', 'providerArn', 'kmsKeyId'] as const;
type InputKey = (typeof INPUTS)[number];

interface Inputs {
  readonly issuer: pulumi.Input<string>;
  readonly providerArn?: pulumi.Input<string>;
  readonly kmsKeyId?: pulumi.Input<string>;
}

export interface AwsEbsStorageArgs extends Omit<z.input<typeof argsSchema>, InputKey>, Inputs {
  readonly cluster: KubernetesCluster;
  readonly transform?: { readonly driver?: Transform<k8s.helm.v3.ReleaseArgs> };
}

export type ParsedEbsArgs = Omit<z.output<typeof argsSchema>, InputKey> & Inputs;

const isPending = (value: unknown): boolean => pulumi.Output.isInstance(value) || value instanceof Promise;

/** Checks plain values at once, and each Output when it is known. */
export function readEbsArgs(subject: string, args: AwsEbsStorageArgs): ParsedEbsArgs {
  const { cluster, transform, ...given } = args;
  const pending = INPUTS.filter((key) => isPending(given[key]));
  const plain = Object.fromEntries(Object.entries(given).filter(([key]) => !pending.includes(key as InputKey)));
  const schema = pending.includes('issuer') ? argsSchema.partial({ issuer: true }) : argsSchema;
  const settings = readSettings(subject, schema, plain, [...ebsRules, caFileRule]);

  // `related` holds the other values that the key's rules compare it with.
  const checkLater = (key: InputKey, related: Partial<Inputs> = {}): pulumi.Output<string> => {
    const lateSchema = ebsSchema.partial({ issuer: true }).required({ [key]: true } as Record<InputKey, true>);
    const known = pulumi.output({ region: settings.region, ...related, [key]: given[key] });
    return known.apply((values) => readSettings(subject, lateSchema, values, ebsRules)[key]);
  };
  const issuer = settings.issuer ?? checkLater('issuer');
  return {
    ...settings,
    issuer,
    ...((settings.providerArn || pending.includes('providerArn')) && {
      providerArn: checkLater('providerArn', { issuer }),
    }),
    ...(pending.includes('kmsKeyId') && { kmsKeyId: checkLater('kmsKeyId') }),
  };
}
