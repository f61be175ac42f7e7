import escapeRegExp from 'lodash.escaperegexp';
import { matcher, type Policy } from './matching';
import type { Queue } from './queues';
import type { Vhost } from './vhosts';

const NAME = 'proxmox-eksd-keep-messages';
const NO_LIMIT = { 'delivery-limit': -1 };
const COMMON = { 'apply-to': 'quorum_queues', isOperator: true, path: 'definitions' } as const;
// RabbitMQ can't compile a much longer pattern.
const LONGEST_NAME_LIST = 16_000;

/** An export of these brokers has them, and they are worked out anew. */
export const isOwnPolicy = ({ name, isOperator }: Policy): boolean => isOperator && name.startsWith(NAME);

const anyOf = (queues: readonly Queue[]): string => `(?:${queues.map(({ name }) => escapeRegExp(name)).join('|')})$`;

/**
 * A quorum queue drops a message after 20 deliveries, and a classic one never did. These policies lift that default
 * for every queue but those that were defined as quorum queues or have a dead-letter exchange, so also for those that
 * clients declare. A queue argument would make clients' declarations fail, and a plain policy would displace the user's
 * own. An operator policy does neither, and RabbitMQ lets any limit that a user sets win over "no limit".
 */
export function keepMessagesPolicies(
  vhosts: readonly Vhost[],
  queues: readonly Queue[],
  policies: readonly Policy[],
): Policy[] {
  const policiesOf = matcher(policies);
  const priorities = policies.filter(({ isOperator }) => isOperator).map(({ priority }) => Number(priority));
  const keepingLimit = new Map(vhosts.map(({ name }): [string, Queue[]] => [name, []]));
  const underOperatorPolicy = new Map<Policy, Queue[]>();
  for (const queue of queues.filter(({ type }) => type === 'quorum')) {
    const governing = policiesOf(queue, 'quorum');
    const hasDeadLetters =
      'x-dead-letter-exchange' in queue.arguments ||
      governing.some(({ definition }) => 'dead-letter-exchange' in definition);
    const operatorPolicy = governing.find(({ isOperator }) => isOperator);
    if (queue.isQuorumByChoice || hasDeadLetters) keepingLimit.get(queue.vhost)?.push(queue);
    else if (operatorPolicy && !('delivery-limit' in operatorPolicy.definition)) {
      if (!underOperatorPolicy.has(operatorPolicy)) underOperatorPolicy.set(operatorPolicy, []);
      underOperatorPolicy.get(operatorPolicy)?.push(queue);
    }
  }

  const forAllOthers = [...keepingLimit].map(([vhost, excepted]): Policy => {
    const names = anyOf(excepted);
    const pattern = excepted.length > 0 && names.length <= LONGEST_NAME_LIST ? `^(?!${names})` : '^';
    return { ...COMMON, vhost, name: NAME, pattern, definition: NO_LIMIT, priority: Math.min(0, ...priorities) - 1 };
  });
  // Only one operator policy applies to a queue, so these outrank the user's own, and repeat it.
  const overUsersOwn = [...underOperatorPolicy].map(([{ vhost, name, definition, pattern }, governed]): Policy => ({
    ...COMMON,
    vhost,
    name: `${NAME}-${name}`.slice(0, 255),
    pattern: anyOf(governed).length <= LONGEST_NAME_LIST ? `^${anyOf(governed)}` : pattern,
    definition: { ...definition, ...NO_LIMIT },
    priority: Math.max(...priorities) + 1,
  }));
  return [...forAllOthers, ...overUsersOwn];
}
