import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import { parseDocument } from 'yaml';
import { z } from 'zod';
import { digest } from '../core/digest';
import { SettingsError } from '../settings/problems';

/** Where workloads go: an EksDistroCluster, or an ExistingCluster. */
export interface KubernetesCluster {
  /** Secret. */
  readonly kubeconfig: pulumi.Output<string>;
  readonly provider: k8s.Provider;
  /** Set if this stack makes the cluster: a resource that is deleted only with all of it. */
  readonly anchor?: pulumi.Resource;
}

export interface ExistingClusterArgs {
  /** The file's text, not its path. Its current context is used. New credentials replace nothing. */
  readonly kubeconfig: pulumi.Input<string>;
}

/** A cluster that another stack or tool made, EKS included. */
export class ExistingCluster extends pulumi.ComponentResource implements KubernetesCluster {
  readonly kubeconfig: pulumi.Output<string>;
  readonly provider: k8s.Provider;

  constructor(name: string, args: ExistingClusterArgs, options?: pulumi.ComponentResourceOptions) {
    super('proxmox-eksd:index:ExistingCluster', name, {}, options);
    const checked = pulumi.secret(args.kubeconfig).apply((text) => ({ text, identity: clusterIdentity(name, text) }));
    this.kubeconfig = checked.text;
    const providerArgs = { kubeconfig: this.kubeconfig, clusterIdentifier: pulumi.unsecret(checked.identity) };
    this.provider = new k8s.Provider(name, providerArgs, { parent: this });
    this.registerOutputs({});
  }
}

const kubeconfigSchema = z.object({
  'current-context': z.string(),
  contexts: z.array(z.object({ name: z.string(), context: z.object({ cluster: z.string() }) })),
  clusters: z.array(
    z.object({
      name: z.string(),
      cluster: z.object({ server: z.string(), 'certificate-authority-data': z.string().optional() }),
    }),
  ),
});

/** Its CA, which outlasts a change of address. Also refuses the empty text, for which the provider would take ~/.kube/config. */
export function clusterIdentity(name: string, kubeconfig: string | undefined): string {
  const { data } = kubeconfigSchema.safeParse(parseDocument(kubeconfig ?? '').toJS());
  const context = data?.contexts.find((entry) => entry.name === data['current-context'])?.context;
  const cluster = data?.clusters.find((entry) => entry.name === context?.cluster)?.cluster;
  if (!cluster) {
    const message = 'names no cluster; give the text of `kubectl config view --minify --flatten`, not a path';
    throw new SettingsError(`ExistingCluster "${name}"`, [{ path: 'kubeconfig', message }]);
  }
  const ca = Buffer.from(cluster['certificate-authority-data'] ?? '', 'base64').toString();
  return digest(ca.replace(/\s/g, '') || cluster.server.replace(/\/+$/, ''));
}
