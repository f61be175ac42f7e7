import * as pulumi from '@pulumi/pulumi';
import type { NodeClusterSettings } from './args';
import type { ClusterContext } from './context';
import { findWorkloadPlacement } from './workload-placement';

/**
 * What a plan needs and the steps of a preview don't show. As a component's outputs, and only in a preview, they are
 * no change and never reach state. `readyId` is known only if the cluster exists.
 */
export function planFacts(
  { nodes, rollout }: NodeClusterSettings,
  context: pulumi.Output<ClusterContext>,
  readyId: pulumi.Output<string>,
  snapshot?: string,
): pulumi.Inputs {
  if (!pulumi.runtime.isDryRun()) return {};
  // The plan says so when it has to do without.
  const tenants = pulumi
    .all([context, readyId])
    .apply(([known]) => findWorkloadPlacement(known).catch(() => undefined));
  return {
    rollout: { order: nodes.map(({ name }) => name), maxUnavailable: rollout.maxUnavailable, force: rollout.force },
    snapshot,
    tenants: pulumi.unsecret(tenants),
  };
}
