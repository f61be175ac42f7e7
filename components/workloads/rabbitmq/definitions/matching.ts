import { type Context, createContext, runInContext } from 'node:vm';
import { compilePattern } from './pattern';
import type { Report } from './report';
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

export type Matcher = (queue: { vhost: string; name: string }, type: QueueType) => Policy[];

/** Returns a function that finds the policy and the operator policy with the highest priority that apply to a queue. */
export function matcher(policies: readonly Policy[]): Matcher {
  const rankedByVhost = new Map<string, { policy: Policy; pattern?: RegExp }[]>();
  for (const policy of policies.toSorted((a, b) => Number(b.priority) - Number(a.priority))) {
    const ranked = rankedByVhost.get(policy.vhost) ?? [];
    ranked.push({ policy, pattern: compilePattern(policy.pattern) });
    rankedByVhost.set(policy.vhost, ranked);
  }
  return ({ vhost, name }, type) => {
    const fitting = (rankedByVhost.get(vhost) ?? [])
      .filter(({ pattern }) => pattern?.test(name))
      .map(({ policy }) => policy)
      .filter((policy) => ['all', 'queues', APPLY_TO[type]].includes(policy['apply-to']))
      .filter((policy) => unsupportedKeys(policy, type).length === 0);
    return [false, true].flatMap((operator) => fitting.find(({ isOperator }) => isOperator === operator) ?? []);
  };
}

const PATTERN_SECONDS = 2;
let sharedContext: Context | undefined;

/**
 * Rejects patterns such as `^(a+)+$`, whose matching time doubles with each letter of a name. Matching runs in a `vm`
 * context, because only that can be given a timeout.
 */
export function withoutSlowPatterns(
  policies: readonly Policy[],
  queues: readonly { name: string }[],
  report: Report,
): Policy[] {
  if (queues.length === 0) return [...policies];
  const context = (sharedContext ??= createContext({ work: () => undefined }));
  return policies.filter((policy) => {
    const pattern = compilePattern(policy.pattern);
    context.work = (): void => queues.forEach(({ name }) => pattern?.test(name));
    try {
      runInContext('work()', context, { timeout: PATTERN_SECONDS * 1000 });
      return true;
    } catch {
      return report.refuse(
        `${policy.path}.pattern`,
        "takes too long to match the queues' names; remove its nested repeats",
      );
    }
  });
}
