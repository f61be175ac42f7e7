import { relative, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Plan, RunOptions, RunResult, Snapshot, StackClient, StackEdit } from '..';
import { REFRESH } from './read';
import { automation, clientOf, note, print, type StackOptions, withStackOptions } from './shared';
import { watch } from './watch';

interface ChangeOptions extends StackOptions {
  readonly yes?: boolean;
  readonly refresh?: boolean;
}

export const describeEdits = (edits: readonly StackEdit[]): string =>
  edits[0] ? `Commit this edit of ${edits[0].file}:\n${edits.map(({ diff }) => diff).join('')}` : '';

function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  if (!process.stdin.isTTY) {
    throw new (automation().AbortedError)('Nothing was changed: there is no terminal to ask at. Add --yes to go on.');
  }
  const terminal = createInterface({ input: process.stdin, output: process.stderr, signal });
  return new Promise<boolean>((answered) => {
    terminal.once('close', () => answered(false));
    terminal.question(`${question} [y/N] `, (answer) => answered(/^y(es)?$/i.test(answer.trim())));
  }).finally(() => terminal.close());
}

async function change(
  options: ChangeOptions,
  work: (client: StackClient, options: RunOptions) => Promise<RunResult>,
): Promise<void> {
  const client = clientOf(options);
  const result = await watch((call) => {
    const approve = (plan: Plan, edits: readonly StackEdit[]): boolean | Promise<boolean> => {
      note([...edits.map(({ diff }) => diff), automation().renderText(plan)].join('\n'));
      const isIdle = edits.length + plan.drift.length === 0 && automation().exitCodeOf(plan) === 0;
      return options.yes || isIdle || confirm(`Do this to ${client.stack}?`, call.signal);
    };
    return work(client, { ...call, refresh: options.refresh, approve });
  });
  print(options, result, `Done. ${describeEdits(result.edits)}`);
}

function wholeNumber(text: string): number {
  if (/^\d+$/.test(text.trim())) return Number(text);
  throw new InvalidArgumentError('Use a whole number, 0 or more.');
}

function snapshotOf({ file, s3, node, dir }: ChangeOptions & Record<string, string>, command: Command): Snapshot {
  if (file) return { file: relative(resolve(dir), file) };
  if (s3) return { s3 };
  return node ? { node } : command.error('error: name the snapshot with --file, --s3 or --node');
}

export function addChangeCommands(program: Command): void {
  const add = (usage: string, description: string): Command =>
    withStackOptions(program.command(usage)).description(description).option('-y, --yes', 'go on without asking');

  add('up', 'show the plan, then apply it')
    .option(...REFRESH)
    .action((options: ChangeOptions) => change(options, (client, run) => client.up(run)));

  add('refresh', "bring Pulumi's state in line with what exists").action((options: ChangeOptions) =>
    change(options, (client, run) => client.refresh(run)),
  );

  add('destroy', 'delete all that the stack made').action((options: ChangeOptions) =>
    change(options, (client, run) => client.destroy(run)),
  );

  add('scale', 'give a pool that many nodes')
    .argument('<pool>', "the pool's name")
    .argument('<count>', 'how many nodes it is to have', wholeNumber)
    .option(...REFRESH)
    .action((pool: string, count: number, options: ChangeOptions) =>
      change(options, (client, run) => client.scale(pool, count, run)),
    );

  add('replace-node', 'rebuild a node from the template, which wipes its disks')
    .argument('<node>', 'its name, or its short name such as worker-02')
    .option(...REFRESH)
    .action((node: string, options: ChangeOptions) => change(options, (client, run) => client.replaceNode(node, run)));

  add('upgrade', 'upgrade the nodes in turn')
    .argument('<release>', 'an EKS Distro release, such as 1-36-7; or a MicroK8s channel')
    .option(...REFRESH)
    .action((release: string, options: ChangeOptions) =>
      change(options, (client, run) => client.upgrade(release, run)),
    );

  withStackOptions(program.command('backup'))
    .description('take an etcd snapshot now')
    .action(async (options: StackOptions) => {
      const backup = await watch((call) => clientOf(options).backup(call));
      print(options, backup, `Saved ${backup.snapshot} on ${backup.node}.`);
    });

  add('restore', "replace all the cluster's objects with a snapshot's")
    .addOption(new Option('--file <path>', 'a snapshot on this machine').conflicts(['s3', 'node']))
    .addOption(new Option('--s3 <name>', "one in the backups' S3 folder").conflicts('node'))
    .option('--node <name>', 'one on the first control plane')
    .option(...REFRESH)
    .action((options: ChangeOptions & Record<string, string>, command: Command) => {
      const snapshot = snapshotOf(options, command);
      return change(options, (client, run) => client.restore(snapshot, run));
    });
}
