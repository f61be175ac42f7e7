// What the command line needs in order to look at a stack's workloads from outside the Pulumi program.
import type { SavedStack } from '../../lib/pulumi/saved-stack';
import type { Problem } from '../../lib/schema/problems';
import { type WorkloadKey, WORKLOADS, type WorkloadSections } from './list';
import type { DoctorContext, WorkloadStatus } from './workload';

export { createLogin, type Login, type LoginRequest } from './access/login';
export type { BrokerStatus } from './rabbitmq/status';
export type { WorkloadKey };

export async function workloadStatus(saved: SavedStack): Promise<Required<WorkloadStatus>> {
  const parts = await Promise.all(WORKLOADS.flatMap((workload) => workload.status?.(saved) ?? []));
  return {
    brokers: parts.flatMap(({ brokers = [] }) => brokers),
    problems: parts.flatMap(({ problems }) => problems),
  };
}

/** Runs the live check of each workload that has one and that the stack uses. */
export async function diagnoseWorkloads(
  stack: WorkloadSections,
  context: DoctorContext,
): Promise<{ checked: WorkloadKey[]; problems: Problem[] }> {
  const checks = WORKLOADS.flatMap((workload) => {
    const section = stack[workload.key];
    return section && workload.doctor ? { key: workload.key, problems: workload.doctor(section, context) } : [];
  });
  const problems = await Promise.all(checks.map((check) => check.problems));
  return { checked: checks.map(({ key }) => key), problems: problems.flat() };
}
