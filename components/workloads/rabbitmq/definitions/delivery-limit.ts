import escapeRegExp from 'lodash.escaperegexp';
import type { Matcher, Policy } from './matching';
import type { Queue } from './queues';
import type { Vhost } from './vhosts';

const NAME = 'proxmox-eksd-keep-messages';
const NO_LIMIT = { 'delivery-limit': -1 };
const COMMON = { 'apply-to': 'quorum_queues', isOperator: true, path: 'definitions' } as const;
// RabbitMQ can't compile a much longer pattern.
const MAX_NAME_LIST_LENGTH = 16_000;

/** An export from these brokers contains the component's own policies, which are dropped and computed again. */
export const isOwnPolicy = ({ name, isOperator }: Policy): boolean => isOperator && name.startsWith(NAME);

export const isOwnParameter = ({ name, component }: { name: string; component?: string }): boolean =>
  component === 'operator_policy' && name.startsWith(NAME);

const anyOf = (queues: readonly Queue[]): string => `(?:${queues.map(({ name }) => escapeRegExp(name)).join('|')})$`;

/**
 * A quorum queue drops a message after 20 deliveries, whereas a classic queue has no limit. These policies lift the
 * limit for every queue, including those that clients declare, unless it is defined as a quorum queue or has a
 * dead-letter exchange. They are operator policies, because a queue argument would make clients' declarations fail, and
 * a plain policy would displace the user's own. A limit that the user sets still wins over "no limit".
 */
export function keepMessagesPolicies(
  vhosts: readonly Vhost[],
  queues: readonly Queue[],
  policies: readonly Policy[],
  policiesOf: Matcher,
): Policy[] {
  const priorities = policies.filter(({ isOperator }) => isOperator).map(({ priority }) => Number(priority));
  const lowest = priorities.reduce((a, b) => Math.min(a, b), 0);
  const highest = priorities.reduce((a, b) => Math.max(a, b), -Infinity);
  const keepingLimit = new Map(vhosts.map(({ name }): [string, Queue[]] => [name, []]));
  const underOperatorPolicy = new Map<Policy, Queue[]>();
  for (const queue of queues.filter(({ type }) => type === 'quorum')) {
    const governing = policiesOf(queue, 'quorum');
    const hasDeadLetters =
      'x-dead-letter-exchange' in queue.arguments ||
      governing.some(({ definition }) => 'dead-letter-exchange' in definition);
    const operatorPolicy = governing.find(({ isOperator }) => isOperator);
    if (queue.isExplicitQuorum || hasDeadLetters) keepingLimit.get(queue.vhost)?.push(queue);
    else if (operatorPolicy && !('delivery-limit' in operatorPolicy.definition)) {
      if (!underOperatorPolicy.has(operatorPolicy)) underOperatorPolicy.set(operatorPolicy, []);
      underOperatorPolicy.get(operatorPolicy)?.push(queue);
    }
  }

  const forAllOthers = [...keepingLimit].map(([vhost, excepted]): Policy => {
    const names = anyOf(excepted);
    const pattern = excepted.length > 0 && names.length <= MAX_NAME_LIST_LENGTH ? `^(?!${names})` : '^';
    return { ...COMMON, vhost, name: NAME, pattern, definition: NO_LIMIT, priority: lowest - 1 };
  });
  // Only one operator policy applies to a queue, so each of these outranks one of the user's and repeats its settings.
  const overrides = [...underOperatorPolicy].map(([{ vhost, name, definition, pattern }, governed]): Policy => ({
    ...COMMON,
    vhost,
    name: `${NAME}-${name}`.slice(0, 255),
    pattern: anyOf(governed).length <= MAX_NAME_LIST_LENGTH ? `^${anyOf(governed)}` : pattern,
    definition: { ...definition, ...NO_LIMIT },
    priority: highest + 1,
  }));
  return [...forAllOthers, ...overrides];
}
