import * as pulumi from '@pulumi/pulumi';
import { ClusterPreview } from '../../../lib/contracts/preview';
import { willDrain } from '../../../lib/contracts/steps';
import { savedStack } from '../../../lib/pulumi/outputs';
import { InputsOf } from '../../../lib/pulumi/step';
import { valueIfKnown } from '../../../lib/pulumi/unofficial/sdk';
import { Cluster, Distribution } from './distribution';
import { DeclaredSteps } from './steps';
import { DrainInputs } from './steps/drain';
import { findWorkloadPlacement } from './workload-placement';

/** What the plan needs to know about a cluster beyond the engine's events. */
export function clusterPreview(
  { name: cluster, settings: { nodes, rollout }, context }: Cluster,
  { restore }: Distribution,
  { ready, drains }: DeclaredSteps,
): InputsOf<ClusterPreview> {
  // The last step's ID is known only if the cluster exists. If that doesn't answer, the plan says so.
  const placement = pulumi
    .all([context, ready.id])
    .apply(([known]) => findWorkloadPlacement(known).catch(() => undefined));
  const absences = new Map(nodes.map(({ id, away }) => [`${cluster}-${id}`, away]));
  const drained = [...drains].map(async ([name, inputs]) =>
    !(await absences.get(name)) && (await isDrained(name, inputs)) ? [inputs.node] : [],
  );
  return {
    rollout: { order: nodes.map(({ name }) => name), maxUnavailable: rollout.maxUnavailable, force: rollout.force },
    drains: pulumi.output(Promise.all(drained)).apply((lists) => lists.flat().map(({ name }) => name)),
    restore: restore && { snapshot: restore.snapshot, lastStep: restore.lastStep },
    placement: pulumi.unsecret(placement),
  };
}

/** Makes the Drain step's decision ahead of time, because the plan can't see the secret revisions. */
async function isDrained(stepName: string, inputs: InputsOf<DrainInputs>): Promise<boolean> {
  const olds = (await savedStack()).outputsOf<DrainInputs>('Drain', stepName);
  const known = (input: pulumi.Input<string | undefined>): Promise<string | undefined> =>
    valueIfKnown(pulumi.output(input));
  // An unknown revision counts as a new one, and a node that has yet to join will join with the current one.
  const revision = (await known(inputs.revision)) ?? 'unknown';
  return willDrain(olds, {
    revision,
    joinedWith: (await known(inputs.joinedWith)) ?? revision,
    restartRevision: (await known(inputs.restartRevision)) ?? 'unknown',
    // Only the node can tell whether a patch will drain it, so the plan names that possibility by itself.
    rebootRequest: await known(inputs.rebootRequest),
    // The plan learns of a rebuild from the machine's own resources.
    incarnation: (await known(inputs.incarnation)) ?? olds?.incarnation ?? '',
  });
}
