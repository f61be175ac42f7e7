import { basename } from 'node:path';
import { StackLockedError } from '../client/errors';

// The lock of a process that was killed expires after this long.
const STALE_MS = 30_000;

/** The backend's lock covers only the update itself. This one also covers the edit and the preview before it. */
export async function withFileLock<T>(file: string, work: () => Promise<T>): Promise<T> {
  // Loading this installs signal handlers, and from then on a signal has to wait for any synchronous work.
  const { lock } = await import('proper-lockfile');
  // A lock that expired while this process was suspended is no reason to kill an update.
  const release = await lock(file, { stale: STALE_MS, onCompromised: () => {} }).catch((error: unknown) => {
    const { code = '' } = error as NodeJS.ErrnoException;
    // Nothing can be edited in a read-only project.
    if (['EROFS', 'EACCES'].includes(code)) return undefined;
    if (code !== 'ELOCKED') throw error;
    throw new StackLockedError(`Another run is at work on ${basename(file)}; try again when it has ended.`);
  });
  try {
    return await work();
  } finally {
    await release?.().catch(() => {});
  }
}
