import type { PatternMatches, QueueName } from './pattern-matches';
import type { Integer } from './scalars';
import type { Table } from './structures';
import type { ApplyTo, QueueType } from './types';
import { MIRRORING_KEYS } from './supported';

export interface Policy {
  readonly vhost: string;
  readonly name: string;
  readonly pattern: string;
  readonly definition: Table;
  readonly priority: Integer;
  readonly 'apply-to': ApplyTo;
  readonly isOperator: boolean;
  readonly path: string;
  /** The policy that this one was copied from. */
  readonly original?: string;
}

const STREAM_ONLY = ['max-age', 'stream-max-segment-size-bytes', 'initial-cluster-size'];
const QUORUM_ONLY = [
  'delivery-limit',
  'dead-letter-strategy',
  'max-in-memory-length',
  'max-in-memory-bytes',
  'target-group-size',
];
const CLASSIC_ONLY = ['queue-mode', 'queue-master-locator', ...MIRRORING_KEYS];
const NOT_FOR_STREAMS = [
  'expires',
  'message-ttl',
  'dead-letter-exchange',
  'dead-letter-routing-key',
  'max-length',
  'overflow',
];

// RabbitMQ ignores a whole policy for a queue if the policy has one key that the queue's type doesn't support.
const UNSUPPORTED: Record<QueueType, readonly string[]> = {
  classic: [...STREAM_ONLY, ...QUORUM_ONLY],
  quorum: [...STREAM_ONLY, ...CLASSIC_ONLY],
  stream: [...QUORUM_ONLY, ...CLASSIC_ONLY, ...NOT_FOR_STREAMS],
};
const APPLY_TO: Record<QueueType, ApplyTo> = { classic: 'classic_queues', quorum: 'quorum_queues', stream: 'streams' };

export const mirrors = (policy: Policy | undefined): boolean => policy?.definition['ha-mode'] !== undefined;

export const unsupportedKeys = (policy: Policy, type: QueueType): string[] =>
  UNSUPPORTED[type].filter((key) => key in policy.definition);

export type Matcher = (queue: QueueName, type: QueueType) => Policy[];

/** Returns a function that finds the policy and the operator policy with the highest priority that apply to a queue. */
export function matcher(policies: readonly Policy[], patternsOf: PatternMatches): Matcher {
  const ranked = policies.toSorted((a, b) => Number(b.priority) - Number(a.priority));
  // Of the policies that share a vhost and a pattern, only the first of each kind can apply to a type of queue.
  const ranks = new Map<string, Map<string, number>>();
  const kindOf = (vhost: string, type: string, isOperator: boolean): string => `${type} ${isOperator} ${vhost}`;
  for (const [rank, policy] of ranked.entries()) {
    for (const type of (['classic', 'quorum', 'stream'] as const).filter((one) => suits(policy, one))) {
      const kind = kindOf(policy.vhost, type, policy.isOperator);
      const byPattern = ranks.get(kind) ?? new Map<string, number>();
      ranks.set(kind, byPattern.set(policy.pattern, byPattern.get(policy.pattern) ?? rank));
    }
  }
  return (queue, type) =>
    [false, true].flatMap((isOperator) => {
      const byPattern = ranks.get(kindOf(queue.vhost, type, isOperator));
      const patterns = byPattern ? patternsOf(queue) : [];
      const best = patterns.reduce((rank, pattern) => Math.min(rank, byPattern?.get(pattern) ?? rank), Infinity);
      return ranked[best] ?? [];
    });
}

const suits = (policy: Policy, type: QueueType): boolean =>
  ['all', 'queues', APPLY_TO[type]].includes(policy['apply-to']) && unsupportedKeys(policy, type).length === 0;
