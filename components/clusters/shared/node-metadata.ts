import * as pulumi from '@pulumi/pulumi';
import { REGION_LABEL } from '../../../lib/contracts/names';
import type { InputsOf } from '../../../lib/pulumi/step';
import { taintsOf, ZONE_LABEL } from '../../../lib/schema/kubernetes';
import { type CheckedNode, isControlPlane, type NodeClusterSettings } from './args';
import type { NodeMetadata } from './steps/node-in-service';

const CONTROL_PLANE_TAINT = 'node-role.kubernetes.io/control-plane:NoSchedule';
const NOT_BALANCED = 'node.kubernetes.io/exclude-from-external-load-balancers';

type Labels = Record<string, string>;
type LabelledNode = Pick<CheckedNode, 'role' | 'labels' | 'taints'>;

interface LabelledCluster {
  readonly nodes: readonly LabelledNode[];
}

const hasWorkers = ({ nodes }: LabelledCluster): boolean => !nodes.every(isControlPlane);

/** Control planes run workloads only in a cluster without workers. */
const isKeptFree = (cluster: LabelledCluster, node: LabelledNode): boolean =>
  isControlPlane(node) && hasWorkers(cluster);

export function nodeTaints(cluster: LabelledCluster, node: LabelledNode): string[] {
  return [...new Set([...node.taints, ...(isKeptFree(cluster, node) ? [CONTROL_PLANE_TAINT] : [])])];
}

/** The labels that the user gave the node override all others. */
export function nodeLabels({ role, labels }: LabelledNode, zone: string | undefined, further: Labels = {}): Labels {
  return { [`node-role.kubernetes.io/${role}`]: '', ...(zone && { [ZONE_LABEL]: zone }), ...further, ...labels };
}

export function nodeMetadata(settings: NodeClusterSettings, node: CheckedNode): InputsOf<NodeMetadata> {
  const region = settings.region ?? settings.name;
  const further = { [REGION_LABEL]: region, ...(isKeptFree(settings, node) && { [NOT_BALANCED]: '' }) };
  const labels = pulumi.output(node.zone).apply((zone) => nodeLabels(node, zone, further));
  const unwanted = hasWorkers(settings) ? [] : [NOT_BALANCED];
  return { labels, unwanted, taints: taintsOf(nodeTaints(settings, node)), providerId: node.providerId?.(region) };
}
