import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type * as Inquirer from '@inquirer/prompts';
import type { Command } from 'commander';
import type * as Init from '../init';
import type { Flags } from '../init/options';
import type { Prompts } from '../init/questions';
import type * as Text from '../init/text';
import { PACKAGE_DIR, print, type StackOptions } from './shared';

/* eslint-disable @typescript-eslint/no-require-imports -- --help needs none of these. */
const inquirer = (): typeof Inquirer => require('@inquirer/prompts') as typeof Inquirer;
const initializer = (): typeof Init => require('../init') as typeof Init;
const text = (): typeof Text => require('../init/text') as typeof Text;
/* eslint-enable */

export const version = (): string =>
  (JSON.parse(readFileSync(join(PACKAGE_DIR, 'package.json'), 'utf8')) as { version: string }).version;

const context = { output: process.stderr };

const terminal: Prompts = {
  select: (message, choices, suggestion) => inquirer().select({ message, choices, default: suggestion }, context),
  input: (message, objection, suggestion) =>
    inquirer().input({ message, default: suggestion, validate: (answer) => objection(answer) ?? true }, context),
  secret: (message) => inquirer().password({ message }, context),
  tell: (words) => void process.stderr.write(words),
};

type InitOptions = Required<StackOptions> & Flags & { readonly yes?: boolean };

async function init({ stack, dir: typed, json, yes, ...flags }: InitOptions): Promise<void> {
  const dir = resolve(typed);
  const prompts = process.stdin.isTTY && process.stderr.isTTY && !yes ? terminal : undefined;
  const result = await initializer()
    .init({ dir, stack, flags, prompts, packageDir: PACKAGE_DIR, env: process.env })
    .catch((error: Error) => {
      throw error.name === 'ExitPromptError' ? new Error('Stopped. Nothing was written.') : error;
    });
  const { files, notes, diagnosis } = result;
  print({ json }, { dir, stack, files, notes, diagnosis }, text().initText(dir, result, Boolean(flags.endpoint)));
  process.exitCode = diagnosis?.healthy === false ? 1 : 0;
}

const list = (value: string): string[] => value.split(/[\s,]+/).filter(Boolean);

export function addInitCommand(program: Command): void {
  program
    .command('init')
    .description('make a project, or add a stack to one, with a stack file that fits your Proxmox')
    .option('-s, --stack <name>', "the stack's name", 'dev')
    .option('-C, --dir <path>', "the project's directory", '.')
    .option('--endpoint <url>', "Proxmox's API, read with the token in $PROXMOX_VE_API_TOKEN or from a prompt")
    .option('--ca-file <path>', "a copy of a host's /etc/pve/pve-root-ca.pem")
    .option('--insecure', "skip the check of Proxmox's certificate")
    .option('--hosts <names>', 'the hosts to use, with commas between them', list)
    .option('--datastore <id>', "the storage for the VMs' disks")
    .option('--image-datastore <id>', 'the storage for cloud images')
    .option('--resource-pool <id>', "the resource pool for the stack's VMs")
    .option('--bridge <name>', "the nodes' bridge or VNet")
    .option('--vlan <tag>', "the nodes' VLAN")
    .option('--subnet <cidr>', "the nodes' subnet")
    .option('--gateway <address>', "the nodes' gateway")
    .option('--dns <addresses>', "the nodes' DNS servers, with commas between them", list)
    .option('--addresses <first-last>', 'the range from which to take the VIP and the addresses of the nodes')
    .option('--control-planes <count>', 'the number of control planes')
    .option('--workers <count>', 'the number of workers')
    .option('--from <file>', 'a YAML file of settings to start from, such as mirrors')
    .option('-y, --yes', 'take each suggestion without asking')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExit status: 0 done, 1 an error, or doctor found a problem with the new stack')
    .action(init);
}
