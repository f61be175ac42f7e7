import { script } from '../../../lib/ssh/script';
import { runReadOnly } from '../../../lib/ssh/session';
import type { SavedNode } from './saved-nodes';

/** Describes each data disk that is not mounted where the stack put it. A node without such disks is not asked. */
export async function dataDiskFaults({ name, login, disks }: SavedNode, seconds: number): Promise<string[]> {
  const mounts = disks.flatMap(({ mount }) => mount ?? []);
  if (!login || mounts.length === 0) return [];
  const unmounted = (await runReadOnly(name, login, script(__dirname, 'unmounted', seconds), { MOUNTS: mounts })).split(
    '\n',
  );
  return disks
    .filter(({ mount }) => mount && unmounted.includes(mount))
    .map(
      ({ slot, mount }) =>
        `its data disk ${slot} is not mounted on ${mount}; attach the disk in Proxmox or repair its file system, then restart the VM`,
    );
}
