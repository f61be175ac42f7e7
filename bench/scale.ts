import { longestChain, type PlannedResource } from './chain';
import { median, ratioRow, type Report, type Row, Series } from './report';
import { Stack } from './stack';
import { profileTable, type Usage } from './usage';

const MEMORY_LIMIT_MIB = 2048;

/** This network has room for 500 workers. A preview creates nothing, so nothing dials these addresses. */
const ROOMY = {
  'network.subnet': '192.168.28.0/22',
  'pools.worker.firstAddress': '192.168.28.1',
  'pools.worker.firstVmId': 1001,
  'cluster.podSubnet': '10.128.0.0/14',
};

const withWorkers = (count: number): Promise<Stack> => Stack.clusterOnly({ ...ROOMY, 'pools.worker.count': count });

async function chainWith(workers: number): Promise<number> {
  const preview = await (await withWorkers(workers)).run('preview', '--json');
  const { steps } = JSON.parse(preview) as { steps: { newState: PlannedResource }[] };
  return longestChain(steps.map(({ newState }) => newState));
}

/** Previews new stacks of 3, 50 and 500 workers. */
export async function benchScale(runs: number): Promise<Report> {
  const side = (workers: number): { workers: number; series: Series; usages: Usage[] } => ({
    workers,
    series: new Series(`Preview of ${workers} workers`),
    usages: [],
  });
  const [small, large] = [side(50), side(500)];
  for (let round = 1; round <= runs; round++) {
    for (const { workers, series, usages } of [small, large]) {
      const stack = await withWorkers(workers);
      usages.push(await series.time(() => stack.watch('preview')));
    }
  }
  const memoryRow = (measure: string, mebibytes: (usage: Usage) => number): Row => {
    const [few = 0, many = 0] = [small, large].map(({ usages }) => Math.round(median(usages.map(mebibytes))));
    const sides = { ours: `${many} MiB`, against: `50 workers: ${few} MiB` };
    const target = `< ${MEMORY_LIMIT_MIB / 1024} GiB`;
    return { measure, ...sides, result: `${(many / 1024).toFixed(2)} GiB`, target, isMet: many < MEMORY_LIMIT_MIB };
  };
  const [few, many] = [await chainWith(3), await chainWith(large.workers)];

  const rows = [
    ratioRow('Preview of a new stack with 500 workers', large.series, '50 workers', small.series, 10),
    memoryRow('Its largest process', ({ shares }) => Math.max(...[...shares.values()].map(({ peakMiB }) => peakMiB))),
    memoryRow('All its processes together', ({ peakMiB }) => peakMiB),
    {
      measure: 'Its longest chain of slow steps',
      ours: `${many} steps`,
      against: `3 workers: ${few} steps`,
      result: `+${many - few}`,
      target: 'no longer',
      isMet: many <= few,
    },
  ];
  return { rows, profile: profileTable({ '50 workers': small.usages, '500 workers': large.usages }) };
}
