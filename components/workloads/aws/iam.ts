import * as pulumi from '@pulumi/pulumi';
import { AUDIENCE, type ServiceAccount, trustPolicy } from './documents';
import type { Iam } from './sdk';

/** Declares the OIDC provider and returns its ARN. It sets no thumbprint, because IAM retrieves one itself. */
export function declareOidcProvider(
  iam: Iam,
  name: string,
  url: pulumi.Input<string>,
  options: pulumi.CustomResourceOptions,
): pulumi.Output<string> {
  return new iam.OpenIdConnectProvider(name, { url, clientIdLists: [AUDIENCE] }, options).arn;
}

export interface RoleArgs {
  readonly issuer: pulumi.Input<string>;
  readonly providerArn: pulumi.Input<string>;
  readonly serviceAccount: ServiceAccount;
  readonly policyArns: readonly string[];
  readonly inlinePolicy?: pulumi.Input<string>;
}

/**
 * Declares a role for one service account and returns its ARN. A resource that uses the ARN is created after the role's
 * policies, and deleted before them.
 */
export function declareRole(iam: Iam, name: string, args: RoleArgs, parent: pulumi.Resource): pulumi.Output<string> {
  const { serviceAccount, policyArns, inlinePolicy } = args;
  const assumeRolePolicy = pulumi
    .all([args.issuer, args.providerArn])
    .apply(([issuer, providerArn]) => trustPolicy(issuer, providerArn, serviceAccount));
  const description = `For the Kubernetes service account ${serviceAccount.namespace}/${serviceAccount.name}`;
  const role = new iam.Role(name, { assumeRolePolicy, description }, { parent });

  const policies: pulumi.Resource[] = [...new Set(policyArns)].map((policyArn) => {
    // A URN can't hold an ARN's double colon.
    const ownerAndPath = policyArn.replace(/^.*::(\w+):policy/, '$1');
    return new iam.RolePolicyAttachment(`${name}/${ownerAndPath}`, { role: role.name, policyArn }, { parent });
  });
  if (inlinePolicy) policies.push(new iam.RolePolicy(name, { role: role.name, policy: inlinePolicy }, { parent }));
  return pulumi.all([role.arn, pulumi.all(policies.map(({ urn }) => urn))]).apply(([arn]) => arn);
}
