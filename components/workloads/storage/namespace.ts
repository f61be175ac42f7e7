import * as k8s from '@pulumi/kubernetes';
import type * as pulumi from '@pulumi/pulumi';

/** A driver's pods mount the node's folders, which every Pod Security level but this one forbids. */
export function privilegedNamespace(
  name: string,
  namespace: string,
  options: pulumi.CustomResourceOptions,
): k8s.core.v1.Namespace {
  const labels = Object.fromEntries(
    ['enforce', 'audit', 'warn'].map((mode) => [`pod-security.kubernetes.io/${mode}`, 'privileged']),
  );
  return new k8s.core.v1.Namespace(name, { metadata: { name: namespace, labels } }, options);
}
