import type * as k8s from '@pulumi/kubernetes';
import type * as pulumi from '@pulumi/pulumi';

/** Where workloads go: an EksDistroCluster, or an ExistingCluster. */
export interface KubernetesCluster {
  /** Secret. */
  readonly kubeconfig: pulumi.Output<string>;
  /** For objects of your own. It refuses to create an object that exists. */
  readonly provider: k8s.Provider;
  /** For this package's components. It takes over an object that exists, so that they recover from a killed run. */
  readonly workloadProvider?: k8s.Provider;
  /** Set if this stack makes the cluster: a resource that is deleted only with all of it. */
  readonly anchor?: pulumi.Resource;
}

export const workloadProviderOf = (cluster: KubernetesCluster): k8s.Provider =>
  cluster.workloadProvider ?? cluster.provider;
