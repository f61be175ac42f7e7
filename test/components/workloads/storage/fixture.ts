import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';

/** A cluster that the same stack makes, or without `own`, another's. */
export function testCluster(own = true) {
  const kubeconfig = pulumi.secret('kubeconfig');
  const anchor = own ? new pulumi.CustomResource('test:index:Anchor', 'cluster') : undefined;
  return { kubeconfig, anchor, provider: new k8s.Provider('cluster', { kubeconfig }) };
}

export const claimOf = ({ className }, { provider }) =>
  new k8s.core.v1.PersistentVolumeClaim('data', { spec: { storageClassName: className } }, { provider });
