import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import execa from 'execa';
import { LabError } from '../errors';
import { LAB_CGROUP } from '../guest/container';
import { paths } from '../paths';
import { run } from '../processes';
import { waitUntil } from '../wait';
import { isInsideLab } from './outside';
import { belongsTo, type LabRecord, readRecord } from './record';

/** Ends the lab, or what a crash left of it, and deletes its state. */
export async function down(): Promise<void> {
  if (isInsideLab()) throw new LabError('Leave `lab exec` first: stopping the lab ends the commands that run in it.');
  if (!existsSync(paths.stateDir)) return;

  const record = readRecord();
  if (record) await waitUntil("the lab's processes have ended", 60, () => killProcesses(record) === 0);
  await waitUntil(`the guests have left the cgroup ${LAB_CGROUP}`, 60, removeCgroups);
  await run(['bash', join(__dirname, '../guest/release-disks.sh'), paths.guests]);
  await run(['rm', '--recursive', '--force', '--one-file-system', paths.stateDir]);
}

/**
 * The guests and all mounts end with the supervisor. Commands under `lab exec` are killed too, as they would keep the
 * network alive.
 */
function killProcesses(record: LabRecord): number {
  const pids = readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid > 0 && belongsTo(record, pid));
  for (const pid of pids) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
    }
  }
  return pids.length;
}

async function removeCgroups(): Promise<boolean> {
  const { failed } = await execa('bash', [join(__dirname, 'remove-cgroups.sh'), LAB_CGROUP], { reject: false });
  return !failed;
}
