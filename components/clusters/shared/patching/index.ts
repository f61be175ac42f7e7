// The steps that update the nodes' packages. steps/index.ts gives them their places in the order.
import * as pulumi from '@pulumi/pulumi';
import { scriptName } from '../../../../lib/contracts/names';
import { type StepInputs, willPatch } from '../../../../lib/contracts/steps';
import { unlessPostponed } from '../../../../lib/contracts/patching';
import { savedStack } from '../../../../lib/pulumi/outputs';
import { type InputsOf, Step, type StepOptions } from '../../../../lib/pulumi/step';
import type { SshHop } from '../../../../lib/ssh/connection';
import type { ScriptValues } from '../../../../lib/ssh/script';
import { type CheckedNode, isControlPlane } from '../args';
import type { Cluster, Distribution, PreparedNode } from '../distribution';
import { firstPatch, type Means, type NodeAccess, nodePatch, nodeReboot, patchDownload, type Target } from './steps';

const APT_VALUES = ['MIRROR_CA', 'APT_FROM', 'APT_TO', 'PROXY', 'DIRECT_MIRRORS'];

export interface PatchTurn {
  /** Changes if the node must be drained. */
  readonly rebootRequest: pulumi.Output<string>;
  /** Declares the step that finishes the patch on the drained node. */
  reboot(dependsOn: pulumi.Resource[]): pulumi.Resource;
}

/** A node whose counter is 0 gets none of these steps. */
export class Patching {
  private readonly firstPatches = new Map<PreparedNode, pulumi.Output<number>>();

  constructor(
    private readonly cluster: Cluster,
    private readonly distribution: Distribution,
  ) {}

  /** Returns the node with a `prepare` that also waits for the updates of a new machine. */
  beforeJoin(prepared: PreparedNode): PreparedNode {
    const { name, node, prepare } = prepared;
    if (node.patch === 0) return prepared;
    const inputs = { ...this.inputsOf(prepared), counter: node.patch };
    const step = new Step(firstPatch, name, inputs, this.optionsOf(node, prepare));
    const patched = { ...prepared, prepare: step };
    this.firstPatches.set(patched, step.result);
    return patched;
  }

  /** Declares the step that the first turn waits for. Call it once every node has been through `beforeJoin`. */
  download(): pulumi.Resource | undefined {
    const { name, parent, anchor } = this.cluster;
    const nodes = [...this.firstPatches.keys()];
    if (!nodes[0]) return undefined;
    const counters = Object.fromEntries(nodes.map(({ node }) => [node.name, node.patch]));
    const targets = Promise.all(nodes.map((node) => targetIfDue(this.cluster, node)));
    const due = pulumi.secret(targets.then((lists) => lists.flat()));
    const inputs = { ...this.meansOf(nodes[0].node), counters, due };
    return new Step(patchDownload, name, inputs, { parent, dependsOn: anchor });
  }

  inTurn(prepared: PreparedNode, dependsOn: pulumi.Input<pulumi.Resource>[]): PatchTurn | undefined {
    const { name, node } = prepared;
    const { settings } = this.cluster;
    const joinedAt = this.firstPatches.get(prepared);
    if (!joinedAt) return undefined;
    const inputs = this.inputsOf(prepared);
    const isLone = isControlPlane(node) && settings.nodes.filter(isControlPlane).length === 1;
    const isLoneControlPlane = savedStack().then((saved) => isLone && saved.outputsOf('Node', name) !== undefined);
    const own = { counter: node.patch, joinedAt, isLoneControlPlane };
    const rebootRequest = new Step(nodePatch, name, { ...inputs, ...own }, this.optionsOf(node, dependsOn)).result;
    return {
      rebootRequest,
      reboot: (after) => new Step(nodeReboot, name, { ...inputs, rebootRequest }, this.optionsOf(node, after)),
    };
  }

  /** A node that is shut down for its host's maintenance is patched when it returns. */
  private optionsOf({ away }: CheckedNode, dependsOn: StepOptions['dependsOn']): StepOptions {
    return { parent: this.cluster.parent, dependsOn, away };
  }

  private inputsOf({ node, login, common }: PreparedNode): InputsOf<NodeAccess> {
    return { ...this.meansOf(node), node: common.node, incarnation: common.incarnation, login };
  }

  /** apt goes the way that the distribution's `prepare` gives it. */
  private meansOf(node: CheckedNode): InputsOf<Means> {
    const apt = pulumi
      .secret(this.distribution.prepare(node).values)
      .apply((all): ScriptValues =>
        Object.fromEntries(Object.entries(all).filter(([key]) => APT_VALUES.includes(key))),
      );
    return { apt, healthSeconds: this.cluster.settings.rollout.healthTimeout };
  }
}

/** Whether this run patches a node that is in service, which may then be restarted. It reads only the saved state. */
export async function isPatchDue({ name }: Pick<Cluster, 'name'>, node: CheckedNode): Promise<boolean> {
  const saved = (await savedStack()).outputsOf<StepInputs['Patch']>('Patch', `${name}-${node.id}`);
  const olds = unlessPostponed(saved);
  return willPatch(olds, { counter: node.patch }) && !(await node.isNew) && !(await node.isRebuilt);
}

/** The login comes from the state, because this run's login waits for the node's machine, which waits for its turn. */
async function targetIfDue(cluster: Cluster, { name, node }: PreparedNode): Promise<Target[]> {
  const saved = await savedStack();
  const last = saved.outputsOf<{ connection: SshHop & { proxy?: SshHop } }>('Command', scriptName(name, 'prepare'));
  if (!last || !(await isPatchDue(cluster, node)) || (await node.away)) return [];
  return [{ name: node.name, login: { ...last.connection, bastion: last.connection.proxy } }];
}
