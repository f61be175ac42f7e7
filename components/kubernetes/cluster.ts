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
  /** For objects of your own. It refuses to create an object that exists. */
  readonly provider: k8s.Provider;
  /** For this package's components. It takes over an object that exists, so that they recover from a killed run. */
  readonly workloadProvider?: k8s.Provider;
  /** Set if this stack makes the cluster: a resource that is deleted only with all of it. */
  readonly anchor?: pulumi.Resource;
}

export const workloadProviderOf = (cluster: KubernetesCluster): k8s.Provider =>
  cluster.workloadProvider ?? cluster.provider;

export interface ExistingClusterArgs {
  /** The file's text, not its path. Its current context is used. New credentials replace nothing. */
  readonly kubeconfig: pulumi.Input<string>;
}

/** A cluster that another stack or tool made, EKS included. */
export class ExistingCluster extends pulumi.ComponentResource implements KubernetesCluster {
  readonly kubeconfig: pulumi.Output<string>;
  readonly workloadProvider: k8s.Provider;
  private readonly declareProvider: () => k8s.Provider;
  private usersProvider?: k8s.Provider;

  constructor(name: string, args: ExistingClusterArgs, options?: pulumi.ComponentResourceOptions) {
    super('proxmox-eksd:index:ExistingCluster', name, {}, options);
    const checked = pulumi.secret(args.kubeconfig).apply((text) => ({ text, identity: clusterIdentity(name, text) }));
    this.kubeconfig = checked.text;
    const providerArgs = { kubeconfig: this.kubeconfig, clusterIdentifier: pulumi.unsecret(checked.identity) };
    this.workloadProvider = new k8s.Provider(name, { ...providerArgs, upsertExistingObjects: true }, { parent: this });
    this.declareProvider = () => new k8s.Provider(`${name}-user`, providerArgs, { parent: this });
    this.registerOutputs({});
  }

  /** Declared on first use, as each provider is a process of its own. */
  get provider(): k8s.Provider {
    return (this.usersProvider ??= this.declareProvider());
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
