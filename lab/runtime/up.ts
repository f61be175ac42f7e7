import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { GATEWAY, PROXMOX_ADDRESSES } from '../addresses';
import { build, folderOf } from '../cache/recipe';
import { LabError } from '../errors';
import { guestImage } from '../guest/recipes';
import { publishCommon, publishRelease } from '../mirror/publish';
import { kubernetes, recipesOf } from '../mirror/recipes';
import { DEFAULT_RELEASE, findRelease, type Release } from '../mirror/releases';
import { paths } from '../paths';
import { run, typeScript } from '../processes';
import { withProgress } from '../progress';
import { createStacks } from '../stacks/stacks';
import { findCli } from '../toolchain/tools';
import { waitUntil } from '../wait';
import { installCommands } from './commands';
import { down } from './down';
import { isInsideLab } from './outside';
import { checkMachine } from './prerequisites';
import { type LabRecord, makeSecrets, RUN_VARIABLE, status } from './record';

/** Starts the lab unless it runs, and publishes the given releases beside the default one. */
export async function up(options: { readonly releases?: readonly string[] } = {}): Promise<void> {
  const defaultRelease = findRelease(DEFAULT_RELEASE);
  const releases = [defaultRelease, ...(options.releases ?? []).map(findRelease)];
  const cli = findCli().recipe;
  const recipes = [...(cli ? [cli] : []), guestImage, ...releases.flatMap(recipesOf)];

  checkMachine(recipes);
  await Promise.all(recipes.map(build));
  if (status() !== 'up') await withProgress('Starting the lab', () => start(defaultRelease));
  for (const release of releases) await publishRelease(release);
}

async function start(release: Release): Promise<void> {
  if (isInsideLab()) throw new LabError('The lab has stopped. Leave `lab exec` before you start it again.');
  await down();
  mkdirSync(paths.stateDir, { recursive: true, mode: 0o700 });
  for (const folder of [paths.bin, paths.mirror, paths.backend, paths.stacks]) mkdirSync(folder);
  symlinkSync(join(folderOf(kubernetes(release)), 'bin/kubectl'), join(paths.bin, 'kubectl'));
  installCommands();
  makeSecrets();
  await run(['bash', join(__dirname, 'make-certificates.sh'), GATEWAY, ...PROXMOX_ADDRESSES], { cwd: paths.stateDir });

  await startSupervisor();
  await Promise.all([publishCommon(release), createStacks()]);
  writeFileSync(paths.ready, '');
}

async function startSupervisor(): Promise<void> {
  const runId = randomUUID();
  const namespaces = ['--net', '--pid', '--mount-proc', '--fork', '--kill-child'];
  const command = ['bash', join(__dirname, 'init.sh'), ...typeScript(join(__dirname, 'supervisor.ts'))];
  const log = openSync(paths.log, 'a');
  const supervisor = spawn('unshare', [...namespaces, ...command], {
    detached: true,
    stdio: ['ignore', log, log],
    env: { ...process.env, [RUN_VARIABLE]: runId },
  });
  supervisor.unref();
  closeSync(log);
  const record: LabRecord = { runId, pid: Number(supervisor.pid) };
  writeFileSync(paths.record, JSON.stringify(record));

  await waitUntil(`the lab's servers answer (see ${paths.log})`, 120, () => {
    if (supervisor.exitCode !== null) throw new LabError(`The lab did not start:\n${readFileSync(paths.log, 'utf8')}`);
    return existsSync(paths.listening);
  });
}
