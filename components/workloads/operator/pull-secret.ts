import * as pulumi from '@pulumi/pulumi';
import type { KubeObject } from './objects';

export const pullSecretName = (operator: string): string =>
  `pull-${operator.toLowerCase().replace(/[^a-z0-9]+/g, '-')}`.replace(/-$/, '');

export function pullSecrets(
  operator: string,
  namespaces: readonly string[],
  { registry, username }: { readonly registry: string; readonly username: string },
  password: pulumi.Input<string>,
): KubeObject[] {
  const config = pulumi
    .secret(password)
    .apply((text) => JSON.stringify({ auths: { [registry]: { username, password: text } } }));
  return namespaces.map((namespace) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: pullSecretName(operator), namespace },
    type: 'kubernetes.io/dockerconfigjson',
    stringData: { '.dockerconfigjson': config },
  }));
}
