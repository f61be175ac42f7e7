import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import type { KubernetesCluster } from '../../../lib/contracts/cluster';
import { type ConsentArgs, dataGuard } from '../../../lib/data-loss/guard';
import { digest } from '../../../lib/digest';
import { Step } from '../../../lib/pulumi/step';
import { remoteStep } from '../../../lib/ssh/remote-step';
import { type CheckedNode, isControlPlane, type NodeClusterSettings } from './args';
import { clusterAnchor, type ClusterContext } from './context';
import { kubeconfig } from './documents';
import { guardCluster } from './losses';
import type { Identity } from './pki';
import { planFacts } from './plan-facts';
import type { DistributionName } from './settings';
import { type NodeRecipe, NodeSteps, type ScriptRun, type Shared } from './steps';
import { adminGrant, adminRevocation } from './steps/admin-access';
import { type InvariantsInputs, clusterInvariants, refuseDistributionChange } from './steps/invariants';
import { clusterReady } from './steps/ready';

export interface Flavor<Pki> {
  readonly type: string;
  readonly distribution: DistributionName;
  readonly apiPort: number;
  declarePki(parent: pulumi.Resource): Pki;
  /** Its part of the ClusterContext. */
  context(pki: Pki): pulumi.Inputs;
}

interface Outcome {
  /** The ID of the restore that this run makes, and the name of its snapshot. */
  readonly restore?: string;
  readonly snapshot?: string;
  readonly versions?: Promise<Readonly<Record<string, string>>>;
}

/** A cluster that this stack makes over SSH, on machines of any origin. */
export abstract class NodeCluster<Pki extends Identity = Identity>
  extends pulumi.ComponentResource
  implements KubernetesCluster
{
  /** An admin's. Secret. Whatever uses it waits until the nodes are Ready. */
  abstract readonly kubeconfig: pulumi.Output<string>;
  readonly apiEndpoint: string;
  readonly caCertificate: pulumi.Output<string>;
  /** Verifies service account tokens. */
  readonly serviceAccountPublicKey: pulumi.Output<string>;
  readonly anchor: pulumi.Resource;
  protected readonly pki: Pki;
  protected readonly shared: Shared;
  /** The kubeconfig, without the wait. */
  protected readonly credentials: pulumi.Output<string>;
  private ownProvider?: k8s.Provider;
  private usersProvider?: k8s.Provider;

  protected constructor(
    flavor: Flavor<Pki>,
    name: string,
    settings: NodeClusterSettings,
    { allowDataLoss }: ConsentArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    super(`proxmox-eksd:index:${flavor.type}`, name, {}, options);
    const pki = (this.pki = flavor.declarePki(this));
    const endpoint = (this.apiEndpoint = `https://${settings.vip}:${flavor.apiPort}`);
    this.credentials = pki.admin.apply((admin) => kubeconfig(settings, endpoint, admin));
    this.caCertificate = pki.ca.cert;
    this.serviceAccountPublicKey = pki.serviceAccountKey.publicKeyPem;

    const { nodes, rollout } = settings;
    const context: pulumi.Output<ClusterContext> = pulumi.secret({
      // Every step on a node comes after the context, and so after this check.
      key: refuseDistributionChange(settings, flavor.distribution).then(() => name),
      controlPlanes: nodes.filter(isControlPlane).map(({ address }) => address),
      api: pki.stepsToApi,
      bastion: nodes[0]?.connection.bastion,
      maxUnavailable: rollout.maxUnavailable,
      drainSeconds: rollout.drainTimeout,
      healthSeconds: rollout.healthTimeout,
      force: rollout.force,
      hasPodNetwork: true,
      ...flavor.context(pki),
    });
    const guard = dataGuard();
    guard.allow(`${flavor.type} "${name}"`, allowDataLoss);
    guardCluster(guard, name, settings, context);
    this.anchor = new Step(
      clusterAnchor,
      name,
      { context, allowDataLoss: guard.consent() },
      { parent: this, dependsOn: guard.passed() },
    );
    // Only while none of the nodes exists is it certain that the cluster doesn't hold the VIP itself.
    const isNew = Promise.all(nodes.map(async (node) => node.isNew)).then((answers) => answers.every(Boolean));
    nodes[0]?.requireFreeVip?.(settings.vip, flavor.apiPort, isNew);
    this.shared = { name, parent: this, settings, context, anchor: this.anchor };
  }

  /** For objects of your own. Declared on first use, so that a stack without any needs no `kubernetes` plugin. */
  get provider(): k8s.Provider {
    this.ownProvider = this.workloadProvider;
    return (this.usersProvider ??= this.providerFor(`${this.shared.name}-user`, this.kubeconfig, {}));
  }

  /** For this package's components. Declared on first use of either provider. */
  get workloadProvider(): k8s.Provider {
    return (this.ownProvider ??= this.providerFor(this.shared.name, this.kubeconfig));
  }

  /** The kubeconfig is computed, so it is never empty; and with the identifier, a new one replaces nothing. */
  protected providerFor(
    name: string,
    config: pulumi.Output<string>,
    args: k8s.ProviderArgs = { upsertExistingObjects: true },
  ): k8s.Provider {
    const clusterIdentifier = pulumi.unsecret(this.caCertificate.apply(digest));
    return new k8s.Provider(name, { ...args, kubeconfig: pulumi.secret(config), clusterIdentifier }, { parent: this });
  }

  protected prepare(recipe: NodeRecipe): NodeSteps[] {
    return this.shared.settings.nodes.map((node) => new NodeSteps(this.shared, recipe, node));
  }

  /** Returns the step after which the cluster is there to be joined. */
  protected bootstrap(
    steps: NodeSteps[],
    initScript: (node: CheckedNode) => ScriptRun,
    charter: InvariantsInputs,
    checked: Promise<void> = Promise.resolve(),
  ): pulumi.Resource {
    const { name } = this.shared;
    const { node, prepare } = steps[0] as NodeSteps;
    // No triggers: that this step is in state is how the stack knows that the cluster once existed.
    const run = { machine: node, ...initScript(node), once: true, triggers: [] };
    const init = remoteStep(`${name}-init`, run, { parent: this, dependsOn: prepare });
    return new Step(clusterInvariants, name, charter, {
      parent: this,
      dependsOn: [checked.then((): pulumi.Resource => init)],
    });
  }

  /** Control planes in turn, as a datastore takes one newcomer at a time; workers side by side. Returns the former's. */
  protected join(steps: NodeSteps[], bootstrapped: pulumi.Resource): Map<CheckedNode, pulumi.Resource> {
    const joins = new Map<CheckedNode, pulumi.Resource>();
    for (const step of steps) {
      if (isControlPlane(step.node)) joins.set(step.node, step.join([bootstrapped, ...joins.values()]));
      else step.join([bootstrapped]);
    }
    return joins;
  }

  /** Control planes in single file, then workers in `maxUnavailable` lanes. Returns each node's last step. */
  protected roll(steps: NodeSteps[], isRestoring = false): pulumi.Resource[] {
    const { settings, anchor } = this.shared;
    const lastControlPlane = settings.nodes.filter(isControlPlane).length - 1;
    // Only the new workers at the end skip their turn: one further up passes the turn on to a node that needs it.
    const lastInTurn = Promise.all(steps.map(async ({ node }) => isControlPlane(node) || !(await node.isNew))).then(
      (takesTurn) => takesTurn.lastIndexOf(true),
    );
    const done: pulumi.Resource[] = [];
    for (const [index, step] of steps.entries()) {
      const lane = Math.max(index - settings.rollout.maxUnavailable, lastControlPlane);
      const turn = done[index <= lastControlPlane ? index - 1 : lane] ?? anchor;
      // A restore waits for every control plane's machine, so none of those can wait for a turn.
      step.node.hold?.(isRestoring && isControlPlane(step.node) ? anchor : turn);
      done.push(step.roll(lastInTurn.then((last) => (index <= last ? turn : anchor))));
    }
    return done;
  }

  /** Returns the step after which the kubeconfig works. */
  protected admitAdmin(dependsOn: pulumi.Resource[], restore?: string): pulumi.Resource {
    const { name, context } = this.shared;
    return new Step(adminGrant, name, { context, group: this.pki.adminGroup, restore }, { parent: this, dependsOn });
  }

  /** Declares the last steps, and returns the kubeconfig that waits for them. */
  protected finish(after: pulumi.Resource[], { restore, snapshot, versions }: Outcome = {}): pulumi.Output<string> {
    const { name, settings, context } = this.shared;
    const revocation = { context, group: this.pki.adminGroup, restore, isRotated: settings.rotateAdmin > 0 };
    const dependsOn = [...after, new Step(adminRevocation, name, revocation, { parent: this, dependsOn: after })];
    const { credentials, apiEndpoint } = this;
    const incarnations = Object.fromEntries(settings.nodes.map((node) => [node.name, node.incarnation ?? '']));
    // Pulumi deletes all that no protected resource depends on before it refuses, so protect what depends on it all.
    const options = { parent: this, dependsOn, protect: settings.protect || undefined };
    const inputs = { context, incarnations: pulumi.output(incarnations), credentials, versions };
    const ready = new Step(clusterReady, name, inputs, options);
    const config = pulumi.all([credentials, ready.id]).apply(([text]) => text);
    this.registerOutputs({ kubeconfig: config, apiEndpoint, ...planFacts(settings, context, ready.id, snapshot) });
    return config;
  }
}
