import { gte } from 'semver';
import type { Document, Entry } from './document';
import { isEphemeral } from './queues';
import { identity, label, type Report } from './report';
import type { DefinitionsContext } from './types';
import { isAtLeast43, requirePlugin } from './supported';

const CORE_TYPES = ['direct', 'fanout', 'topic', 'headers', 'x-local-random'];
const PLUGIN_BY_TYPE = new Map([
  ['x-consistent-hash', 'rabbitmq_consistent_hash_exchange'],
  ['x-delayed-message', 'rabbitmq_delayed_message_exchange'],
  ['x-federation-upstream', 'rabbitmq_federation'],
  ['x-jms-topic', 'rabbitmq_jms_topic_exchange'],
  ['x-lvc', 'rabbitmq_lvc_exchange'],
  ['x-message-deduplication', 'rabbitmq_message_deduplication'],
  ['x-modulus-hash', 'rabbitmq_sharding'],
  ['x-random', 'rabbitmq_random_exchange'],
  ['x-recent-history', 'rabbitmq_recent_history_exchange'],
]);
const BUILT_IN_EXCHANGE = /^amq\.(direct|fanout|topic|headers|match|rabbitmq\.trace)$/;

const isReserved = (name: string): boolean => name === '' || name.startsWith('amq.');

export function prepareExchanges(document: Document, context: DefinitionsContext, report: Report): object[] {
  return document.exchanges.flatMap(({ path, ...exchange }) => {
    if (BUILT_IN_EXCHANGE.test(exchange.name) || exchange.name === 'amq.rabbitmq.log') return [];
    if (isReserved(exchange.name)) {
      report.change('dropped an exchange with a name that RabbitMQ reserves', label(exchange));
      return [];
    }
    const type = exchange.type?.toLowerCase() ?? 'direct';
    const plugin = PLUGIN_BY_TYPE.get(type);
    const isCore = CORE_TYPES.includes(type) || (type === 'x-modulus-hash' && isAtLeast43(context));
    if (!isCore && plugin) requirePlugin(plugin, `${path}.type`, context, report);
    else if (!isCore) report.refuse(`${path}.type`, `is not a known exchange type; use ${CORE_TYPES.join(' or ')}`);
    if (type === 'x-delayed-message' && !(exchange.arguments && 'x-delayed-type' in exchange.arguments)) {
      report.refuse(`${path}.arguments.x-delayed-type`, 'is missing; add it, such as "direct"');
    }
    const { vhost, name, durable = true, auto_delete = false, internal = false } = exchange;
    return [{ vhost, name, type, durable, auto_delete, internal, arguments: exchange.arguments ?? {} }];
  });
}

export function prepareBindings(document: Document, context: DefinitionsContext, report: Report): object[] {
  const queues = new Map(document.queues.map((queue) => [identity(queue), queue]));
  const declared = document.exchanges.filter(({ name }) => !isReserved(name));
  const exchanges = new Map(declared.map((exchange) => [identity(exchange), exchange]));

  const requireExchange = ({ vhost, path }: Entry<'bindings'>, end: string, name: string): void => {
    if (BUILT_IN_EXCHANGE.test(name) || exchanges.has(identity({ vhost, name }))) return;
    // Before 4.2.4, RabbitMQ creates this exchange only if it is configured to log to it.
    if (name === 'amq.rabbitmq.log' && vhost === '/' && gte(context.version, '4.2.4')) return;
    if (name === 'amq.rabbitmq.event' && vhost === '/') {
      requirePlugin('rabbitmq_event_exchange', `${path}.${end}`, context, report);
    } else {
      const remedy = `${isReserved(name) ? '' : 'declare it or '}remove the binding`;
      report.refuse(`${path}.${end}`, `exchange ${label({ vhost, name })} does not exist; ${remedy}`);
    }
  };

  return document.bindings.flatMap((binding) => {
    const { vhost, source, destination, destination_type = 'queue', routing_key = '', path } = binding;
    const target = { vhost, name: destination };
    const queue = queues.get(identity(target));
    if (source === '' || (destination_type === 'queue' && isEphemeral(queue ?? target))) {
      report.change('dropped a binding from the default exchange or to an exclusive or amq. queue', path);
      return [];
    }
    requireExchange(binding, 'source', source);
    if (destination_type === 'exchange') requireExchange(binding, 'destination', destination);
    else if (!queue) {
      report.refuse(`${path}.destination`, `queue ${label(target)} does not exist; declare it or remove the binding`);
    }
    const sourceType = exchanges.get(identity({ vhost, name: source }))?.type?.toLowerCase();
    if (sourceType === 'x-consistent-hash' && !/^0*[1-9]\d*$/.test(routing_key)) {
      report.refuse(
        `${path}.routing_key`,
        'is not a weight, which x-consistent-hash needs; use a whole number above 0',
      );
    }
    return [{ vhost, source, destination, destination_type, routing_key, arguments: binding.arguments ?? {} }];
  });
}
