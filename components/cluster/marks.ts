import * as pulumi from '@pulumi/pulumi';
import type { InputsOf } from '../core/step';
import { REGION_LABEL } from '../rollout/kubernetes';
import type { Marks } from '../rollout/node';
import { taintsOf, ZONE_LABEL } from '../settings/kubernetes';
import { type CheckedNode, isControlPlane, type NodeClusterSettings } from './args';

export const CONTROL_PLANE_TAINT = 'node-role.kubernetes.io/control-plane:NoSchedule';
const NOT_BALANCED = 'node.kubernetes.io/exclude-from-external-load-balancers';

const hasWorkers = ({ nodes }: NodeClusterSettings): boolean => !nodes.every(isControlPlane);

/** Without workers, the control planes run the workloads. */
export function nodeTaints(settings: NodeClusterSettings, node: CheckedNode): string[] {
  return [...new Set([...node.taints, ...(isControlPlane(node) && hasWorkers(settings) ? [CONTROL_PLANE_TAINT] : [])])];
}

export function nodeMarks(settings: NodeClusterSettings, node: CheckedNode): InputsOf<Marks> {
  const region = settings.region ?? settings.name;
  const labels = pulumi.output(node.zone).apply((zone): Record<string, string> => ({
    [`node-role.kubernetes.io/${node.role}`]: '',
    [REGION_LABEL]: region,
    ...(zone && { [ZONE_LABEL]: zone }),
    ...(isControlPlane(node) && hasWorkers(settings) && { [NOT_BALANCED]: '' }),
    ...node.labels,
  }));
  const unwanted = hasWorkers(settings) ? [] : [NOT_BALANCED];
  return { labels, unwanted, taints: taintsOf(nodeTaints(settings, node)), providerId: node.providerId?.(region) };
}
