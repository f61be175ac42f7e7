import { type Command, Option } from 'commander';
import { parse, stringify } from 'yaml';
import type { Plan } from '..';
import { addKubeconfigCommand } from './kubeconfig';
import { automation, clientOf, note, print, type StackOptions, withStackOptions } from './shared';
import { watch } from './watch';

interface PlanOptions extends StackOptions {
  readonly format: 'text' | 'markdown' | 'json';
  readonly refresh?: boolean;
}

export const REFRESH = ['--refresh', 'first read what really exists, as after a change in Proxmox'] as const;

/** Prints a plan even after an error, because a workflow posts the output on the pull request. */
async function plan(options: PlanOptions): Promise<void> {
  const { exitCodeOf, makePlan, renderMarkdown, renderText, StackError } = automation();
  const failed = (error: Error): Plan =>
    (error instanceof StackError && error.plan) ||
    makePlan({ stack: options.stack ?? process.env.PULUMI_STACK ?? 'the stack', events: [], failure: error.message });
  const result = await watch(async (call) => {
    const client = clientOf(options);
    options = { ...options, stack: client.stack };
    return client.preview({ ...call, refresh: options.refresh });
  }).catch(failed);
  const render = options.format === 'markdown' ? renderMarkdown : renderText;
  print({ json: options.json || options.format === 'json' }, result, render(result));
  process.exitCode = exitCodeOf(result);
}

export function addCheckCommands(program: Command): void {
  withStackOptions(program.command('validate'))
    .description('check the stack file, without contacting anything')
    .action(async (options: StackOptions) => {
      const client = clientOf(options);
      const { warnings } = await client.settings();
      for (const { path, message } of warnings) note(`warning: ${path}: ${message}.`);
      print(options, { stack: client.stack, valid: true, warnings }, `The stack file of ${client.stack} is valid.`);
    });

  withStackOptions(program.command('plan'))
    .description('show what `up` would do to the nodes')
    .addOption(
      new Option('--format <format>', 'how to print the plan').choices(['text', 'markdown', 'json']).default('text'),
    )
    .option(...REFRESH)
    .addHelpText('after', '\nExit status: 0 no change, 1 error, 2 change, 3 destructive change')
    .action(plan);
}

export function addOutputCommands(program: Command): void {
  withStackOptions(program.command('outputs'))
    .description("print the stack's outputs")
    .option('--show-secrets', 'print the secret ones too')
    .action(async (options: StackOptions & { showSecrets?: boolean }) => {
      const outputs = await clientOf(options).outputs({ showSecrets: options.showSecrets ?? false });
      print(options, outputs, stringify(outputs));
    });

  addKubeconfigCommand(program);

  withStackOptions(program.command('inventory'))
    .description('print an Ansible inventory, grouped by pool and role')
    .action(async (options: StackOptions) => {
      const text = await clientOf(options).inventory();
      print(options, parse(text), text);
    });
}
