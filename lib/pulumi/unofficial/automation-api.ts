// Unofficial: this file replaces the Automation API's `PulumiCommand`, whose `run` is internal, and its `selectStack`.
// Tried on @pulumi/pulumi 3.248.0, with Pulumi's CLI 3.248.0.
import { LocalWorkspace, type PulumiCommand, Stack } from '@pulumi/pulumi/automation';
import { parse } from 'semver';

/** One call of Pulumi's CLI that the Automation API wants made. */
export interface PulumiCall {
  readonly args: readonly string[];
  readonly env: NodeJS.ProcessEnv;
  readonly signal?: AbortSignal;
}

export interface StackLocation {
  readonly stack: string;
  readonly dir: string;
  /** The path of Pulumi's CLI. */
  readonly command: string;
  /** What `pulumi version` prints. */
  readonly version: string;
}

/** Whether the call is a preview or an update. The API gives only those an event log. */
export const sendsEvents = (args: readonly string[]): boolean => args.includes('--event-log');

/**
 * Opens a stack whose calls of the CLI all go through `run`, which returns their standard output.
 * The API's own runner puts all of Pulumi's output into its errors, and looks for the CLI only on this process's PATH.
 */
export async function openStack(
  { stack, dir, command, version }: StackLocation,
  run: (call: PulumiCall) => Promise<string>,
): Promise<Stack> {
  const pulumiCommand = {
    command,
    version: parse(version),
    async run(args: string[], _dir: string, env: NodeJS.ProcessEnv, ...rest: unknown[]): Promise<object> {
      const [, , signal] = rest as [onOutput: unknown, onError: unknown, signal?: AbortSignal];
      return { stdout: await run({ args, env, signal }), stderr: '', code: 0 };
    },
  } as PulumiCommand;
  const workspace = await LocalWorkspace.create({ workDir: dir, pulumiCommand });
  // The API has no way to open a stack without selecting it, which would redirect the user's next bare `pulumi destroy`.
  workspace.selectStack = () => Promise.resolve();
  return Stack.select(stack, workspace);
}
