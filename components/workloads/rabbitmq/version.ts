import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import type { RabbitMqSettings } from './settings';

/** The version for a new stack. Existing stacks keep theirs, so changing this upgrades no broker. */
export const DEFAULT_VERSION = '4.4.0';

/** Unless `version` is set, the brokers stay on the version of the last successful run. */
export function brokerVersion({ version }: RabbitMqSettings, saved: SavedStack, name: string): string {
  const ready = saved.outputsOf<{ version?: string }>('Brokers', name);
  // In state format 1, only the `Gate` step has the version.
  const reached = ready && (ready.version ?? saved.outputsOf<{ version: string }>('Gate', name)?.version);
  return version ?? reached ?? DEFAULT_VERSION;
}
