import * as pulumi from '@pulumi/pulumi';
import { REGION_LABEL } from '../../../lib/contracts/names';
import type { InputsOf } from '../../../lib/pulumi/step';
import { taintsOf, ZONE_LABEL } from '../../../lib/schema/kubernetes';
import { type CheckedNode, isControlPlane, type NodeClusterSettings } from './args';
import type { NodeMetadata } from './steps/node-in-service';

const CONTROL_PLANE_TAINT = 'node-role.kubernetes.io/control-plane:NoSchedule';
const EXCLUDE_FROM_LOAD_BALANCERS = 'node.kubernetes.io/exclude-from-external-load-balancers';

type Labels = Record<string, string>;
type LabelledNode = Pick<CheckedNode, 'role' | 'labels' | 'taints'>;

interface LabelledCluster {
  readonly nodes: readonly LabelledNode[];
}

const hasWorkers = ({ nodes }: LabelledCluster): boolean => !nodes.every(isControlPlane);

/** Control planes run workloads only in a cluster without workers. */
const isDedicatedControlPlane = (cluster: LabelledCluster, node: LabelledNode): boolean =>
  isControlPlane(node) && hasWorkers(cluster);

export function nodeTaints(cluster: LabelledCluster, node: LabelledNode): string[] {
  return [...new Set([...node.taints, ...(isDedicatedControlPlane(cluster, node) ? [CONTROL_PLANE_TAINT] : [])])];
}

/** The labels that the user gave the node override all others. */
export function nodeLabels({ role, labels }: LabelledNode, zone: string | undefined, extra: Labels = {}): Labels {
  return { [`node-role.kubernetes.io/${role}`]: '', ...(zone && { [ZONE_LABEL]: zone }), ...extra, ...labels };
}

export function nodeMetadata(settings: NodeClusterSettings, node: CheckedNode): InputsOf<NodeMetadata> {
  const region = settings.region ?? settings.name;
  const extra = {
    [REGION_LABEL]: region,
    ...(isDedicatedControlPlane(settings, node) && { [EXCLUDE_FROM_LOAD_BALANCERS]: '' }),
  };
  const labels = pulumi.output(node.zone).apply((zone) => nodeLabels(node, zone, extra));
  const unwanted = hasWorkers(settings) ? [] : [EXCLUDE_FROM_LOAD_BALANCERS];
  return { labels, unwanted, taints: taintsOf(nodeTaints(settings, node)), providerId: node.providerId?.(region) };
}
