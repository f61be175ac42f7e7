import execa from 'execa';
import { writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import type { SavedNode } from '../../components/machines/inspect';
import { pinnedInventory as inventoryOf, savedNodes } from '../../components/machines/inspect';
import type { StepInputs, StepKind } from '../../lib/contracts/steps';
import type { SavedStack } from '../../lib/pulumi/saved-stack';
import type { SshLogin } from '../../lib/ssh/connection';
import { shellLine, sshArguments } from '../../lib/ssh/openssh';
import type { StackClient } from '../client';
import { notDeployed } from '../client/errors';
import { findNode } from '../client/find-node';
import { withAgent } from './agent';
import { savedStack } from './state';

export type Reachable = SavedNode & { readonly login: SshLogin; readonly number?: number };

export interface Outcome {
  readonly exitCode: number;
  /** Set only with `capture`. */
  readonly stdout?: string;
  readonly stderr?: string;
}

export interface Launch {
  readonly env: NodeJS.ProcessEnv;
  /** Returns the output instead of showing it. */
  readonly capture?: boolean;
}

// The user's own settings could forward the agent, or reuse a connection that was never checked.
const SSH_OPTIONS = ['-F', 'none', '-o', 'BatchMode=yes', '-o', 'ConnectTimeout=10', '-o', 'ServerAliveInterval=15'];
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** The nodes whose host key the stack has pinned. */
export function reachableIn(stack: string, saved: SavedStack): Reachable[] {
  // A node's reservation has its short name, which ends in its number.
  const reservations = [...saved.byName<StepInputs['MemberClaim']>('MemberClaim' satisfies StepKind)];
  const numbers = new Map(reservations.map(([id, { inputs }]) => [inputs.name, Number(id.split('-').at(-1))]));
  const nodes = savedNodes(saved).flatMap(({ login, ...node }) =>
    login ? { ...node, login, number: numbers.get(node.name) } : [],
  );
  if (nodes.length === 0) throw notDeployed(stack, 'node that has booted');
  return nodes;
}

export async function reachableNodes(client: StackClient): Promise<Reachable[]> {
  return reachableIn(client.stack, await savedStack(client));
}

export async function reachableNode(client: StackClient, name: string): Promise<Reachable> {
  return findNode(await reachableNodes(client), name, 'is not in the stack, or has not booted yet');
}

/** An Ansible inventory in YAML that checks each node's host key, and the bastion's. It holds no private key. */
export async function pinnedInventory(client: StackClient): Promise<string> {
  return inventoryOf(await reachableNodes(client));
}

const keysOf = ({ login }: Reachable): string[] => [
  login.privateKey,
  ...(login.bastion ? [login.bastion.privateKey] : []),
];

/** One word is a line for the node's shell. Several are a program and its arguments, which arrive as they are. */
export function ssh(
  node: Reachable,
  command: readonly string[],
  launch: Launch & { readonly tty?: boolean },
): Promise<Outcome> {
  const line = command.length > 1 ? [shellLine(command)] : command;
  const args = [...(launch.tty ? ['-t'] : []), ...sshArguments(node.login, SSH_OPTIONS), ...line];
  return withAgent(keysOf(node), launch.env, ({ env }) => run('ssh', args, { ...launch, env }));
}

/** Runs a program on this machine, with the keys in an agent and the inventory in ANSIBLE_INVENTORY. */
export function withKeys(
  nodes: readonly Reachable[],
  program: string,
  args: readonly string[],
  launch: Launch,
): Promise<Outcome> {
  return withAgent(nodes.flatMap(keysOf), launch.env, ({ env, folder }) => {
    const inventory = join(folder, 'inventory.yaml');
    writeFileSync(inventory, inventoryOf(nodes));
    return run(program, args, { ...launch, env: { ...env, ANSIBLE_INVENTORY: inventory } });
  });
}

async function run(program: string, args: readonly string[], { env, capture }: Launch): Promise<Outcome> {
  const output = capture ? 'pipe' : 'inherit';
  const child = execa(program, args, {
    env,
    stdio: ['inherit', output, output],
    reject: false,
    stripFinalNewline: false,
  });
  // This process must outlive the program, so that it can stop the agent.
  const pass = (signal: NodeJS.Signals): void => void child.kill(signal);
  for (const signal of SIGNALS) process.on(signal, pass);
  const { exitCode, signal, stdout, stderr } = await child;
  for (const name of SIGNALS) process.off(name, pass);
  if (signal) return { exitCode: 128 + constants.signals[signal as NodeJS.Signals], stdout, stderr };
  if (exitCode === undefined) throw new Error(`Can't run ${program}; check that it is installed and on PATH`);
  return { exitCode, stdout, stderr };
}
