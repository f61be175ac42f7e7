import { type EngineEvent, LocalWorkspace, type PulumiCommand, Stack } from '@pulumi/pulumi/automation';
import { parse } from 'semver';
import { passphraseIn } from '../../config/tooling';
import { nameIn } from '../progress';
import { aborted, EngineError, type Failure, NotDeployedError, StepFailedError } from './errors';
import { Interrupter, type Launch, runPulumi, tidy } from './pulumi-process';

export type Operation = 'up' | 'refresh' | 'destroy';

export interface EngineRun {
  readonly operation: Operation;
  readonly preview: boolean;
  readonly refresh?: boolean;
  /** In place of the stack's own file. */
  readonly configFile: string;
  readonly signal?: AbortSignal;
  readonly onEvent: (event: EngineEvent) => void;
}

const MAX_FAILURES = 5;

/** One stack, through Pulumi's Automation API. */
export class Engine {
  constructor(
    private readonly stack: string,
    private readonly launch: Launch,
  ) {}

  async query<T>(args: readonly string[], signal?: AbortSignal): Promise<T> {
    return JSON.parse(await runPulumi(this.launch, [...args, '--json', '--stack', this.stack], signal)) as T;
  }

  /** The state's resources, with their secrets. */
  async resources(signal?: AbortSignal): Promise<object[]> {
    const state = await runPulumi(this.launch, ['stack', 'export', '--show-secrets', '--stack', this.stack], signal);
    return (JSON.parse(state) as { deployment?: { resources?: object[] } }).deployment?.resources ?? [];
  }

  async exists(signal?: AbortSignal): Promise<boolean> {
    try {
      await runPulumi(this.launch, ['stack', 'tag', 'ls', '--stack', this.stack], signal);
      return true;
    } catch (error) {
      if (error instanceof NotDeployedError) return false;
      throw error;
    }
  }

  async create(): Promise<void> {
    const { env, dir } = this.launch;
    // Pulumi would take an empty passphrase. With none at all, it refuses just the stacks that need one.
    const unset = passphraseIn(env, dir) === '' && {
      PULUMI_CONFIG_PASSPHRASE: undefined,
      PULUMI_CONFIG_PASSPHRASE_FILE: undefined,
    };
    const launch = { ...this.launch, env: { ...env, ...unset } };
    await runPulumi(launch, ['stack', 'init', '--no-select', '--stack', this.stack]);
  }

  async run({ operation, preview, refresh, configFile, signal, onEvent }: EngineRun): Promise<void> {
    const stack = await this.open(configFile);
    if (signal?.aborted) throw aborted();
    const interrupter = new Interrupter(signal);
    const failures: Failure[] = [];
    const options = {
      refresh,
      color: 'never' as const,
      signal: interrupter.signal,
      onEvent: (event: EngineEvent): void => {
        interrupter.see(event);
        const { severity, urn, message = '' } = event.diagnosticEvent ?? {};
        if (severity === 'error') failures.push({ urn, message: tidy(withoutTrace(message)) });
        onEvent(event);
      },
    };
    const method = preview ? PREVIEWS[operation] : operation;
    try {
      await stack[method](options);
    } catch (error) {
      throw error instanceof EngineError && failures.length > 0 ? stepFailed(failures) : error;
    } finally {
      interrupter.close();
    }
  }

  // The API's own runner puts all of Pulumi's output in its errors, and finds the CLI on this process's PATH only.
  private async open(configFile: string): Promise<Stack> {
    const version = await runPulumi(this.launch, ['version']);
    const run = async (args: string[], _dir: string, env: object, ...rest: unknown[]): Promise<object> => {
      const file = args.includes('--event-log') ? ['--config-file', configFile] : [];
      const launch = {
        ...this.launch,
        env: { ...env, ...this.launch.env, PROXMOX_EKSD_PULUMI_COMMAND: this.launch.command },
      };
      return { stdout: await runPulumi(launch, [...args, ...file], rest[2] as AbortSignal), stderr: '', code: 0 };
    };
    const pulumiCommand = { command: this.launch.command, version: parse(version), run } as PulumiCommand;
    const workspace = await LocalWorkspace.create({ workDir: this.launch.dir, pulumiCommand });
    // Selecting would change the stack that the user's next bare `pulumi destroy` means.
    workspace.selectStack = () => Promise.resolve();
    return Stack.select(this.stack, workspace);
  }
}

interface Target extends Pick<Launch, 'dir' | 'env'> {
  readonly stack: string;
  readonly pulumiCommand: string;
}

export function engineOf({ stack, pulumiCommand, dir, env }: Target): Engine {
  return new Engine(stack, { command: pulumiCommand, dir, env });
}

const PREVIEWS = { up: 'preview', refresh: 'previewRefresh', destroy: 'previewDestroy' } as const;

const withoutTrace = (message: string): string => message.replace(/\n\s+at .*/g, '');

function stepFailed(all: readonly Failure[]): StepFailedError {
  const telling = all.filter(({ message }) => !/^(update|preview|destroy|refresh) failed$/.test(message));
  const failures = telling.length > 0 ? telling : all;
  const lines = failures.map(({ urn, message }) =>
    urn && !urn.includes('::pulumi:pulumi:Stack::') ? `${nameIn(urn)}: ${message}` : message,
  );
  const more = lines.length > MAX_FAILURES ? [`and ${lines.length - MAX_FAILURES} more`] : [];
  return new StepFailedError([...lines.slice(0, MAX_FAILURES), ...more].join('\n'), failures);
}
