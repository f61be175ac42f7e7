import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../lib/retry';
import type { ProxmoxClient } from '../../proxmox/client';
import { ApiError } from '../../proxmox/errors';

/** Gives the client, once the server has proved to be the lab's. */
export type Api = () => Promise<ProxmoxClient>;

export const DEFAULT_ATTEMPTS = 3;
/** Scaled down with the lab's storage locks. */
const BACK_OFF_MS = 500;

/**
 * Retries as the original does: after a server error, or a timeout on a local lock but not on a shared one.
 * A retry that fails with `doneIf` counts as success, whoever did it. That is how a stranger's VM gets adopted.
 */
export async function retrying(attempts: number, action: () => Promise<void>, doneIf?: string): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await action();
    } catch (error) {
      const message = messageOf(error);
      if (attempt > 1 && doneIf && message.includes(doneIf)) return;
      const isServerError = error instanceof ApiError && error.status >= 500;
      if (attempt >= attempts || !(isServerError || message.includes('got timeout'))) throw error;
      await sleep(BACK_OFF_MS * attempt);
    }
  }
}
