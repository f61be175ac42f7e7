import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cacheDir, projectDir } from '../paths';
import { type Plugin, pluginFile } from './tools';

/** The PULUMI_HOME outside the lab. It keeps stand-ins out of the user's own, and its launchers name this checkout. */
export const checkoutsPulumiHome: string = join(
  cacheDir,
  `pulumi-home-${createHash('sha256').update(projectDir).digest('hex').slice(0, 12)}`,
);

const quote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

export function installLauncher(home: string, plugin: Plugin): void {
  const file = pluginFile(home, plugin);
  const launcher = `#!/bin/sh\nexec ${plugin.command.map(quote).join(' ')} "$@"\n`;
  if (existsSync(file) && readFileSync(file, 'utf8') === launcher) return;

  // Another caller's engine may be about to start it, so it is replaced in one step.
  const draft = `${file}.${process.pid}`;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(draft, launcher, { mode: 0o755 });
  renameSync(draft, file);
}
