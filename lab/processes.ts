import { accessSync, constants, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { constants as os } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { isatty } from 'node:tty';
import execa from 'execa';
import { LabError } from './errors';
import { paths } from './paths';

export type Argv = readonly [string, ...string[]];

/** The command that runs one of the lab's TypeScript files. */
export function typeScript(file: string): Argv {
  return [process.execPath, '--require', require.resolve('tsx/cjs'), file];
}

export function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Finds a program on PATH, skipping the lab's own wrappers. */
export function findOnPath(program: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => folder && folder !== paths.bin);
  return folders.map((folder) => join(folder, program)).find(isExecutable);
}

/** Runs a command quietly. If it fails, the error holds the end of its output. */
export async function run([program, ...args]: Argv, options: execa.Options = {}): Promise<string> {
  const result = await execa(program, args, { ...options, all: true, reject: false });
  if (!result.failed) return result.stdout;
  const { shortMessage, all = '' } = result as execa.ExecaError;
  throw new LabError([shortMessage, ...all.split('\n').slice(-30)].join('\n'));
}

/** Runs a command as if it were this process, with its streams and signals, and returns the exit code. */
export async function runInForeground([program, ...args]: Argv, options: execa.Options = {}): Promise<number> {
  const child = execa(program, args, { ...options, stdio: 'inherit', reject: false, cleanup: false });
  const forward = (signal: NodeJS.Signals): void => {
    // A terminal sends Ctrl-C to the child too, and a second one makes Pulumi stop without cleaning up.
    if (signal !== 'SIGINT' || ![0, 1, 2].some(isatty)) child.kill(signal, { forceKillAfterTimeout: false });
  };
  const signals: NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP'];
  for (const signal of signals) process.on(signal, forward);
  const result = await child;
  for (const signal of signals) process.off(signal, forward);

  if (result.signal) return 128 + os.signals[result.signal as NodeJS.Signals];
  if (result.exitCode === undefined) throw new LabError((result as execa.ExecaError).shortMessage);
  return result.exitCode;
}

const quote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

/** Makes `file` a program that runs `command`. */
export function writeLauncher(file: string, command: Argv): void {
  const launcher = `#!/bin/sh\nexec ${command.map(quote).join(' ')} "$@"\n`;
  if (existsSync(file) && readFileSync(file, 'utf8') === launcher) return;

  // Another run's engine may be about to start the file, so it is replaced atomically.
  const draft = `${file}.${process.pid}`;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(draft, launcher, { mode: 0o755 });
  renameSync(draft, file);
}
