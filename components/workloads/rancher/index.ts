import * as pulumi from '@pulumi/pulumi';
import type { z } from 'zod';
import { type KubernetesCluster, workloadKubeconfigOf } from '../../../lib/contracts/cluster';
import { dataGuard } from '../../../lib/data-loss/guard';
import { fullStackName } from '../../../lib/pulumi/outputs';
import { Step } from '../../../lib/pulumi/step';
import { certificatesIn } from '../../../lib/schema/certificates';
import { readSettings } from '../../../lib/schema/read';
import { rancherRules, rancherSchema } from './settings';
import { rancherAgent, importOwner, rancherCluster, rancherLeftovers } from './steps';

export interface RancherImportArgs extends z.input<typeof rancherSchema> {
  readonly cluster: Pick<KubernetesCluster, 'kubeconfig' | 'anchor'>;
  /**
   * A Rancher API token: `token-xxxxx:SECRET` or `ext/NAME:SECRET`. Default: the environment variable
   * RANCHER_TOKEN_KEY.
   */
  readonly token?: pulumi.Input<string>;
  /**
   * The config key that `token` comes from, as `project:key`. A destroy or refresh runs no program, so it reads this
   * key if the token in the state has expired.
   */
  readonly tokenConfigKey?: string;
}

/** Registers a cluster in Rancher. Workloads should depend on it, so that they are deleted while its agent runs. */
export class RancherImport extends pulumi.ComponentResource {
  /**
   * The cluster's ID in Rancher, such as `c-x7k2p`. It resolves once Rancher reports the cluster active, connected and
   * ready.
   */
  readonly clusterId: pulumi.Output<string>;

  constructor(name: string, args: RancherImportArgs, options?: pulumi.ComponentResourceOptions) {
    const { cluster, token, tokenConfigKey, ...plain } = args;
    const settings = readSettings(`RancherImport "${name}"`, rancherSchema, plain, rancherRules);
    super('proxmox-eksd:index:RancherImport', name, {}, options);

    const { url, caFile, timeout: seconds, protect, agentEnv, ...spec } = settings;
    dataGuard().keep(`rancher ${name}`);
    const kubeconfig = pulumi.secret(workloadKubeconfigOf(cluster));
    const renewal = tokenConfigKey === undefined ? undefined : { stack: fullStackName(), key: tokenConfigKey };
    const access = pulumi.secret({ key: name, url, ca: certificatesIn(caFile), token, renewal, seconds });
    const owner = new Step(importOwner, name, { access, name: spec.name }, { parent: this }).id;

    const inCluster = { parent: this, deletedWith: cluster.anchor };
    const leftovers = new Step(rancherLeftovers, name, { kubeconfig, owner, seconds }, inCluster);
    const inputs = { ...spec, agentEnv: pulumi.secret(agentEnv), access, owner };
    const clusterId = new Step(rancherCluster, name, inputs, { parent: this, dependsOn: leftovers }).result;
    const agentOptions = { ...inCluster, protect: protect || undefined };
    const agent = new Step(rancherAgent, name, { access, kubeconfig, owner, clusterId }, agentOptions);

    this.clusterId = pulumi.all([clusterId, agent.id]).apply(([id]) => id);
    this.registerOutputs({ clusterId: this.clusterId });
  }
}
