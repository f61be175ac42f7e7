import type { Table } from './structures';

/**
 * Rewrites the settings that only classic queues have, in queue arguments (prefix `x-`) or policy keys (no prefix).
 * Calls `noteChange` for each change.
 */
export function convertClassicSettings(
  settings: Table,
  prefix: 'x-' | '',
  staysClassic: boolean,
  noteChange: (what: string) => void,
): Table {
  const result = { ...settings };
  const key = (name: string): string => prefix + name;

  for (const obsolete of ['queue-mode', 'queue-version', 'ha-policy', 'ha-policy-params'].map(key)) {
    if (obsolete in result) noteChange(`removed ${obsolete}, which RabbitMQ 4 has no use for`);
    delete result[obsolete];
  }

  const [master, leader] = [key('queue-master-locator'), key('queue-leader-locator')];
  if (master in result) {
    noteChange(`replaced ${master} with ${leader}`);
    result[leader] ??= result[master] === 'client-local' ? 'client-local' : 'balanced';
    delete result[master];
  }
  if (staysClassic) return result;

  if (key('max-priority') in result)
    noteChange(`removed ${key('max-priority')}, as quorum queues have fixed priority levels`);
  delete result[key('max-priority')];

  if (result[key('overflow')] === 'reject-publish-dlx') {
    noteChange(`changed ${key('overflow')} from reject-publish-dlx to reject-publish, which dead-letters nothing`);
    result[key('overflow')] = 'reject-publish';
  }
  return result;
}
