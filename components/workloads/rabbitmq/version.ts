import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import type { RabbitMqSettings } from './settings';

/** A new stack's. A stack keeps what it first got, so a change here upgrades no broker. */
export const DEFAULT_VERSION = '4.4.0';

/** Without a `version`, the brokers of this resource name stay on the one with which a run last succeeded. */
export function brokerVersion({ version }: RabbitMqSettings, saved: SavedStack, name: string): string {
  const ready = saved.outputsOf<{ version?: string }>('Brokers', name);
  // In format 1, only the step before the roll has the version.
  const reached = ready && (ready.version ?? saved.outputsOf<{ version: string }>('Gate', name)?.version);
  return version ?? reached ?? DEFAULT_VERSION;
}
