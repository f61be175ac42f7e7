// The cluster's part when machines move between hosts, or are shut down for a host's maintenance.
import type * as pulumi from '@pulumi/pulumi';
import { hostAwayFor, type Journey } from '../../../../lib/contracts/maintenance';
import { statefulSetOf } from '../../../../lib/contracts/names';
import type { WorkloadPlacement } from '../../../../lib/contracts/preview';
import { savedStack } from '../../../../lib/pulumi/outputs';
import { Step } from '../../../../lib/pulumi/step';
import { valueIfKnown } from '../../../../lib/pulumi/unofficial/sdk';
import { messageOf } from '../../../../lib/retry';
import { type CheckedNode, isControlPlane } from '../args';
import type { Cluster, Distribution, PreparedNode } from '../distribution';
import type { InvariantsInputs } from '../steps/invariants';
import { findWorkloadPlacement } from '../workload-placement';
import { type ClusterParts, guardAbsences } from './guard';
import { nodeDeparture, nodeReturn } from './steps';

/**
 * Returns what the cluster's other steps must wait for: the check that it can do without the nodes that are away, and
 * the return of those that were.
 */
export async function awaitReturns(cluster: ClusterParts, distribution: Distribution): Promise<pulumi.Resource[]> {
  const { name, parent, settings, context } = cluster;
  keepQuorumsApart(cluster);
  await guardAbsences(cluster, distribution);
  const restore = distribution.restore?.id;
  const isRestored = restore && restore !== (await savedStack()).outputsOf<InvariantsInputs>('Charter', name)?.restore;
  const steps = settings.nodes.map(async (node) => {
    const journey = await node.relocation?.journey;
    if (!journey) return [];
    const inputs = {
      context,
      node: { name: node.name, address: node.address, controlPlane: isControlPlane(node) },
      isAway: hostAwayFor(journey.trip) !== undefined,
      isSkipped: Boolean(isRestored || (await node.isRebuilt)),
    };
    const options = { parent, dependsOn: journey.prepared };
    return new Step(nodeReturn(distribution.openDatastore), `${name}-${node.id}`, inputs, options);
  });
  return (await Promise.all(steps)).flat();
}

export async function nodesAway({ nodes }: ClusterParts['settings']): Promise<string[]> {
  return (await Promise.all(nodes.map(async ({ name, away }) => ((await away) ? [name] : [])))).flat();
}

/** Declares a node's trip, as the last work of its turn. Returns the step that ends it, or else `dependsOn`. */
export async function declareTrip(
  prepared: PreparedNode,
  cluster: Cluster,
  distribution: Distribution,
  dependsOn: pulumi.Resource,
): Promise<pulumi.Resource> {
  const journey = await prepared.node.relocation?.journey;
  if (!journey || stopsLast(prepared.node, journey)) return dependsOn;
  return depart(prepared, journey, cluster, distribution, [dependsOn]);
}

/** Declares a control plane's shutdown, if it has one. Returns the step that ends it, or else the cluster's anchor. */
export async function declareShutdown(
  prepared: PreparedNode,
  cluster: Cluster,
  distribution: Distribution,
  nodesInService: pulumi.Resource[],
): Promise<pulumi.Resource> {
  const journey = await prepared.node.relocation?.journey;
  if (!journey || !stopsLast(prepared.node, journey)) return cluster.anchor;
  return depart(prepared, journey, cluster, distribution, nodesInService);
}

// For up to half a minute after a control plane stops, Services may keep sending traffic to pods that a drain evicts.
const stopsLast = (node: CheckedNode, { trip }: Journey): boolean => isControlPlane(node) && trip.way === 'shutdown';

function depart(
  { name, common, login }: PreparedNode,
  journey: Journey,
  { parent }: Cluster,
  { openDatastore }: Distribution,
  dependsOn: pulumi.Resource[],
): pulumi.Resource {
  const inputs = { context: common.context, node: common.node, login, trip: journey.trip };
  return journey.declare(new Step(nodeDeparture(openDatastore), name, inputs, { parent, dependsOn }));
}

function keepQuorumsApart({ settings: { nodes }, context }: ClusterParts): void {
  let brokers: Promise<WorkloadPlacement['brokers']> | undefined;
  async function findBrokers(): Promise<WorkloadPlacement['brokers']> {
    const known = await valueIfKnown(context);
    if (!known) return [];
    const placement = await findWorkloadPlacement(known).catch((error: unknown) => {
      throw new Error(`no VM can leave its host until the cluster says where its brokers are: ${messageOf(error)}`);
    });
    return placement.brokers;
  }
  async function rivalsOf(node: CheckedNode): Promise<string[]> {
    const all = await (brokers ??= findBrokers());
    const sets = all.filter((broker) => broker.node === node.name).map(({ pod }) => statefulSetOf(pod));
    const rivals = [
      ...(isControlPlane(node) ? nodes.filter(isControlPlane).map(({ name }) => name) : []),
      ...all.flatMap((broker) => (sets.includes(statefulSetOf(broker.pod)) && broker.node) || []),
    ];
    return [...new Set(rivals)].filter((name) => name !== node.name);
  }
  for (const node of nodes) node.relocation?.keepApart(() => rivalsOf(node));
}
