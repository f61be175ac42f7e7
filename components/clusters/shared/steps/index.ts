// The steps of a cluster, and their order. Pulumi deletes in the opposite order.
import * as pulumi from '@pulumi/pulumi';
import { initScriptName, scriptName } from '../../../../lib/contracts/names';
import { previousInLane } from '../../../../lib/contracts/preview';
import { InputsOf, Step } from '../../../../lib/pulumi/step';
import { resolveLogin } from '../../../../lib/ssh/connection';
import { firstContact, remoteStep } from '../../../../lib/ssh/remote-step';
import { CheckedNode, isControlPlane } from '../args';
import { Cluster, Distribution, Joined, PreparedNode } from '../distribution';
import { declareShutdown, declareTrip } from '../maintenance';
import { kubeletFeatures } from '../node-kubelet';
import { nodeMetadata } from '../node-metadata';
import { Patching } from '../patching';
import { adminGrant, adminRevocation } from './admin-access';
import { DrainInputs, nodeDrain } from './drain';
import { clusterInvariants } from './invariants';
import { clusterMember } from './member';
import { nodeInService } from './node-in-service';
import { clusterReady } from './ready';

export interface DeclaredSteps {
  /** The last step, which every workload waits for. */
  readonly ready: pulumi.CustomResource;
  /** The inputs of each node's Drain step, by the step's name. */
  readonly drains: ReadonlyMap<string, InputsOf<DrainInputs>>;
}

export function declareSteps(cluster: Cluster, distribution: Distribution): DeclaredSteps {
  const steps = new ClusterSteps(cluster, distribution);

  // 1. On all nodes at once: pin the host key, check the clock, install packages and stage files.
  const nodes = cluster.settings.nodes.map((node) => steps.prepareNode(node));
  // 2. On the first control plane, once in the cluster's life: create the cluster.
  const bootstrapped = steps.bootstrap(nodes[0] as PreparedNode);
  // 3. Only if the stack asks for it: restore a snapshot.
  const restored = steps.restore(nodes, bootstrapped);
  // 4. Join the control planes one at a time, and the workers all at once.
  const controlPlaneJoins = steps.joinNodes(nodes, restored);
  // 5. Let the current admin kubeconfig in.
  const adminGranted = steps.grantAdmin([...controlPlaneJoins.values()]);
  // 6. Each node in its turn, if its settings have changed: drain, configure, restart, return to service.
  const nodesInService = steps.rollNodes(nodes);
  // Only for a host's maintenance: shut its control planes down, now that its workers have left.
  const shutdowns = nodes
    .filter(({ node }) => isControlPlane(node))
    .map((prepared) => declareShutdown(prepared, cluster, distribution, nodesInService));
  // Only if `rotateCa` has changed: trust both sets of keys, switch to the new ones, and restart the pods.
  const rotation = distribution.rotateKeys?.(cluster, nodesInService);
  const keysSwitched = rotation?.switched ?? Promise.resolve(cluster.anchor);
  // 7. Install the distribution's add-ons: Cilium and the timers, or MicroK8s's own.
  const addons = distribution.addons(cluster, { controlPlaneJoins, adminGranted, nodesInService, keysSwitched });
  // 8. Only after a rotation of the encryption key: restart the API servers in turn, and rewrite the Secrets.
  const running = [...nodesInService, ...addons, adminGranted];
  const rewritten = keysSwitched.then((last) => distribution.rewriteSecrets?.(cluster, [...running, last]) ?? last);
  // 9. Lock out earlier kubeconfigs, and wait for new nodes to be Ready.
  const ready = steps.finish([...running, ...shutdowns, keysSwitched, rewritten]);
  // After the workloads, which then have the new keys too: drop the old ones.
  rotation?.finish(ready);

  return { ready, drains: steps.drains };
}

class ClusterSteps {
  readonly drains = new Map<string, InputsOf<DrainInputs>>();
  private readonly joins = new Map<PreparedNode, Joined>();
  private readonly patching: Patching;

  constructor(
    private readonly cluster: Cluster,
    private readonly distribution: Distribution,
  ) {
    this.patching = new Patching(cluster, distribution);
  }

  prepareNode(given: CheckedNode): PreparedNode {
    const { cluster, distribution } = this;
    const { parent, context, anchor } = cluster;
    const name = `${cluster.name}-${given.id}`;
    const { connection } = given.connection.hostKey
      ? given
      : firstContact(scriptName(name, 'contact'), given, { parent }).machine;
    const node = { ...given, connection };
    const reference = { name: node.name, address: node.address, controlPlane: isControlPlane(node) };
    const common = { context, node: reference, incarnation: node.incarnation ?? '' };
    const login = resolveLogin(connection);

    // A machine with an incarnation is deleted with its node, so only the others need a reset.
    const reset = node.incarnation
      ? []
      : [new Step(distribution.reset, name, { name: node.name, address: node.address, login }, { parent })];
    const member = new Step(
      clusterMember(distribution.openDatastore),
      name,
      { ...common, login, restore: distribution.restore?.id },
      { parent, dependsOn: [anchor, ...reset], deletedWith: anchor, deleteBeforeReplace: true },
    );
    const run = { machine: node, ...distribution.prepare(node) };
    const prepare = remoteStep(scriptName(name, 'prepare'), run, { parent, dependsOn: member });
    return this.patching.beforeJoin({ name, node, login, common, machineId: member.result, prepare });
  }

  /** Returns the step after which the cluster can be joined. */
  bootstrap({ node, prepare }: PreparedNode): pulumi.Resource {
    const { cluster, distribution } = this;
    const { name, parent } = cluster;
    // This has no triggers and so never runs again. Otherwise the loss of this node would create a second cluster.
    const run = { machine: node, ...distribution.init(node), once: true, triggers: [] };
    const init = remoteStep(initScriptName(name), run, { parent, dependsOn: prepare });
    const checked = distribution.preflight?.(cluster) ?? Promise.resolve();
    const dependsOn = [checked.then((): pulumi.Resource => init)];
    return new Step(clusterInvariants, name, distribution.invariants, { parent, dependsOn });
  }

  restore(nodes: readonly PreparedNode[], dependsOn: pulumi.Resource): pulumi.Resource {
    const controlPlanes = nodes.filter(({ node }) => isControlPlane(node));
    return this.distribution.restore?.declare(controlPlanes, { parent: this.cluster.parent, dependsOn }) ?? dependsOn;
  }

  /** Returns the control planes' join steps. They wait for each other, as a datastore takes one new member at a time. */
  joinNodes(nodes: readonly PreparedNode[], after: pulumi.Resource): Map<CheckedNode, pulumi.Resource> {
    const controlPlaneJoins = new Map<CheckedNode, pulumi.Resource>();
    for (const prepared of nodes) {
      const { node, prepare } = prepared;
      const dependsOn = [prepare, after, ...(isControlPlane(node) ? controlPlaneJoins.values() : [])];
      const joined = this.distribution.join(prepared, { parent: this.cluster.parent, dependsOn });
      this.joins.set(prepared, joined);
      if (isControlPlane(node)) controlPlaneJoins.set(node, joined.step);
    }
    return controlPlaneJoins;
  }

  /** Returns the step after which the kubeconfig works. */
  grantAdmin(dependsOn: pulumi.Resource[]): pulumi.Resource {
    const { name, parent, context } = this.cluster;
    const { pki, restore } = this.distribution;
    return new Step(adminGrant, name, { context, group: pki.adminGroup, restore: restore?.id }, { parent, dependsOn });
  }

  /** Control planes roll one at a time, then workers in `maxUnavailable` lanes. Returns each node's last step. */
  rollNodes(nodes: readonly PreparedNode[]): pulumi.Resource[] {
    const { settings, anchor } = this.cluster;
    const controlPlanes = settings.nodes.filter(isControlPlane).length;
    // New workers at the end of the order skip the wait. One further up must wait, as a later node waits for it.
    const lastThatWaits = Promise.all(nodes.map(async ({ node }) => isControlPlane(node) || !(await node.isNew))).then(
      (waits) => waits.lastIndexOf(true),
    );
    const inService: pulumi.Resource[] = [];
    const start = this.patching.download() ?? anchor;
    for (const [place, prepared] of nodes.entries()) {
      const previous = inService[previousInLane(place, controlPlanes, settings.rollout.maxUnavailable)] ?? start;
      // A restore waits for every control plane's machine, so those machines can't wait for their turn.
      prepared.node.hold?.(this.distribution.restore && isControlPlane(prepared.node) ? anchor : previous);
      const turn = lastThatWaits.then((last) => (place <= last ? previous : anchor));
      inService.push(this.rollNode(prepared, turn));
    }
    return inService;
  }

  /** Declares the steps that disrupt a node. For a node that has just joined, they only set its labels and taints. */
  private rollNode(prepared: PreparedNode, turn: Promise<pulumi.Resource>): pulumi.Resource {
    const { distribution } = this;
    const { parent, settings } = this.cluster;
    const { name, node, common, prepare } = prepared;

    const patch = this.patching.inTurn(prepared, [(this.joins.get(prepared) as Joined).step, turn]);
    const features = { ...distribution.features?.(node), ...kubeletFeatures(node.kubelet) };
    const drainInputs = {
      ...common,
      revision: distribution.revision(node),
      joinedWith: (this.joins.get(prepared) as Joined).revision,
      restartRevision: node.restart?.revision ?? '',
      rebootRequest: patch?.rebootRequest,
      release: distribution.release,
      features: Object.keys(features).length > 0 ? features : undefined,
      isLoneControlPlane: isControlPlane(node) && settings.nodes.filter(isControlPlane).length === 1,
    };
    this.drains.set(name, drainInputs);
    const drain = new Step(nodeDrain(distribution.openDatastore), name, drainInputs, {
      parent,
      dependsOn: [prepare, turn],
      away: node.away,
    });

    const create = (line: string): pulumi.Output<string | undefined> =>
      drain.result.apply((drained) => (drained ? line : undefined));
    const run = { machine: node, ...distribution.configure(node, drain.result), create };
    const configure = remoteStep(scriptName(name, 'configure'), run, { parent });

    const updated = patch?.reboot([drain, configure]) ?? configure;
    const restart = node.restart?.declare(name, { parent, dependsOn: updated });

    const arrived = declareTrip(prepared, this.cluster, distribution, restart ?? updated);
    const trip = node.relocation?.journey.then((journey) => journey?.trip.number);

    const own = { trip, drained: drain.result, token: distribution.token?.(node), restore: distribution.restore?.id };
    const inputs = { ...common, ...nodeMetadata(settings, node), ...own };
    return new Step(nodeInService(distribution.openDatastore), name, inputs, {
      parent,
      dependsOn: [restart ?? updated, arrived],
      away: node.away,
    });
  }

  finish(after: pulumi.Input<pulumi.Resource>[]): pulumi.CustomResource {
    const { name, parent, settings, context, credentials } = this.cluster;
    const { pki, restore, versions } = this.distribution;
    const revocation = { context, group: pki.adminGroup, restore: restore?.id, isRotated: settings.rotateAdmin > 0 };
    const revoked = new Step(adminRevocation, name, revocation, { parent, dependsOn: after });

    const incarnations = Object.fromEntries(settings.nodes.map((node) => [node.name, node.incarnation ?? '']));
    const inputs = { context, incarnations: pulumi.output(incarnations), credentials, versions };
    // Before Pulumi refuses to delete a protected resource, it deletes everything that the resource doesn't depend on.
    // So the protection goes on the step that depends on all the others.
    const protect = settings.protect || undefined;
    return new Step(clusterReady, name, inputs, { parent, dependsOn: [...after, revoked], protect });
  }
}
