import type * as k8s from '@pulumi/kubernetes';
import type * as pulumi from '@pulumi/pulumi';
import { AUDIENCE } from './documents';

const VOLUME = 'aws-iam-token';
const FOLDER = '/var/run/secrets/eks.amazonaws.com/serviceaccount';

export interface AwsPodIdentity {
  /** Add these to the pod. */
  readonly volumes: k8s.types.input.core.v1.Volume[];
  /** Add these and `env` to the container. */
  readonly volumeMounts: k8s.types.input.core.v1.VolumeMount[];
  readonly env: k8s.types.input.core.v1.EnvVar[];
}

/**
 * Returns what EKS's webhook would add to a pod so that an AWS SDK in it assumes the role. The SDK also needs a region.
 */
export function awsPodIdentity(roleArn: pulumi.Input<string>): AwsPodIdentity {
  const serviceAccountToken = { audience: AUDIENCE, expirationSeconds: 3600, path: 'token' };
  return {
    volumes: [{ name: VOLUME, projected: { sources: [{ serviceAccountToken }] } }],
    volumeMounts: [{ name: VOLUME, mountPath: FOLDER, readOnly: true }],
    env: [
      { name: 'AWS_ROLE_ARN', value: roleArn },
      { name: 'AWS_WEB_IDENTITY_TOKEN_FILE', value: `${FOLDER}/${serviceAccountToken.path}` },
      { name: 'AWS_STS_REGIONAL_ENDPOINTS', value: 'regional' },
    ],
  };
}
