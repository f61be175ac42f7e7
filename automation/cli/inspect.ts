import type { Command } from 'commander';
import type * as Inspect from '../inspect';
import type * as Ssh from '../inspect/ssh';
import type * as Text from '../inspect/text';
import { clientOf, note, print, type StackOptions, withStackOptions } from './shared';

/* eslint-disable @typescript-eslint/no-require-imports -- --help needs none of these. */
const inspect = (): typeof Inspect => require('../inspect') as typeof Inspect;
const remote = (): typeof Ssh => require('../inspect/ssh') as typeof Ssh;
const text = (): typeof Text => require('../inspect/text') as typeof Text;
/* eslint-enable */

const EXIT_STATUS = '\nExit status: 0 no problem, 1 a problem or an error';

async function doctor(options: StackOptions): Promise<void> {
  const diagnosis = await inspect().doctor(clientOf(options));
  print(options, diagnosis, text().diagnosisText(diagnosis));
  process.exitCode = diagnosis.healthy ? 0 : 1;
}

async function status(options: StackOptions): Promise<void> {
  const found = await inspect().status(clientOf(options));
  print(options, found, text().statusText(found));
  process.exitCode = found.healthy ? 0 : 1;
}

async function artifacts(options: StackOptions & Inspect.ArtifactsOptions): Promise<void> {
  const found = await inspect().artifacts(clientOf(options), options);
  print(options, found, text().artifactsText(found));
  if (!found.complete && !options.upstream)
    note('If the mirror is still empty, add --upstream on a machine with internet.');
  process.exitCode = found.complete ? 0 : 1;
}

async function ssh(name: string, command: string[], options: StackOptions & { tty?: boolean }): Promise<void> {
  const client = clientOf(options);
  const node = await remote().reachableNode(client, name);
  if (options.json && command.length === 0)
    throw new Error('--json needs a command to run, because it prints the output');
  finish(options, await remote().ssh(node, command, { env: client.env, capture: options.json, tty: options.tty }));
}

async function withKeys(program: string, args: string[], options: StackOptions): Promise<void> {
  const client = clientOf(options);
  const nodes = await remote().reachableNodes(client);
  finish(options, await remote().withKeys(nodes, program, args, { env: client.env, capture: options.json }));
}

function finish(options: StackOptions, outcome: Ssh.Outcome): void {
  if (options.json) print(options, outcome, '');
  process.exitCode = outcome.exitCode;
}

export function addInspectCommands(program: Command): void {
  withStackOptions(program.command('doctor'))
    .description('check that Proxmox and Rancher are ready for the stack')
    .addHelpText('after', EXIT_STATUS)
    .action(doctor);

  withStackOptions(program.command('status'))
    .description('show the nodes, etcd, certificates, snapshots and brokers')
    .addHelpText('after', EXIT_STATUS)
    .action(status);

  withStackOptions(program.command('artifacts'))
    .description('list everything that a site without internet must mirror')
    .option('--upstream', "read the original sites, not the stack's mirrors")
    .addHelpText('after', '\nExit status: 0 the list is complete, 1 it is not')
    .action(artifacts);

  withStackOptions(program.command('ssh'))
    .description('log in to a node, or run a command on it')
    .argument('<node>', 'its name, its short name such as worker-02, its address or its VMID')
    .argument('[command...]', 'one shell line, or a program and its arguments after --')
    .option('-t, --tty', 'give the command a terminal')
    .addHelpText('after', "\nExit status: the command's, or 255 if SSH fails")
    .action(ssh);

  withStackOptions(program.command('with-keys'))
    .description("run a program such as Ansible with the stack's SSH keys and inventory")
    .argument('<program>', 'after --')
    .argument('[arguments...]')
    .addHelpText('after', "\nExit status: the program's")
    .action(withKeys);
}
