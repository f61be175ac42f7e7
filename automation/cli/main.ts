#!/usr/bin/env node
import { Command } from 'commander';
import { StackError } from '../client/errors';
import { addChangeCommands, describeEdits } from './change';
import { addInitCommand, version } from './init';
import { addInspectCommands } from './inspect';
import { addCheckCommands, addOutputCommands } from './read';
import { note, print } from './shared';

const program = new Command('proxmox-eksd')
  .description('Runs an EKS Distro cluster on Proxmox VE, from a stack file.')
  .version(version())
  .showHelpAfterError('(add --help for the usage)');

addInitCommand(program);
addCheckCommands(program);
addChangeCommands(program);
addOutputCommands(program);
addInspectCommands(program);

let json = false;
program.hook('preAction', (_, command) => {
  json = command.opts().json === true;
});

// A reader that has gone, such as `head` or a closed terminal, is no reason to abandon an update.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

program.parseAsync().catch((error: Error) => {
  const known = error instanceof StackError ? error : undefined;
  process.exitCode = 1;
  note(`error: ${error.message}\n${describeEdits(known?.edits ?? [])}`);
  if (json) print({ json }, { error: { code: 'error', ...known, message: error.message } }, '');
});
