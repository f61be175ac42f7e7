import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import { digest } from '../core/digest';
import { Step } from '../core/step';
import type { KubernetesCluster } from '../kubernetes/cluster';
import { artifactSource } from '../mirrors/download';
import { clusterAnchor, type ClusterContext } from '../rollout/context';
import { clusterReady } from '../rollout/ready';
import { type PendingValues, remoteStep } from '../ssh/remote-step';
import { type CheckedNode, type EksDistroClusterArgs, isControlPlane, readArgs, type Settings } from './args';
import { declareTimers, s3Values } from './backup';
import { charterOf, clusterCharter } from './charter';
import { declareCilium } from './cilium';
import { apiEndpoint, kubeconfig } from './kubeadm';
import { NodeSteps, type Shared } from './node-steps';
import { Pki } from './pki';
import { planFacts } from './plan-facts';
import { releasePin } from './release';
import { declareRestore, restoreId } from './restore';
import { ScriptInputs } from './script-inputs';
import { SCRIPTS } from './scripts';

/** A highly available EKS Distro cluster, made by kubeadm over SSH, on machines of any origin. */
export class EksDistroCluster extends pulumi.ComponentResource implements KubernetesCluster {
  /** An admin's. Secret. Whatever uses it waits until the nodes are Ready. */
  readonly kubeconfig: pulumi.Output<string>;
  readonly apiEndpoint: string;
  readonly caCertificate: pulumi.Output<string>;
  /** Verifies service account tokens. */
  readonly serviceAccountPublicKey: pulumi.Output<string>;
  readonly anchor: pulumi.Resource;
  private readonly resourceName: string;
  private ownProvider?: k8s.Provider;

  constructor(name: string, args: EksDistroClusterArgs, options?: pulumi.ComponentResourceOptions) {
    const settings = readArgs(name, args);
    super('proxmox-eksd:index:EksDistroCluster', name, {}, options);

    const shared = this.lay(name, settings, args);
    const { pki } = shared.inputs;
    const credentials = pki.admin.apply((admin) => kubeconfig(settings, admin));
    this.resourceName = name;
    this.anchor = shared.anchor;
    this.apiEndpoint = apiEndpoint(settings);
    this.caCertificate = pki.ca.cert;
    this.serviceAccountPublicKey = pki.serviceAccountKey.publicKeyPem;

    const steps = settings.nodes.map((node) => new NodeSteps(shared, node));
    const s3 = s3Values(shared.inputs, args.s3SecretAccessKey);
    const founded = this.found(shared, steps, s3);
    const joins = this.join(steps, founded);
    const timers = [...joins].map(([node, dependsOn]) =>
      declareTimers(`${name}-${node.id}-timers`, node, shared.inputs, s3, { parent: this, dependsOn }),
    );
    const rolled = this.roll(shared, steps);

    const network: pulumi.Resource[] = [];
    if (settings.cni === 'cilium') {
      const provider = this.providerFor(`${name}-cilium`, credentials);
      const ciliumOptions = { parent: this, provider, dependsOn: [...joins.values()], deletedWith: shared.anchor };
      network.push(...declareCilium(`${name}-cilium`, settings, ciliumOptions, args.transform?.cilium));
    }

    const incarnations = Object.fromEntries(steps.map(({ node, incarnation }) => [node.name, incarnation]));
    const readyInputs = { context: shared.context, incarnations: pulumi.output(incarnations), credentials };
    // Pulumi deletes all that no protected resource depends on before it refuses, so protect what depends on it all.
    const last = {
      parent: this,
      dependsOn: [...rolled, ...network, ...timers],
      protect: settings.protect || undefined,
    };
    const ready = new Step(clusterReady, name, readyInputs, last);
    this.kubeconfig = pulumi.all([credentials, ready.id]).apply(([text]) => text);
    const facts = planFacts(settings, shared.context, ready.id);
    this.registerOutputs({ kubeconfig: this.kubeconfig, apiEndpoint: this.apiEndpoint, ...facts });
  }

  /** For workloads. Declared on first use, so that a stack without any needs no `kubernetes` plugin. */
  get provider(): k8s.Provider {
    return (this.ownProvider ??= this.providerFor(this.resourceName, this.kubeconfig));
  }

  /** The kubeconfig is computed, so it is never empty; and with the identifier, a new one replaces nothing. */
  private providerFor(name: string, config: pulumi.Output<string>): k8s.Provider {
    const clusterIdentifier = pulumi.unsecret(this.caCertificate.apply(digest));
    return new k8s.Provider(name, { kubeconfig: pulumi.secret(config), clusterIdentifier }, { parent: this });
  }

  /** All that comes before any node. */
  private lay(name: string, settings: Settings, args: EksDistroClusterArgs): Shared {
    const { release, containerd, mirrors, rollout } = settings;
    const pki = new Pki(name, settings.rotateAdmin, this);
    const versions = { release, containerd: containerd.version, runc: containerd.runcVersion };
    const manifest = new Step(releasePin, name, { versions, source: artifactSource(mirrors) }, { parent: this }).result;
    const passwords = pulumi.secret({ registries: args.registryPasswords ?? {}, proxy: args.proxyPassword ?? '' });
    const inputs = new ScriptInputs(settings, pki, manifest, passwords);

    const context: pulumi.Output<ClusterContext> = pulumi.secret({
      key: name,
      controlPlanes: inputs.controlPlanes.map(({ address }) => address),
      api: pki.stepsToApi,
      etcd: pki.stepsToEtcd,
      bastion: inputs.controlPlanes[0]?.connection.bastion,
      maxUnavailable: rollout.maxUnavailable,
      drainSeconds: rollout.drainTimeout,
      healthSeconds: rollout.healthTimeout,
      force: rollout.force,
      hasPodNetwork: settings.cni !== 'none',
    });
    const anchor = new Step(clusterAnchor, name, { context }, { parent: this });
    return { name, parent: this, inputs, context, anchor, restore: restoreId(settings) };
  }

  /** Returns the step after which the cluster is there to be joined. */
  private found({ name, inputs, restore }: Shared, steps: NodeSteps[], s3: PendingValues): pulumi.Resource {
    const { node, prepare } = steps[0] as NodeSteps;
    // No triggers: that this step is in state is how the stack knows that the cluster once existed.
    const founding = { machine: node, script: SCRIPTS.init, values: inputs.founding(node), once: true, triggers: [] };
    const init = remoteStep(`${name}-init`, founding, { parent: this, dependsOn: prepare });
    const charter = new Step(clusterCharter, name, charterOf(inputs.settings, restore), {
      parent: this,
      dependsOn: init,
    });
    if (!restore) return charter;
    const controlPlanes = steps.filter((step) => isControlPlane(step.node));
    return declareRestore(`${name}-restore-${restore}`, controlPlanes, inputs, s3, {
      parent: this,
      dependsOn: charter,
    });
  }

  /** Control planes in turn, as etcd takes one learner at a time; workers side by side. Returns the control planes' joins. */
  private join(steps: NodeSteps[], founded: pulumi.Resource): Map<CheckedNode, pulumi.Resource> {
    const joins = new Map<CheckedNode, pulumi.Resource>();
    for (const step of steps) {
      if (isControlPlane(step.node)) joins.set(step.node, step.join([founded, ...joins.values()]));
      else step.join([founded]);
    }
    return joins;
  }

  /** Control planes in single file, then workers in `maxUnavailable` lanes. Returns each node's last step. */
  private roll({ inputs, anchor, restore }: Shared, steps: NodeSteps[]): pulumi.Resource[] {
    const lastControlPlane = inputs.controlPlanes.length - 1;
    const done: pulumi.Resource[] = [];
    for (const [index, step] of steps.entries()) {
      const lane = Math.max(index - inputs.settings.rollout.maxUnavailable, lastControlPlane);
      const turn = done[index <= lastControlPlane ? index - 1 : lane] ?? anchor;
      // A restore waits for every control plane's machine, so none of those can wait for a turn.
      step.node.hold?.(restore && isControlPlane(step.node) ? anchor : turn);
      done.push(step.roll([turn]));
    }
    return done;
  }
}
