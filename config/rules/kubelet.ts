// The rules between a pool, and the kubelet's settings that it and the cluster have.
import { capacityProblems, kubeletOptions, mergeKubelet, type NodeKubelet } from '../../components/clusters/section';
import { type Problem, under } from '../../lib/schema/problems';
import type { Stack } from '../schema';
import { fromEachPool, poolMembers } from './machines';

/** `rules` are those of the cluster's distribution. */
export function poolKubeletProblems(stack: Stack, rules: (own: NodeKubelet) => Problem[]): Problem[] {
  return fromEachPool(stack, ({ kubelet }, name) => (kubelet ? under(`pools.${name}`, rules(kubelet)) : []));
}

/** A kubelet that reserves more than its VM has does not start. */
export function reservationProblems(stack: Stack): Problem[] {
  return fromEachPool(stack, (pool, name) => {
    const members = poolMembers(stack, pool, name);
    if (members.length === 0) return [];
    const { cluster } = stack;
    const smallest = {
      name: `a VM of the pool ${name}`,
      cores: Math.min(...members.map(({ cores }) => cores)),
      memoryMiB: Math.min(...members.map(({ memoryMiB }) => memoryMiB)),
      // The kubelet's folder may be on a data disk, so the largest disk counts.
      diskGiB: Math.max(Math.min(...members.map(({ diskGiB }) => diskGiB)), ...pool.dataDisks.map(({ size }) => size)),
    };
    const { minor } = 'release' in cluster ? cluster.release : cluster.channel;
    const build = { minor, distribution: cluster.distribution };
    const problems = (own?: NodeKubelet): Problem[] => [
      ...capacityProblems(kubeletOptions(mergeKubelet(cluster.kubelet, own), build), smallest),
    ];
    const fromCluster = new Set(problems().map(({ message }) => message));
    return problems(pool.kubelet).flatMap((problem) =>
      under(fromCluster.has(problem.message) ? 'cluster' : `pools.${name}`, [problem]),
    );
  });
}
