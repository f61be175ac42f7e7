import { generateKeyPairSync } from 'node:crypto';
import * as eksd from '../../../../components';

export const REGION = 'eu-central-1';
export const EKS_ISSUER = 'https://oidc.eks.eu-central-1.amazonaws.com/id/ABC123';
export const EKS_PROVIDER = 'arn:aws:iam::111122223333:oidc-provider/oidc.eks.eu-central-1.amazonaws.com/id/ABC123';
export const KMS_KEY = 'arn:aws:kms:eu-central-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab';
export const READ_S3 = 'arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess';

export const KEYS = generateKeyPairSync('rsa', { modulusLength: 2048 });
export const PUBLIC_PEM = KEYS.publicKey.export({ type: 'spki', format: 'pem' }) as string;

const kubeconfig = JSON.stringify({
  'current-context': 'test',
  contexts: [{ name: 'test', context: { cluster: 'test' } }],
  clusters: [{ name: 'test', cluster: { server: 'https://127.0.0.1:6443' } }],
});

export const existingCluster = () => new eksd.ExistingCluster('cluster', { kubeconfig });

export const ebsStorage = (more: any = {}) =>
  new eksd.AwsEbsStorage('ebs', {
    region: REGION,
    issuer: EKS_ISSUER,
    ...more,
    cluster: more.cluster ?? existingCluster(),
  });

export const awsIssuer = (more: any = {}) =>
  new eksd.AwsIssuer('issuer', {
    bucket: 'eksd-issuer',
    region: REGION,
    publicKey: PUBLIC_PEM,
    roles: { backup: { serviceAccount: 'velero/velero', policyArns: [READ_S3] } },
    ...more,
  });
