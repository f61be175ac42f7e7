import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../lib/retry';
import type { ProxmoxClient } from '../../proxmox/client';
import { ApiError } from '../../proxmox/errors';

/** Returns the client, after checking that the server is the lab's. */
export type Api = () => Promise<ProxmoxClient>;

export const DEFAULT_ATTEMPTS = 3;
/** The pause is scaled down, like the lab's storage lock times. */
const BACK_OFF_MS = 500;

/**
 * Retries as the real plugin does: after a server error, or after a timeout on a local lock but not on a shared one. A
 * retry that fails with `doneIf` counts as success, whoever did the work. That is how the real plugin can adopt a
 * foreign VM.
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
