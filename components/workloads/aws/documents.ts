import { createHash, createPublicKey, type KeyObject } from 'node:crypto';

// The documents that an OIDC issuer publishes, and the S3 and IAM policies that go with them.

export const AUDIENCE = 'sts.amazonaws.com';
export const DISCOVERY_PATH = '.well-known/openid-configuration';
export const JWKS_PATH = 'keys.json';

export interface ServiceAccount {
  readonly namespace: string;
  readonly name: string;
}

export const DRIVER_ACCOUNT = { namespace: 'kube-system', name: 'ebs-csi-controller-sa' };

export type SigningKey = Record<'kty' | 'alg' | 'use' | 'kid' | 'n' | 'e', string>;

/** IAM names an issuer by its URL without the scheme, in ARNs and in conditions. */
export const issuerName = (url: string): string => url.replace(/^https:\/\//, '');

export function discoveryDocument(url: string): Record<string, string | string[]> {
  return {
    issuer: url,
    jwks_uri: `${url}/${JWKS_PATH}`,
    authorization_endpoint: 'urn:kubernetes:programmatic_authorization',
    response_types_supported: ['id_token'],
    subject_types_supported: ['public'],
    id_token_signing_alg_values_supported: ['RS256'],
    claims_supported: ['sub', 'iss'],
  };
}

/** Throws unless the text holds RSA public keys. It may hold several, as kubeadm's `sa.pub` can. */
export function jwks(publicKeyPem: string): { keys: SigningKey[] } {
  const blocks = publicKeyPem.match(/-----BEGIN (RSA )?PUBLIC KEY[^]+?PUBLIC KEY-----/g);
  if (!blocks) throw new Error('no public key in PEM');
  return { keys: blocks.map((block) => signingKey(createPublicKey(block))) };
}

function signingKey(key: KeyObject): SigningKey {
  const { n, e } = key.export({ format: 'jwk' });
  if (!n || !e) throw new Error('not an RSA key');
  // The key ID must be the one that the API server puts in its tokens, which is not the usual JWK thumbprint.
  const der = key.export({ type: 'spki', format: 'der' });
  return { kty: 'RSA', alg: 'RS256', use: 'sig', kid: createHash('sha256').update(der).digest('base64url'), n, e };
}

function allow(...statements: object[]): string {
  const Statement = statements.map((statement) => ({ Effect: 'Allow', ...statement }));
  return JSON.stringify({ Version: '2012-10-17', Statement });
}

export function bucketPolicy(bucket: string, region: string): string {
  const Resource = [DISCOVERY_PATH, JWKS_PATH].map((path) => `arn:${partitionOf(region).name}:s3:::${bucket}/${path}`);
  return allow({ Principal: '*', Action: 's3:GetObject', Resource });
}

export function trustPolicy(issuer: string, providerArn: string, { namespace, name }: ServiceAccount): string {
  const StringEquals = {
    [`${issuerName(issuer)}:sub`]: `system:serviceaccount:${namespace}:${name}`,
    [`${issuerName(issuer)}:aud`]: AUDIENCE,
  };
  const Principal = { Federated: providerArn };
  return allow({ Principal, Action: 'sts:AssumeRoleWithWebIdentity', Condition: { StringEquals } });
}

/** Returns the rights that the driver needs for a customer-managed KMS key, which its managed policy lacks. */
export function keyUsePolicy(keyArn: string): string {
  return allow(
    { Action: ['kms:Decrypt', 'kms:GenerateDataKeyWithoutPlaintext'], Resource: keyArn },
    { Action: 'kms:CreateGrant', Resource: keyArn, Condition: { Bool: { 'kms:GrantIsForAWSResource': 'true' } } },
  );
}

/** Unlike AmazonEBSCSIDriverPolicy, the V2 policy has no `service-role/` in its path. */
export function driverPolicyArn(region: string): string {
  return `arn:${partitionOf(region).name}:iam::aws:policy/AmazonEBSCSIDriverPolicyV2`;
}

export interface Partition {
  /** The partition's name, as in `arn:<name>:…`. */
  readonly name: string;
  readonly dnsSuffix: string;
}

const COMMERCIAL: Partition = { name: 'aws', dnsSuffix: 'amazonaws.com' };

const BY_REGION_PREFIX: Record<string, Partition> = {
  'cn-': { name: 'aws-cn', dnsSuffix: 'amazonaws.com.cn' },
  'eusc-': { name: 'aws-eusc', dnsSuffix: 'amazonaws.eu' },
  'eu-isoe-': { name: 'aws-iso-e', dnsSuffix: 'cloud.adc-e.uk' },
  'us-gov-': { name: 'aws-us-gov', dnsSuffix: 'amazonaws.com' },
  'us-iso-': { name: 'aws-iso', dnsSuffix: 'c2s.ic.gov' },
  'us-isob-': { name: 'aws-iso-b', dnsSuffix: 'sc2s.sgov.gov' },
  'us-isof-': { name: 'aws-iso-f', dnsSuffix: 'csp.hci.ic.gov' },
};

/** Derives the partition from the region's name, so that a preview need not call AWS. */
export function partitionOf(region: string): Partition {
  return Object.entries(BY_REGION_PREFIX).find(([prefix]) => region.startsWith(prefix))?.[1] ?? COMMERCIAL;
}
