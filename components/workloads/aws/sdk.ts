// @pulumi/aws is optional, so these types must not appear in any declaration file that a consumer loads.
import type * as aws from '@pulumi/aws';
import { RunError } from '@pulumi/pulumi';

export type Iam = typeof aws.iam;
export type S3 = typeof aws.s3;

interface Services {
  readonly iam: Iam;
  readonly s3: S3;
}

/** Loads a single service of @pulumi/aws, because the package's index loads over two hundred. */
export function loadService<Name extends keyof Services>(subject: string, service: Name): Services[Name] {
  try {
    // eslint-disable-next-line @typescript-eslint/no-require-imports
    return require(`@pulumi/aws/${service}`) as Services[Name];
  } catch (error) {
    if (!String(error).includes("Cannot find module '@pulumi/aws")) throw error;
    throw new RunError(`${subject} needs the package @pulumi/aws; run \`npm install @pulumi/aws@7\``);
  }
}
