import type * as pulumi from '@pulumi/pulumi';
import type { Lifecycle } from '../../../../lib/pulumi/lifecycle';
import { type InputsOf, Step } from '../../../../lib/pulumi/step';
import { resolveLogin, type SshLogin } from '../../../../lib/ssh/connection';
import { firstContact, remoteStep, type RemoteStepArgs } from '../../../../lib/ssh/remote-step';
import { type CheckedNode, isControlPlane, type NodeClusterSettings } from '../args';
import type { ClusterContext, NodeInputs } from '../context';
import { nodeMetadata } from '../node-metadata';
import { type Release, releaseDrain } from '../upgrade';
import { clusterMember } from './member';
import { nodeInService } from './node-in-service';
import type { ResetInputs } from './reset';

export type ScriptRun = Pick<RemoteStepArgs, 'script' | 'values'>;

export interface Joined {
  readonly step: pulumi.Resource;
  /** Of the settings that the node joined with. */
  readonly revision: pulumi.Output<string>;
}

/** What a distribution does to a node. */
export interface NodeRecipe {
  readonly release: Release;
  readonly reset: Lifecycle<ResetInputs>;
  /** Changes when the cluster is restored from a snapshot. */
  readonly restore?: string;
  /** Changes exactly when the node must be drained and configured anew. */
  revision(node: CheckedNode): pulumi.Output<string>;
  prepare(node: CheckedNode): ScriptRun;
  join(steps: NodeSteps, options: pulumi.CustomResourceOptions): Joined;
  configure(node: CheckedNode, drained: pulumi.Output<string>): ScriptRun;
  /** A bootstrap token, to be revoked once the node is in service. */
  token?(node: CheckedNode): pulumi.Output<string>;
}

/** What the steps of all a cluster's nodes share. */
export interface Shared {
  readonly name: string;
  readonly parent: pulumi.Resource;
  readonly settings: NodeClusterSettings;
  readonly context: pulumi.Output<ClusterContext>;
  readonly anchor: pulumi.Resource;
}

/** One node's steps, in the order they run: member, prepare; join; then in its turn drain, configure, restart, node. */
export class NodeSteps {
  /** That of its steps. */
  readonly name: string;
  readonly node: CheckedNode;
  readonly login: pulumi.Output<SshLogin>;
  readonly common: InputsOf<NodeInputs>;
  readonly machineId: pulumi.Output<string>;
  readonly prepare: pulumi.Resource;
  private joinedWith?: pulumi.Output<string>;

  constructor(
    private readonly shared: Shared,
    private readonly recipe: NodeRecipe,
    given: CheckedNode,
  ) {
    const { parent, context, anchor } = shared;
    const name = (this.name = `${shared.name}-${given.id}`);
    const { connection } = given.connection.hostKey
      ? given
      : firstContact(`${name}-contact`, given, { parent }).machine;
    const node = (this.node = { ...given, connection });
    const subject = { name: node.name, address: node.address, controlPlane: isControlPlane(node) };
    this.common = { context, node: subject, incarnation: node.incarnation ?? '' };

    const login = (this.login = resolveLogin(connection));
    const reset = node.incarnation
      ? []
      : [new Step(recipe.reset, name, { name: node.name, address: node.address, login }, { parent })];
    const options = { parent, dependsOn: [anchor, ...reset], deletedWith: anchor, deleteBeforeReplace: true };
    const member = new Step(clusterMember, name, { ...this.common, login, restore: recipe.restore }, options);
    this.machineId = member.result;
    this.prepare = remoteStep(
      `${name}-prepare`,
      { machine: node, ...recipe.prepare(node) },
      { parent, dependsOn: member },
    );
  }

  join(after: readonly pulumi.Resource[]): pulumi.Resource {
    const { step, revision } = this.recipe.join(this, {
      parent: this.shared.parent,
      dependsOn: [this.prepare, ...after],
    });
    this.joinedWith = revision;
    return step;
  }

  /** The steps that disrupt the node, which do next to nothing at creation. `turn` comes before them and a rebuild. */
  roll(turn: Promise<pulumi.Resource>): pulumi.Resource {
    const { parent, settings } = this.shared;
    const { name, node, common, recipe } = this;
    const drainInputs = {
      revision: recipe.revision(node),
      joinedWith: this.joinedWith ?? '',
      restartRevision: node.restart?.revision ?? '',
      release: recipe.release,
      isLoneControlPlane: isControlPlane(node) && settings.nodes.filter(isControlPlane).length === 1,
    };
    const drain = new Step(
      releaseDrain,
      name,
      { ...common, ...drainInputs },
      { parent, dependsOn: [this.prepare, turn] },
    );

    const create = (line: string): pulumi.Output<string | undefined> =>
      drain.result.apply((drained) => (drained ? line : undefined));
    const run = { machine: node, ...recipe.configure(node, drain.result), create };
    const configure = remoteStep(`${name}-configure`, run, { parent });
    const restart = node.restart?.declare(name, { parent, dependsOn: configure });

    const own = { drained: drain.result, token: recipe.token?.(node), restore: recipe.restore };
    const nodeInputs = { ...common, ...nodeMetadata(settings, node), ...own };
    return new Step(nodeInService, name, nodeInputs, { parent, dependsOn: restart ?? configure });
  }
}
