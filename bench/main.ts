// `npm run bench`: scripts/bench.sh runs this inside a lab.
import { readFileSync } from 'node:fs';
import { availableParallelism, totalmem } from 'node:os';
import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { reportFailure } from '../lab/errors';
import { describeToolchain } from '../lab/toolchain/tools';
import { benchCreate } from './create';
import { benchLarge } from './large';
import { benchPreview } from './preview';
import { formatReport, type Report } from './report';
import { benchScale } from './scale';
import { benchUpgrade } from './upgrade';

const BENCHMARKS = {
  create: benchCreate,
  upgrade: benchUpgrade,
  large: benchLarge,
  preview: benchPreview,
  scale: benchScale,
};
type Name = keyof typeof BENCHMARKS;
const NAMES = Object.keys(BENCHMARKS) as Name[];

function runCount(text: string): number {
  if (!/^\s*[1-9]\d?\s*$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1 to 99.');
  return Number(text);
}

/** Returns the CPU time of all cores, and the part of it that a hypervisor gave to other VMs. See proc_stat(5). */
function ticks(): { all: number; stolen: number } {
  const fields = readFileSync('/proc/stat', 'utf8').split(/\s+/, 9).slice(1).map(Number);
  return { all: fields.reduce((sum, field) => sum + field), stolen: fields[7] ?? 0 };
}

async function bench(names: readonly Name[], runs: number): Promise<void> {
  const reports: Report[] = [];
  const before = ticks();
  try {
    for (const name of names) reports.push(await BENCHMARKS[name](runs));
  } finally {
    // A failure late in the run must not lose the earlier figures.
    const machine = `${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`;
    const after = ticks();
    const stolen = Math.round((100 * (after.stolen - before.stolen)) / (after.all - before.all));
    console.log(`${formatReport(reports)}\n\nMedians of ${runs}, on ${machine}; ${stolen}% of CPU time was stolen.`);
    console.log(describeToolchain());
  }
}

new Command('npm run bench --')
  .description('Measures the program against its floor, Ansible and an empty program, and prints Markdown')
  .addArgument(new Argument('[benchmark...]', 'default: all').choices(NAMES))
  .option('--runs <count>', 'how often to measure each side', runCount, 3)
  .addOption(new Option('--check', 'only check the arguments').hideHelp())
  .action(async (names: Name[], { runs, check }: { runs: number; check?: boolean }) => {
    if (!check) await bench(names.length > 0 ? names : NAMES, runs);
  })
  .parseAsync()
  .catch(reportFailure);
