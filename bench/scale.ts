import { longestChain, type PlannedResource } from './chain';
import { ratioRow, type Report, Series } from './report';
import { Stack } from './stack';
import { profileTable, type Usage } from './usage';

const MEMORY_LIMIT_MIB = 2048;

async function chainWith(workers: number): Promise<number> {
  const preview = await (await Stack.withWorkers(workers)).run('preview', '--json');
  const { steps } = JSON.parse(preview) as { steps: { newState: PlannedResource }[] };
  return longestChain(steps.map(({ newState }) => newState));
}

/** Previews new stacks of up to 1,000 nodes, which is the most that a stack may have. */
export async function benchScale(runs: number): Promise<Report> {
  const side = (workers: number): { workers: number; series: Series; usages: Usage[] } => ({
    workers,
    series: new Series(`Preview of ${workers} workers`),
    usages: [],
  });
  const [small, large, largest] = [side(100), side(500), side(997)];
  for (let round = 1; round <= runs; round++) {
    for (const { workers, series, usages } of [small, large, largest]) {
      const stack = await Stack.withWorkers(workers);
      usages.push(await series.time(() => stack.watch('preview')));
    }
  }
  const memory = new Series('Memory of 500 workers', 'MiB');
  for (const { peakMiB } of large.usages) memory.add(peakMiB);
  const [few, many] = [await chainWith(3), await chainWith(large.workers)];

  const rows = [
    ratioRow('Preview of a new stack with 997 workers', largest.series, '100 workers', small.series, 10),
    {
      measure: 'Preview of 500 workers, all processes together',
      ours: memory.toString(),
      against: '',
      result: `${(memory.median / 1024).toFixed(2)} GiB`,
      target: `< ${MEMORY_LIMIT_MIB / 1024} GiB`,
      isMet: memory.median < MEMORY_LIMIT_MIB,
    },
    {
      measure: 'Its longest chain of slow steps',
      ours: `${many} steps`,
      against: `3 workers: ${few} steps`,
      result: `+${many - few}`,
      target: 'no longer',
      isMet: many <= few,
    },
  ];
  return {
    rows,
    profile: profileTable({ '100 workers': small.usages, '500 workers': large.usages, '997 workers': largest.usages }),
  };
}
