import type { Document, Entry } from './document';
import type { Parameter } from './links';
import { requirePlugin } from './supported';
import { holdsPolicy } from './policies';
import type { Queue } from './queues';
import { label, quote, type Report } from './report';
import { type Field, flag, normalizeKey, integer, name, oneOf, shortText, verbatim } from './scalars';
import { json, list, record, type Table, unknownKey } from './structures';
import type { DefinitionsContext } from './types';
import { parseAmqpUri } from './uri';

const anyJson = (): Field<unknown> => json({ allowNull: true });
const count = integer(0);

const uris: Field<string | string[]> = (value, path, report) => {
  const all = [value].flat().map((uri) => (typeof uri === 'string' ? uri.trim() : ''));
  if (all.length === 0 || !all.every((uri) => /^amqps?:\/\//i.test(uri))) {
    return report.refuse(path, 'is not an AMQP URI; start it with amqp:// or amqps://');
  }
  if (all.every(parseAmqpUri)) return Array.isArray(value) ? all : all[0];
  const escapes = 'in a user, a password or a vhost, write @ as %40, / as %2F, ? as %3F, # as %23 and % as %25';
  return report.refuse(path, `is not of the form amqp://USER:PASSWORD@HOST:PORT/VHOST; ${escapes}`);
};

const LINK = {
  'ack-mode': oneOf(['on-confirm', 'on-publish', 'no-ack']),
  'prefetch-count': count,
  'reconnect-delay': count,
};
const UPSTREAM = { ...LINK, uri: uris, expires: count, 'message-ttl': count, 'max-hops': count, 'trust-user-id': flag };
const LIMITS = { 'max-connections': integer(), 'max-queues': integer() };
const protocol = oneOf(['amqp091', 'amqp10', 'local']);
const SHOVEL = {
  ...LINK,
  'src-protocol': protocol,
  'src-uri': uris,
  'src-queue': shortText,
  'src-exchange': shortText,
  'src-address': verbatim,
  'src-prefetch-count': count,
  'dest-protocol': protocol,
  'dest-uri': uris,
  'dest-queue': shortText,
  'dest-exchange': shortText,
  'dest-add-forward-headers': flag,
  'dest-add-timestamp-header': flag,
  'add-forward-headers': flag,
};

const shovel: Field<Table> = (value, path, report) => {
  const read = record(SHOVEL, ['src-uri', 'dest-uri'], anyJson)(value, path, report);
  if (read && ['src-queue', 'src-exchange', 'src-address'].filter((key) => key in read).length !== 1) {
    report.refuse(path, 'does not have exactly one source; give src-queue, src-exchange or src-address');
  }
  for (const end of ['src', 'dest']) {
    if (read?.[`${end}-protocol` as keyof typeof SHOVEL] === 'amqp10' && !(`${end}-address` in read)) {
      report.refuse(path, `has ${end}-protocol amqp10 without ${end}-address; add it, such as /queues/orders`);
    }
  }
  if (read && 'dest-queue' in read && 'dest-exchange' in read) {
    report.refuse(path, 'has both dest-queue and dest-exchange; keep one');
  }
  return read;
};

const upstreamSet: Field<object[]> = (value, path, report) =>
  list(record({ upstream: name }, ['upstream'], anyJson))(value, path, report)?.map(({ path, ...member }) => member);

const COMPONENTS: readonly { component: string; read: Field<unknown>; plugin?: string }[] = [
  { component: 'vhost-limits', read: record(LIMITS, [], unknownKey(LIMITS)) },
  { component: 'shovel', read: shovel, plugin: 'rabbitmq_shovel' },
  { component: 'federation-upstream', read: record(UPSTREAM, ['uri'], anyJson), plugin: 'rabbitmq_federation' },
  { component: 'federation-upstream-set', read: upstreamSet, plugin: 'rabbitmq_federation' },
];

/** These parameters describe the exporting cluster itself, and must not be imported into another. */
const CLUSTER_SPECIFIC = /^(cluster_name$|internal|imported_definition_hash|exchange-delete-in-progress$|federation$)/i;
const DROPPED = 'dropped a parameter that belongs to the exporting cluster';

/** Returns the parameters that are not policies. */
export function prepareParameters(
  document: Document,
  queues: readonly Queue[],
  context: DefinitionsContext,
  report: Report,
): Parameter[] {
  const queueCounts = new Map<string, number>();
  for (const { vhost } of queues) queueCounts.set(vhost, (queueCounts.get(vhost) ?? 0) + 1);
  return document.parameters.flatMap((parameter) => {
    const { vhost, path } = parameter;
    if (holdsPolicy(parameter.component)) return [];
    const kind = COMPONENTS.find(({ component }) => normalizeKey(component) === normalizeKey(parameter.component));
    if (!kind) {
      const known = ['operator_policy', ...COMPONENTS.map(({ component }) => component)].join(' or ');
      if (CLUSTER_SPECIFIC.test(parameter.component)) report.change(DROPPED, label(parameter));
      else report.refuse(`${path}.component`, `is not a known component; use ${known}`);
      return [];
    }
    if (kind.plugin) requirePlugin(kind.plugin, `${path}.component`, context, report);
    const value = kind.read(parameter.value, `${path}.value`, report);
    if (kind.component === 'vhost-limits')
      checkQueueLimit(parameter, value as Table | undefined, queueCounts.get(vhost) ?? 0, report);
    return [{ vhost, component: kind.component, name: parameter.name, value, path }];
  });
}

function checkQueueLimit(
  { vhost, path }: Entry<'parameters'>,
  limits: Table | undefined,
  declared: number,
  report: Report,
): void {
  const limit = Number(limits?.['max-queues']);
  if (limit >= 0 && declared > limit) {
    report.refuse(`${path}.value.max-queues`, `is ${limit}, but ${quote(vhost)} has ${declared} queues; raise it`);
  }
}

export function prepareGlobalParameters(document: Document, report: Report): object[] {
  return document.global_parameters.flatMap(({ name, value }) => {
    if (!CLUSTER_SPECIFIC.test(name)) return [{ name, value }];
    report.change(DROPPED, quote(name));
    return [];
  });
}
