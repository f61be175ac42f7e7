import { gte } from 'semver';
import { FIRST_RELEASE, OWN_IMAGE_REMEDY } from '../plugins';
import type { Report } from './report';
import { type Field, flag, integer, oneOf, pattern, shortText, text, verbatim } from './scalars';
import { json, record, type Shape, table, unknownKey } from './structures';
import type { DefinitionsContext, QueueType } from './types';

const TEN_YEARS_MS = 315_360_000_000;
const QUEUE_TYPES = ['quorum', 'stream', 'classic'] as const;

export const isAtLeast43 = ({ version }: DefinitionsContext): boolean => gte(version, '4.3.0');

const amqpValue = json({ allowNull: false });
const count = integer(0);
const knownType = oneOf(QUEUE_TYPES, Object.fromEntries(QUEUE_TYPES.map((type) => [`rabbit_${type}_queue`, type])));

/** Some releases export a type that was never set as "undefined". */
export const queueType: Field<QueueType> = (value, path, report) =>
  value === 'undefined' || value === '' ? undefined : knownType(value, path, report);

const maxAge: Field<string> = (value, path, report) => {
  const typed = verbatim(value, path, report)?.trim();
  if (typed === undefined) return undefined;
  const [, amount, unit = ''] = /^(0*[1-9]\d*) ?([ymdhs])$/i.exec(typed) ?? [];
  if (!amount) return report.refuse(path, 'is not an age; use a number and Y, M (months), D, h, m (minutes) or s');
  // Case matters only for M (months) and m (minutes).
  return amount + (/m/i.test(unit) ? unit : /[yd]/i.test(unit) ? unit.toUpperCase() : unit.toLowerCase());
};

/** Policy keys that are also queue arguments, with `x-` in front. */
const SETTINGS = {
  'consumer-timeout': count,
  'dead-letter-exchange': shortText,
  'dead-letter-routing-key': shortText,
  'dead-letter-strategy': oneOf(['at-most-once', 'at-least-once']),
  'delivery-limit': integer(),
  expires: integer(1),
  'initial-cluster-size': count,
  'max-age': maxAge,
  'max-in-memory-bytes': count,
  'max-in-memory-length': count,
  'max-length': count,
  'max-length-bytes': count,
  'message-ttl': count,
  overflow: oneOf(['drop-head', 'reject-publish', 'reject-publish-dlx']),
  'queue-leader-locator': oneOf(['balanced', 'client-local', 'random', 'least-leaders']),
  'queue-master-locator': oneOf(['min-masters', 'client-local', 'random', 'balanced']),
  'queue-mode': amqpValue,
  'queue-version': amqpValue,
  'stream-filter-size-bytes': integer(16, 255),
  'stream-max-segment-size-bytes': integer(0, 3_000_000_000),
};

export const SETTINGS_SINCE_43 = {
  'consumer-disconnected-timeout': count,
  'delayed-retry-type': oneOf(['all', 'failed', 'returned', 'disabled']),
  'delayed-retry-min': integer(1),
  'delayed-retry-max': integer(1),
};

export const MIRRORING_KEYS = [
  'ha-mode',
  'ha-params',
  'ha-sync-mode',
  'ha-sync-batch-size',
  'ha-promote-on-shutdown',
  'ha-promote-on-failure',
];

const POLICY_KEYS: Shape = {
  ...SETTINGS,
  ...SETTINGS_SINCE_43,
  ...Object.fromEntries(MIRRORING_KEYS.map((key) => [key, amqpValue])),
  'alternate-exchange': shortText,
  'target-group-size': count,
  'federation-upstream': text,
  'federation-upstream-pattern': text,
  'federation-upstream-set': text,
  'shards-per-node': count,
  'routing-key': shortText,
};

const policyDefinition = table(POLICY_KEYS, unknownKey(POLICY_KEYS));

export const POLICY = {
  pattern,
  definition: policyDefinition,
  priority: integer(),
  'apply-to': oneOf(['all', 'queues', 'quorum_queues', 'classic_queues', 'streams', 'exchanges']),
};

export const policyValue = record(POLICY, ['pattern', 'definition']);

const asArguments = (shape: Shape): Shape =>
  Object.fromEntries(Object.entries(shape).map(([key, field]) => [`x-${key}`, field]));

export const queueArguments = table(
  {
    ...asArguments({ ...SETTINGS, ...SETTINGS_SINCE_43 }),
    'x-queue-type': queueType,
    'x-expires': integer(1, TEN_YEARS_MS),
    'x-message-ttl': integer(0, TEN_YEARS_MS),
    'x-ha-policy': amqpValue,
    'x-ha-policy-params': amqpValue,
    'x-max-priority': integer(0, 255),
    'x-quorum-initial-group-size': count,
    'x-single-active-consumer': flag,
  },
  () => amqpValue,
);

export const exchangeArguments = table({ 'alternate-exchange': shortText }, () => amqpValue);
export const bindingArguments = table(
  { 'x-match': oneOf(['all', 'any', 'all-with-x', 'any-with-x']) },
  () => amqpValue,
);

/** Each of these plugins is enabled automatically with any plugin that matches its pattern. */
const ENABLED_WITH = new Map([
  ['rabbitmq_shovel', /^rabbitmq_shovel_/],
  ['rabbitmq_federation', /^rabbitmq_(federation_|(exchange|queue)_federation$)/],
]);

export function requirePlugin(
  plugin: string,
  path: string,
  { plugins, brokers }: DefinitionsContext,
  report: Report,
): void {
  if (plugins.some((enabled) => enabled === plugin || ENABLED_WITH.get(plugin)?.test(enabled))) return;
  const remedy =
    brokers?.isOfficial && !FIRST_RELEASE.has(plugin)
      ? `, which the official image lacks; remove this, or add the plugin to plugins, ${OWN_IMAGE_REMEDY}`
      : '; add it to plugins, or remove this';
  report.refuse(path, `needs the plugin ${plugin}${remedy}`);
}
