import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { GATEWAY, PROXMOX_ADDRESSES } from '../addresses';
import { build, folderOf } from '../cache/recipe';
import { LabError } from '../errors';
import { DEFAULT_HYPERVISOR, type HypervisorName, HYPERVISORS } from '../guest/hypervisors';
import { publishCommon, publishRelease } from '../mirror/publish';
import { kubernetes, recipesOf } from '../mirror/recipes';
import { DEFAULT_RELEASE, findRelease, type Release } from '../mirror/releases';
import { paths } from '../paths';
import { run, typeScript } from '../processes';
import { withProgress } from '../progress';
import { useDefaultContainerd } from '../stacks/containerd';
import { createStacks } from '../stacks/stacks';
import { findCli } from '../toolchain/tools';
import { waitUntil } from '../wait';
import { installCommands } from './commands';
import { down } from './down';
import { isInsideLab } from './outside';
import { checkMachine } from './prerequisites';
import { type LabRecord, makeSecrets, RUN_VARIABLE, runningLab, status } from './record';

export interface UpOptions {
  readonly releases?: readonly string[];
  /** It defaults to the running lab's hypervisor, or else to containers. */
  readonly hypervisor?: HypervisorName;
}

/** Starts the lab unless it runs, and publishes the given releases beside the default one. */
export async function up(options: UpOptions = {}): Promise<void> {
  const hypervisor = chooseHypervisor(options.hypervisor);
  const defaultRelease = findRelease(DEFAULT_RELEASE);
  const releases = [defaultRelease, ...(options.releases ?? []).map(findRelease)];
  const cli = findCli().recipe;
  const recipes = [...(cli ? [cli] : []), ...HYPERVISORS[hypervisor].recipes, ...releases.flatMap(recipesOf)];

  checkMachine(recipes);
  await Promise.all(recipes.map(build));
  if (status() !== 'up') await withProgress('Starting the lab', () => start(defaultRelease, hypervisor));
  for (const release of releases) await publishRelease(release);
  if (releases.some(({ fromSource }) => fromSource)) useDefaultContainerd();
}

function chooseHypervisor(wanted?: HypervisorName): HypervisorName {
  const running = status() === 'up' ? runningLab().hypervisor : undefined;
  if (wanted && running && wanted !== running) {
    throw new LabError(`The lab is running with --hypervisor ${running}. Stop it first: npm run -s lab -- down`);
  }
  return wanted ?? running ?? DEFAULT_HYPERVISOR;
}

async function start(release: Release, hypervisor: HypervisorName): Promise<void> {
  if (isInsideLab()) throw new LabError('The lab has stopped. Leave `lab exec` before you start it again.');
  await down();
  if (hypervisor === 'container') await run(['bash', join(__dirname, '../guest/load-modules.sh')]);
  mkdirSync(paths.stateDir, { recursive: true, mode: 0o700 });
  // A parent's setgid bit would pass to every folder here, and dpkg-deb builds no package from such a folder.
  chmodSync(paths.stateDir, 0o700);
  for (const folder of [paths.bin, paths.mirror, paths.backend, paths.stacks]) mkdirSync(folder);
  symlinkSync(join(folderOf(kubernetes(release)), 'bin/kubectl'), join(paths.bin, 'kubectl'));
  installCommands();
  makeSecrets();
  await run(['bash', join(__dirname, 'make-certificates.sh'), GATEWAY, ...PROXMOX_ADDRESSES], { cwd: paths.stateDir });

  await startSupervisor(hypervisor);
  await Promise.all([publishCommon(release), createStacks()]);
  writeFileSync(paths.ready, '');
}

async function startSupervisor(hypervisor: HypervisorName): Promise<void> {
  const runId = randomUUID();
  const namespaces = ['--net', '--pid', '--mount-proc', '--fork', '--kill-child'];
  const command = ['bash', join(__dirname, 'init.sh'), ...typeScript(join(__dirname, 'supervisor.ts')), hypervisor];
  const log = openSync(paths.log, 'a');
  const supervisor = spawn('unshare', [...namespaces, ...command], {
    detached: true,
    stdio: ['ignore', log, log],
    env: { ...process.env, [RUN_VARIABLE]: runId },
  });
  supervisor.unref();
  closeSync(log);
  const record: LabRecord = { runId, pid: Number(supervisor.pid), hypervisor };
  writeFileSync(paths.record, JSON.stringify(record));

  await waitUntil(`the lab's servers answer (see ${paths.log})`, 120, () => {
    if (supervisor.exitCode !== null) throw new LabError(`The lab did not start:\n${readFileSync(paths.log, 'utf8')}`);
    return existsSync(paths.listening);
  });
}
