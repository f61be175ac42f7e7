import { remote } from '@pulumi/command';
import * as pulumi from '@pulumi/pulumi';
import { type Absence, frozenWhile, isPostponed } from '../pulumi/absence';
import type { SshConnection } from './connection';
import { commandLine, quote, type Script, script, scriptText, type ScriptValues, withTimeoutFactor } from './script';

export interface Machine {
  readonly name: string;
  readonly connection: SshConnection;
  /** Changes when a new machine takes over the name, as in a rebuild. */
  readonly incarnation?: pulumi.Input<string>;
  /** Multiplies the timeouts of its scripts. */
  readonly timeoutFactor?: number;
  /** While the machine is away, no script runs on it. Those that have changed run when it is back. */
  readonly away?: Absence;
}

export type PendingValues = pulumi.OutputInstance<ScriptValues>;

export interface RemoteStepArgs {
  readonly machine: Machine;
  readonly script: Script;
  readonly values: pulumi.Input<ScriptValues>;
  /** Runs once for each value of `triggers`, and never because its script, values or connection changed. */
  readonly once?: boolean;
  /** Default: the machine's incarnation. */
  readonly triggers?: readonly pulumi.Input<unknown>[];
  /** Returns the command line to run at creation, given the usual one. If it returns undefined, nothing runs. */
  readonly create?: (line: string) => pulumi.Input<string | undefined>;
}

// Retries a refused port for about four minutes, which is long enough for a boot.
const DIAL = { dialErrorLimit: 60, perDialTimeout: 5 };

/** Runs a script on a machine. It has no `delete` script, which would run from saved state and fail on a dead machine. */
export function remoteStep(name: string, args: RemoteStepArgs, options: pulumi.CustomResourceOptions): remote.Command {
  const { machine, once, triggers = [machine.incarnation ?? ''] } = args;
  const { bastion, ...target } = machine.connection;
  const scaled = withTimeoutFactor(args.script, machine.timeoutFactor);
  const line = commandLine(scaled, machine.name);
  const create = args.create?.(line) ?? line;
  // A Command without `create` dials nothing. Getting one later updates it, which runs the script.
  const postponed = machine.away && isPostponed(machine.away, 'Command', name);
  const ignoreChanges = once ? ['connection', 'create', 'stdin'] : [];
  return new remote.Command(
    name,
    {
      connection: { ...target, ...DIAL, proxy: bastion && { ...bastion, ...DIAL } },
      create: (postponed?.then((is) => (is ? undefined : create)) ?? create) as pulumi.Input<string>,
      update: once ? undefined : line,
      stdin: pulumi.secret(args.values).apply((values) => scriptText(scaled, values)),
      triggers: [...triggers],
      logging: 'none',
      addPreviousOutputInEnv: false,
    },
    frozenWhile(machine.away, pulumi.mergeOptions(options, { ignoreChanges })),
  );
}

export const CONTACT = script(__dirname, 'contact', 900);

export interface Contact {
  /** The machine, with its host key pinned. */
  readonly machine: Machine;
  /** The `memo` that was passed when the machine was first reached. Later runs don't change it. */
  readonly memo: pulumi.Output<string>;
}

/** Parses the output of a first contact. Its last two lines are the host key and the memo. */
export function parseContact(stdout: string): { hostKey: string; memo: string } {
  const lines = stdout.split('\n');
  return { hostKey: lines.at(-2) ?? '', memo: (lines.at(-1) ?? '').replace('memo:', '') };
}

/** Waits until the machine has booted, and trusts the host key that it has then. */
export function firstContact(name: string, machine: Machine, options: pulumi.ResourceOptions, memo = ''): Contact {
  const noSudo = quote(`${machine.name}: ${machine.connection.user} needs passwordless sudo`);
  // cloud-init installs the key before it writes the sudo rule.
  const awaitSudo = `timeout 30 sh -c 'until sudo -n true; do sleep 1; done' 2>/dev/null || { echo ${noSudo}; exit 1; }`;
  const create = (line: string): string => `${awaitSudo}; ${line}`;
  const { stdout } = remoteStep(
    name,
    { machine, script: CONTACT, values: { MEMO: memo }, once: true, create },
    options,
  );
  return {
    machine: {
      ...machine,
      connection: { ...machine.connection, hostKey: stdout.apply((text) => parseContact(text).hostKey) },
    },
    memo: stdout.apply((text) => parseContact(text).memo),
  };
}
