import { withInstantSite } from './instant';
import { ratioRow, type Report, type Row, Series } from './report';
import { Stack } from './stack';
import { profileTable, type Usage } from './usage';

/** The time and the writes of one kind of `up`. */
class Runs {
  readonly usages: Usage[] = [];
  readonly time: Series;
  readonly writes: Series;

  constructor(readonly name: string) {
    [this.time, this.writes] = [new Series(name), new Series(name, 'MiB')];
  }

  async up(stack: Stack): Promise<void> {
    const usage = await this.time.time(() => stack.up());
    this.usages.push(usage);
    this.writes.add(usage.writtenMiB);
  }
}

const rowsOf = (measure: string, many: Runs, few: Runs): Row[] => [
  ratioRow(measure, many.time, few.name, few.time, 10),
  ratioRow('… the bytes that it writes', many.writes, few.name, few.writes, 10),
];

/** Creates a stack of machines that answer at once, and then adds workers one by one. */
async function grow(workers: number, runs: number): Promise<Record<'create' | 'settle' | 'add', Runs>> {
  const [create, add] = [new Runs(`${workers} workers`), new Runs(`One more than ${workers}`)];
  // The first `up` after a creation saves, for each machine, the inputs that now say that it exists.
  const settle = new Runs(`No change to ${workers}`);
  await withInstantSite(async (endpoint) => {
    const stack = await Stack.withWorkers(workers, { 'proxmox.endpoint': endpoint });
    await create.up(stack);
    await settle.up(stack);
    for (let added = 1; added <= runs; added++) {
      await stack.set({ 'pools.worker.count': workers + added });
      await add.up(stack);
    }
    await stack.forget();
  });
  return { create, settle, add };
}

/** Compares stacks of 10 and of 100 workers. Each is created only once, as the larger takes a quarter of an hour. */
export async function benchLarge(runs: number): Promise<Report> {
  const [small, large] = [await grow(10, runs), await grow(100, runs)];
  const rows = [
    ...rowsOf('`up` that creates 100 workers', large.create, small.create),
    ...rowsOf('`up` that adds the 101st', large.add, small.add),
  ];
  const columns = [small, large]
    .flatMap((kinds) => Object.values(kinds))
    .map(({ name, usages }) => [name, usages] as const);
  return { rows, profile: profileTable(Object.fromEntries(columns)) };
}
