import type { Table } from './structures';

/**
 * Rewrites the classic-only settings among queue arguments (prefix `x-`) or policy keys (no prefix).
 * `tell` hears of each change.
 */
export function modernise(
  settings: Table,
  prefix: 'x-' | '',
  staysClassic: boolean,
  tell: (what: string) => void,
): Table {
  const result = { ...settings };
  const key = (name: string): string => prefix + name;

  for (const obsolete of ['queue-mode', 'queue-version', 'ha-policy', 'ha-policy-params'].map(key)) {
    if (obsolete in result) tell(`removed ${obsolete}, which RabbitMQ 4 has no use for`);
    delete result[obsolete];
  }

  const [master, leader] = [key('queue-master-locator'), key('queue-leader-locator')];
  if (master in result) {
    tell(`replaced ${master} with ${leader}`);
    result[leader] ??= result[master] === 'client-local' ? 'client-local' : 'balanced';
    delete result[master];
  }
  if (staysClassic) return result;

  if (key('max-priority') in result)
    tell(`removed ${key('max-priority')}, as quorum queues have fixed priority levels`);
  delete result[key('max-priority')];

  if (result[key('overflow')] === 'reject-publish-dlx') {
    tell(`changed ${key('overflow')} from reject-publish-dlx to reject-publish, which dead-letters nothing`);
    result[key('overflow')] = 'reject-publish';
  }
  return result;
}
