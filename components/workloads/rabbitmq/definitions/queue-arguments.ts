import { convertClassicSettings } from './classic';
import type { Entry } from './document';
import { child, label, type Report } from './report';
import type { Table } from './structures';
import type { DefinitionsContext, QueueType } from './types';
import { isAtLeast43, SETTINGS_SINCE_43 } from './supported';

const NOT_FOR_STREAMS = [
  'x-dead-letter-exchange',
  'x-dead-letter-routing-key',
  'x-expires',
  'x-max-length',
  'x-message-ttl',
  'x-overflow',
  'x-single-active-consumer',
];
const QUORUM_ONLY = [
  'x-dead-letter-strategy',
  'x-delivery-limit',
  'x-max-in-memory-bytes',
  'x-max-in-memory-length',
  'x-quorum-initial-group-size',
];
const STREAM_ONLY = [
  'x-initial-cluster-size',
  'x-max-age',
  'x-stream-filter-size-bytes',
  'x-stream-max-segment-size-bytes',
];
const QUORUM_ONLY_SINCE_43 = ['consumer-timeout', ...Object.keys(SETTINGS_SINCE_43)].map((key) => `x-${key}`);

const INVALID: Record<QueueType, readonly string[]> = {
  classic: [...QUORUM_ONLY, ...STREAM_ONLY],
  quorum: STREAM_ONLY,
  stream: [...QUORUM_ONLY, ...NOT_FOR_STREAMS, 'x-max-priority'],
};

/** Returns the arguments that declare a queue of this type with a member on every broker. */
export function convertArguments(
  queue: Entry<'queues'>,
  type: QueueType,
  context: DefinitionsContext,
  report: Report,
): Table {
  const given: Table = queue.arguments ?? {};
  const refuse = (key: string, message: string): undefined =>
    report.refuse(child(`${queue.path}.arguments`, key), message);
  for (const key of INVALID[type].filter((invalid) => invalid in given)) {
    refuse(key, `is not valid for a ${type} queue; remove it or set x-queue-type to a type that has it`);
  }
  if ('x-dead-letter-routing-key' in given && !('x-dead-letter-exchange' in given)) {
    refuse('x-dead-letter-routing-key', 'needs x-dead-letter-exchange; add that, or remove this');
  }

  const noteChange = (what: string): void => report.change(what, `queue ${label(queue)}`);
  const result = convertClassicSettings(given, 'x-', type === 'classic', noteChange);
  // The size is removed instead of raised, because a client that redeclares the queue must repeat all its arguments.
  for (const key of ['x-quorum-initial-group-size', 'x-initial-cluster-size']) {
    if (!(Number(result[key]) < context.replicas)) continue;
    noteChange(`removed ${key}, so that every broker holds a member`);
    delete result[key];
  }
  for (const key of type !== 'quorum' && isAtLeast43(context) ? QUORUM_ONLY_SINCE_43 : []) {
    if (key in result) noteChange(`removed ${key}, which only quorum queues take from RabbitMQ 4.3`);
    delete result[key];
  }
  return { ...result, 'x-queue-type': type };
}
