import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { paths, projectDir } from '../lab/paths';
import { run } from '../lab/processes';
import { resetStackFile } from '../lab/stacks/stacks';
import { ratioRow, type Report, Series } from './report';
import { RUN_TIMEOUT_MS, Stack } from './stack';
import { profileTable, type Usage } from './usage';

/** These are the compiler options from `pulumi new typescript` that affect the time. */
const STOCK_OPTIONS = { strict: true, target: 'es2020', module: 'commonjs', moduleResolution: 'node', sourceMap: true };

/**
 * Writes a TypeScript program that imports the Pulumi SDK and declares nothing. It gets only the packages that it
 * needs.
 */
function writeEmptyProject(): string {
  const folder = join(paths.stateDir, 'empty');
  for (const scope of ['@pulumi', '@types']) mkdirSync(join(folder, 'node_modules', scope), { recursive: true });
  for (const name of ['@pulumi/pulumi', '@types/node', 'typescript']) {
    symlinkSync(join(projectDir, 'node_modules', name), join(folder, 'node_modules', name));
  }
  const files = {
    'Pulumi.yaml': 'name: empty\nruntime: nodejs\n',
    'package.json': JSON.stringify({ name: 'empty', main: 'index.ts' }),
    'tsconfig.json': JSON.stringify({ compilerOptions: { ...STOCK_OPTIONS, skipLibCheck: true }, files: ['index.ts'] }),
    'index.ts': "import * as pulumi from '@pulumi/pulumi';\nvoid pulumi.getStack();\n",
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}

/** Previews the whole of `prod`, Rancher and RabbitMQ included, with nothing to change. */
export async function benchPreview(runs: number): Promise<Report> {
  const folder = writeEmptyProject();
  const side = (name: string, stack: Stack): { stack: Stack; series: Series; usages: Usage[] } => ({
    stack,
    series: new Series(name),
    usages: [],
  });
  const prod = side('Preview of prod', new Stack('prod'));
  const empty = side('An empty program', new Stack('empty', folder, { PULUMI_NODEJS_TRANSPILE_ONLY: 'true' }));

  await empty.stack.run('stack', 'init');
  await empty.stack.up();
  resetStackFile('prod');
  // This `up` goes through the lab's wrapper, which publishes the workloads' images.
  await run(['pulumi', 'up', '--yes', '--skip-preview', '--stack', 'prod'], {
    stdin: 'ignore',
    timeout: RUN_TIMEOUT_MS,
  });
  for (let round = 1; round <= runs; round++) {
    for (const { stack, series, usages } of [prod, empty]) {
      usages.push(await series.time(() => stack.watch('preview', '--expect-no-changes')));
    }
  }
  await prod.stack.destroy();

  const rows = [ratioRow('Preview of `prod` with no change', prod.series, 'An empty program', empty.series, 2.5)];
  return { rows, profile: profileTable({ 'Preview of `prod`': prod.usages, 'An empty program': empty.usages }) };
}
