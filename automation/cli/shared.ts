import { dirname, resolve } from 'node:path';
import type { Command } from 'commander';
import type * as Automation from '..';
import { ConfigError, StackError } from '../client/errors';
import { readProject, stacksOf } from '../client/project';

export interface StackOptions {
  readonly stack?: string;
  readonly dir: string;
  readonly json?: boolean;
}

export const PACKAGE_DIR = dirname(require.resolve('proxmox-eksd/package.json'));

/** Loaded on first use: Pulumi's SDK takes a second, and --help needs none of it. */
// eslint-disable-next-line @typescript-eslint/no-require-imports
export const automation = (): typeof Automation => require('..') as typeof Automation;

/** Adds the options of `StackOptions`. */
export function withStackOptions(command: Command): Command {
  return command
    .option('-s, --stack <name>', "the stack (default: $PULUMI_STACK, or the project's only one)")
    .option('-C, --dir <path>', "the project's directory", '.')
    .option('--json', 'print JSON');
}

/** Never uses Pulumi's selected stack, because another terminal can change that at any time. */
export function clientOf({ stack = process.env.PULUMI_STACK || undefined, dir }: StackOptions): Automation.StackClient {
  const { StackClient } = automation();
  if (stack !== undefined) return new StackClient({ stack, dir });
  const stacks = stacksOf(readProject(resolve(dir)));
  if (stacks[0] && stacks.length === 1) return new StackClient({ stack: stacks[0], dir });
  const remedy = stacks[0] ? `name one of ${stacks.join(', ')}` : 'make one with `proxmox-eksd init`';
  throw new ConfigError('The request', [{ path: '--stack', message: `is missing; ${remedy}` }]);
}

/** Prints the command's result, on standard output. */
export function print({ json }: { readonly json?: boolean }, data: unknown, text: string): void {
  process.stdout.write(`${json ? JSON.stringify(data, null, 2) : text.trimEnd()}\n`);
}

/** Prints anything but the result, on standard error. */
export function note(text: string): void {
  process.stderr.write(`${text.trimEnd()}\n`);
}

/** Ends the command with an error. `text` is what a person reads, and `--json` adds the error's fields. */
export function fail(options: { readonly json?: boolean }, error: Error, text: string): void {
  const fields = error instanceof StackError ? error : undefined;
  process.exitCode = 1;
  note(text);
  if (options.json) print(options, { error: { code: 'error', ...fields, message: error.message } }, '');
}
