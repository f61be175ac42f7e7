import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import execa from 'execa';

const AGENT_MS = 10_000;

export interface Keyring {
  /** The environment, with SSH_AUTH_SOCK set to the agent. */
  readonly env: NodeJS.ProcessEnv;
  /** A private folder, which is deleted afterwards. */
  readonly folder: string;
}

/** Runs `use` with an ssh-agent of its own, so that no key is ever in a file. */
export async function withAgent<T>(
  keys: Iterable<string>,
  outer: NodeJS.ProcessEnv,
  use: (keyring: Keyring) => Promise<T>,
): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'eksd-'));
  const socket = join(folder, 'agent');
  const env = { ...outer, SSH_AUTH_SOCK: socket };
  // The agent exits soon after `cat`, which exits when this process does, even if this process is killed.
  const holder = execa('ssh-agent', ['-a', socket, 'sh', '-c', 'echo "$SSH_AGENT_PID"; exec cat'], {
    env,
    stderr: 'inherit',
    buffer: false,
    reject: false,
  });
  let agent: number | undefined;
  try {
    const started = once(holder.stdout as Readable, 'data', { signal: AbortSignal.timeout(AGENT_MS) });
    agent = Number(String(await Promise.race([started, holder.then(() => '')])));
    if (!agent) throw new Error("ssh-agent did not start; install OpenSSH's client, 8.5 or later");
    for (const input of new Set(keys)) await execa('ssh-add', ['-q', '-'], { env, input, timeout: AGENT_MS });
    return await use({ env, folder });
  } finally {
    if (agent) stop(agent);
    holder.kill();
    rmSync(folder, { recursive: true, force: true });
  }
}

function stop(pid: number): void {
  try {
    process.kill(pid);
  } catch {
    // The command that used it has ended it.
  }
}
