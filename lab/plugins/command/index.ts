import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { promisify } from 'node:util';
import type { Client, ClientChannel, ExecOptions } from 'ssh2';
import { z } from 'zod';
import { changedInputs } from '../plan';
import type { Context, Plugin, Resource } from '../resource';
import { UNKNOWN } from '../values';
import { Connection, dial } from './dial';

const Inputs = z.strictObject({
  connection: Connection,
  create: z.string().optional(),
  update: z.string().optional(),
  delete: z.string().optional(),
  stdin: z.string().optional(),
  triggers: z.array(z.unknown()).optional(),
  logging: z.enum(['stdout', 'stderr', 'stdoutAndStderr', 'none']).optional(),
  addPreviousOutputInEnv: z.boolean().optional(),
});
type Inputs = z.output<typeof Inputs>;
type State = Inputs & { stdout: string; stderr: string };

export const command: Resource<Inputs, State> = {
  inputs: Inputs,
  computed: ['stdout', 'stderr'],
  replacesOn: (input) => input === 'triggers',

  // The real plugin overlooks a newly added input, and previews the old output although the script will run.
  preview: (planned, state) =>
    state && changedInputs(command, planned, state).some((input) => input in state)
      ? { stdout: UNKNOWN, stderr: UNKNOWN }
      : {},

  async create(inputs, context) {
    const state = await run(inputs.create, { ...inputs, stdout: '', stderr: '' }, context);
    return { id: context.name + randomBytes(4).toString('hex'), state };
  },

  update: (inputs, { stdout, stderr }, context) =>
    run(inputs.update ?? inputs.create, { ...inputs, stdout, stderr }, context),

  async delete(state, context) {
    await run(state.delete, state, context);
  },
};

export const plugin: Plugin = () => ({ 'command:remote:Command': command });

async function run(script: string | undefined, state: State, context: Context): Promise<State> {
  if (script === undefined) return state;
  const client = await dial(state.connection, context);
  try {
    return { ...state, ...(await execute(client, script, state, context)) };
  } finally {
    client.end();
  }
}

/** Like the real plugin, this has no deadline and no keepalive, so a script must limit its own time. */
async function execute(client: Client, script: string, state: State, context: Context): Promise<Partial<State>> {
  const exec = promisify<string, ExecOptions, ClientChannel>(client.exec.bind(client));
  const channel = await exec(script, { env: previousOutput(state) });
  const closed = once(channel, 'close') as Promise<[status?: number | null, signal?: string]>;

  const interleaved: Buffer[] = [];
  const collect = async (stream: Readable, name: 'stdout' | 'stderr'): Promise<string> => {
    const { logging = 'stdoutAndStderr' } = state;
    if (logging === name || logging === 'stdoutAndStderr')
      createInterface(stream).on('line', (line) => context.status(line));
    const chunks: Buffer[] = [];
    stream.on('data', (chunk: Buffer) => [chunks, interleaved].forEach((list) => list.push(chunk)));
    await once(stream, 'end');
    return Buffer.concat(chunks).toString().replace(/\n$/, '');
  };
  channel.end(state.stdin ?? '');
  const [stdout, stderr, [status, signal]] = await Promise.all([
    collect(channel, 'stdout'),
    collect(channel.stderr, 'stderr'),
    closed,
  ]);

  if (status === 0) return { stdout, stderr };
  throw new Error(
    `${describeExit(status, signal)}: running ${JSON.stringify(script)}:\n${Buffer.concat(interleaved).toString()}`,
  );
}

function previousOutput({ addPreviousOutputInEnv = true, stdout, stderr }: State): NodeJS.ProcessEnv {
  if (!addPreviousOutputInEnv) return {};
  return { ...(stdout && { PULUMI_COMMAND_STDOUT: stdout }), ...(stderr && { PULUMI_COMMAND_STDERR: stderr }) };
}

function describeExit(status?: number | null, signal?: string): string {
  if (status) return `Process exited with status ${status}`;
  if (signal) return `Process exited from signal ${signal.replace(/^SIG/, '')}`;
  return 'wait: remote command exited without exit status or exit signal';
}
