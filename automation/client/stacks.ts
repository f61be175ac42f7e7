import type { StackClient } from '.';
import type { RunOptions, RunResult } from './run';

/** Checks every stack's file, and puts those that make a cluster before those that only use one. */
async function clustersFirst(clients: readonly StackClient[], options: RunOptions): Promise<StackClient[]> {
  const settings = await Promise.all(clients.map((client) => client.settings(options)));
  const clusters = clients.filter((_, index) => settings[index]?.clusterStage);
  return [...clusters, ...clients.filter((client) => !clusters.includes(client))];
}

/** Applies cluster stacks and then workload stacks, one at a time. A failure stops the rest. */
export async function upAll(clients: readonly StackClient[], options: RunOptions = {}): Promise<RunResult[]> {
  const results: RunResult[] = [];
  for (const client of await clustersFirst(clients, options)) results.push(await client.up(options));
  return results;
}

/** Destroys the stacks in the reverse order, so that workloads are deleted while their cluster still answers. */
export async function destroyAll(clients: readonly StackClient[], options: RunOptions = {}): Promise<RunResult[]> {
  const results: RunResult[] = [];
  for (const client of (await clustersFirst(clients, options)).reverse()) results.push(await client.destroy(options));
  return results;
}
