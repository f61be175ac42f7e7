import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import type { KubernetesCluster } from '../../../lib/contracts/cluster';
import { entryFor, rememberConsent } from '../../../lib/data-loss/consent';
import { type ConsentArgs, dataGuard } from '../../../lib/data-loss/guard';
import { clusterIdentity, rememberKubeconfig } from '../../../lib/kubernetes/kubeconfig';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { savedStack } from '../../../lib/pulumi/outputs';
import { Step } from '../../../lib/pulumi/step';
import { valueIfKnown } from '../../../lib/pulumi/unofficial/sdk';

export interface ExistingClusterArgs extends ConsentArgs {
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
    const guard = dataGuard();
    guard.allow(`ExistingCluster "${name}"`, args.allowDataLoss);
    const checked = pulumi.secret(args.kubeconfig).apply((text) => ({ text, identity: clusterIdentity(name, text) }));
    const dependsOn = Promise.all([valueIfKnown(checked.identity), guard.passed()]).then(async ([identity]) => {
      if (identity) await refuseAnotherCluster(name, identity);
      return [];
    });
    const inputs = { kubeconfig: checked.text, allowDataLoss: guard.consent() };
    const connection = new Step(clusterConnection, name, inputs, { parent: this, dependsOn });
    // Unlike the ID, the URN is known in every preview.
    this.kubeconfig = pulumi.all([checked.text, connection.urn]).apply(([text]) => text);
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

/** Hands today's kubeconfig and consent to the deletes of this run, which get only what was saved. */
export const clusterConnection: Lifecycle<{ kubeconfig: string; allowDataLoss: readonly string[] }> = {
  kind: 'Connection',
  notStored: ['kubeconfig', 'allowDataLoss'],
  check({ kubeconfig, allowDataLoss }) {
    rememberKubeconfig(kubeconfig);
    rememberConsent(allowDataLoss);
    return [];
  },
};

/** Pulumi would delete the stack's workloads in the former cluster, and start empty ones in the other. */
async function refuseAnotherCluster(name: string, identity: string): Promise<void> {
  const saved = await savedStack();
  const provider = saved.byName<object, { clusterIdentifier?: string }>('providers:kubernetes').get(name);
  const former = provider?.urn.includes(':ExistingCluster$') ? provider.outputs.clusterIdentifier : undefined;
  if (!former || former === identity) return;
  if (saved.all('RancherLeftovers').length > 0) {
    throw new pulumi.RunError(
      "The kubeconfig is of another cluster than before, and Rancher's import can't move with it. Set clusterStack or " +
        'kubeconfig back; to move, first remove the rancher section in a run of its own',
    );
  }
  const what =
    'The kubeconfig is of another cluster than before. The workloads would be deleted in the former one, where their ' +
    'volumes would be stranded, and start empty in the new one';
  dataGuard().refuse([{ entry: entryFor('former-cluster/workloads', former), what }]);
}
