import * as pulumi from '@pulumi/pulumi';
import { type InputsOf, Step } from '../core/step';
import type { ClusterContext, Subject } from '../rollout/context';
import { REGION_LABEL } from '../rollout/kubernetes';
import { clusterMember } from '../rollout/member';
import { type Marks, nodeInService } from '../rollout/node';
import { joinTicket } from '../rollout/ticket';
import { taintsOf, ZONE_LABEL } from '../settings/kubernetes';
import { resolveLogin } from '../ssh/connection';
import { firstContact, remoteStep } from '../ssh/remote-step';
import { type CheckedNode, isControlPlane } from './args';
import { releaseDrain } from './charter';
import { machineReset } from './machine-steps';
import type { ScriptInputs } from './script-inputs';
import { SCRIPTS } from './scripts';

const NOT_BALANCED = 'node.kubernetes.io/exclude-from-external-load-balancers';

/** What the steps of all a cluster's nodes share. */
export interface Shared {
  readonly name: string;
  readonly parent: pulumi.Resource;
  readonly inputs: ScriptInputs;
  readonly context: pulumi.Output<ClusterContext>;
  readonly anchor: pulumi.Resource;
  readonly restore?: string;
}

/** One node's steps, in the order they run: member, prepare; ticket, join; then in its turn drain, configure, restart, node. */
export class NodeSteps {
  readonly node: CheckedNode;
  readonly prepare: pulumi.Resource;
  readonly incarnation: pulumi.Input<string>;
  private readonly name: string;
  private readonly machineId: pulumi.Output<string>;
  private readonly common: { context: pulumi.Output<ClusterContext>; node: Subject; incarnation: pulumi.Input<string> };
  private joinedWith?: pulumi.Output<string>;

  constructor(
    private readonly shared: Shared,
    given: CheckedNode,
  ) {
    const { parent, context, anchor, inputs, restore } = shared;
    const name = (this.name = `${shared.name}-${given.id}`);
    const { connection } = given.connection.hostKey
      ? given
      : firstContact(`${name}-contact`, given, { parent }).machine;
    const node = (this.node = { ...given, connection });
    const subject = { name: node.name, address: node.address, controlPlane: isControlPlane(node) };
    this.incarnation = node.incarnation ?? '';
    this.common = { context, node: subject, incarnation: this.incarnation };

    const login = resolveLogin(connection);
    const reset = node.incarnation
      ? []
      : [new Step(machineReset, name, { name: node.name, address: node.address, login }, { parent })];
    const options = { parent, dependsOn: [anchor, ...reset], deletedWith: anchor, deleteBeforeReplace: true };
    const member = new Step(clusterMember, name, { ...this.common, login, restore }, options);
    this.machineId = member.result;
    const prepare = { machine: node, script: SCRIPTS.prepare, values: inputs.prepare(node) };
    this.prepare = remoteStep(`${name}-prepare`, prepare, { parent, dependsOn: member });
  }

  /** After a restore the script runs once more: a node that had joined before it must join the restored cluster. */
  join(after: readonly pulumi.Resource[]): pulumi.Resource {
    const { parent, inputs, restore } = this.shared;
    const { node, machineId, common } = this;
    const ticketInputs = { ...common, token: inputs.token(node), machineId };
    const ticket = new Step(joinTicket, this.name, ticketInputs, { parent, dependsOn: [this.prepare, ...after] });

    const script = isControlPlane(node) ? SCRIPTS.joinControlPlane : SCRIPTS.joinWorker;
    const declare = (name: string, dependsOn: pulumi.Resource): pulumi.Resource => {
      const options = { parent, dependsOn, additionalSecretOutputs: ['stdout'] };
      const step = remoteStep(name, { machine: node, script, values: inputs.join(node), once: true }, options);
      this.joinedWith = step.stdout;
      return step;
    };
    const join = declare(`${this.name}-join`, ticket);
    return restore ? declare(`${this.name}-join-${restore}`, join) : join;
  }

  /** The steps that disrupt the node, which do next to nothing at creation. `turn` comes before them and a rebuild. */
  roll(turn: readonly pulumi.Resource[]): pulumi.Resource {
    const { parent, inputs, restore } = this.shared;
    const { name, node, common } = this;
    const drainInputs = {
      revision: inputs.revision(node),
      joinedWith: this.joinedWith ?? '',
      restartRevision: node.restart?.revision ?? '',
      release: inputs.settings.release,
      isLoneControlPlane: isControlPlane(node) && inputs.controlPlanes.length === 1,
    };
    const drain = new Step(
      releaseDrain,
      name,
      { ...common, ...drainInputs },
      { parent, dependsOn: [this.prepare, ...turn] },
    );

    const script = isControlPlane(node) ? SCRIPTS.configureControlPlane : SCRIPTS.configureWorker;
    const create = (line: string): pulumi.Output<string | undefined> =>
      drain.result.apply((drained) => (drained ? line : undefined));
    const values = inputs.configure(node, drain.result);
    const configure = remoteStep(`${name}-configure`, { machine: node, script, values, create }, { parent });
    const restart = node.restart?.declare(name, { parent, dependsOn: configure });

    const nodeInputs = { ...common, ...this.marks(), drained: drain.result, token: inputs.token(node), restore };
    return new Step(nodeInService, name, nodeInputs, { parent, dependsOn: restart ?? configure });
  }

  private marks(): InputsOf<Marks> {
    const { node } = this;
    const { inputs } = this.shared;
    const region = inputs.settings.region ?? inputs.settings.name;
    const labels = pulumi.output(node.zone).apply((zone): Record<string, string> => ({
      [`node-role.kubernetes.io/${node.role}`]: '',
      [REGION_LABEL]: region,
      ...(zone && { [ZONE_LABEL]: zone }),
      ...(isControlPlane(node) && inputs.hasWorkers && { [NOT_BALANCED]: '' }),
      ...node.labels,
    }));
    const unwanted = inputs.hasWorkers ? [] : [NOT_BALANCED];
    return { labels, unwanted, taints: taintsOf(inputs.taints(node)), providerId: node.providerId?.(region) };
  }
}
