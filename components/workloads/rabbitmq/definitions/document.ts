import { isDeepStrictEqual } from 'node:util';
import { quote, type Report } from './report';
import { type Field, flag, ignored, integer, name, oneOf, pattern, shortText, tags, text, verbatim } from './scalars';
import { isPlainObject, json, list, type Located, record, unknownKey } from './structures';
import { bindingArguments, exchangeArguments, POLICY, queueArguments, queueType } from './supported';

const ALGORITHMS = ['sha256', 'sha512', 'md5'] as const;
const LIMITS = { 'max-connections': integer(), 'max-channels': integer() };
const METADATA = { description: text, tags, default_queue_type: queueType, protected_from_deletion: flag };
const DECLARED = { vhost: name, name, durable: flag, auto_delete: flag };
const GRANT = { vhost: name, user: name, write: pattern, read: pattern };
const value = json({ allowNull: true });

const USER = {
  name,
  password: verbatim,
  password_hash: verbatim,
  hashing_algorithm: oneOf(ALGORITHMS, Object.fromEntries(ALGORITHMS.map((a) => [`rabbit_password_hashing_${a}`, a]))),
  tags,
  limits: record(LIMITS, [], unknownKey(LIMITS)),
};

const BINDING = {
  vhost: name,
  source: shortText,
  destination: name,
  destination_type: oneOf(['queue', 'exchange']),
  routing_key: shortText,
  arguments: bindingArguments,
  properties_key: ignored,
};

// A vhost's limits are read from its vhost-limits parameter, which exports hold too.
const VHOST = { ...METADATA, metadata: record(METADATA), limits: ignored };

const SECTIONS = {
  users: list(record(USER, ['name'])),
  vhosts: list(record({ ...VHOST, name, tracing: flag }, ['name'])),
  permissions: list(record({ ...GRANT, configure: pattern }, ['user', 'configure', 'write', 'read'])),
  topic_permissions: list(record({ ...GRANT, exchange: shortText }, ['user', 'exchange', 'write', 'read'])),
  policies: list(record({ ...POLICY, vhost: name, name }, ['name', 'pattern', 'definition'])),
  parameters: list(record({ vhost: name, component: text, name, value }, ['component', 'name', 'value'])),
  global_parameters: list(record({ name, value }, ['name', 'value'])),
  queues: list(record({ ...DECLARED, type: queueType, exclusive: flag, arguments: queueArguments }, ['name'])),
  exchanges: list(
    record({ ...DECLARED, name: shortText, type: text, internal: flag, arguments: exchangeArguments }, ['name']),
  ),
  bindings: list(record(BINDING, ['source', 'destination'])),
};

const readTop = record({
  ...SECTIONS,
  rabbit_version: verbatim,
  rabbitmq_version: verbatim,
  product_name: ignored,
  product_version: ignored,
  rabbitmq_definition_format: ignored,
  original_cluster_name: ignored,
  explanation: ignored,
  // The export of a single vhost has that vhost's fields at the top level.
  original_vhost_name: name,
  metadata: VHOST.metadata,
  description: ignored,
  limits: ignored,
});

type Item<K extends keyof typeof SECTIONS> = (typeof SECTIONS)[K] extends Field<(infer T)[]> ? T : never;
export type Entry<K extends keyof typeof SECTIONS> = Item<K> &
  ('vhost' extends keyof Item<K> ? { vhost: string } : unknown);
export type Document = { readonly [K in keyof typeof SECTIONS]: Entry<K>[] } & { readonly isExport: boolean };

/** Returns the well-formed entries of `input`, each with its vhost set, and without duplicates. */
export function readDocument(input: unknown, report: Report): Document {
  const top = readTop(input, 'definitions', report) ?? {};
  if (
    isPlainObject(input) &&
    Object.values(input).some((section) => section !== null) &&
    Object.keys(top).length === 0 &&
    report.changes.length > 0
  ) {
    report.refuse(
      'definitions',
      'has no section such as "queues" or "users"; give definitions as RabbitMQ exports them',
    );
  }
  const isExport = (top.rabbit_version ?? top.rabbitmq_version) !== undefined;
  const defaultVhost = top.original_vhost_name ?? '/';
  const vhosts =
    top.vhosts ??
    (top.original_vhost_name ? [{ name: defaultVhost, metadata: top.metadata, path: 'definitions' }] : []);
  const isVhostGuessed = !top.original_vhost_name && (isExport || vhosts.some((vhost) => vhost.name !== defaultVhost));

  const withVhost = <T extends Located<{ vhost?: string }>>(entries: T[] = []): (T & { vhost: string })[] =>
    entries.map((entry) => {
      if (!entry.vhost && isVhostGuessed)
        report.change(`put in vhost ${quote(defaultVhost)}, as none is named`, entry.path);
      return { ...entry, vhost: entry.vhost ?? defaultVhost };
    });

  return {
    isExport,
    users: distinct(top.users ?? [], ['name'], report),
    vhosts: distinct(vhosts, ['name'], report),
    permissions: distinct(withVhost(top.permissions), ['vhost', 'user'], report),
    topic_permissions: distinct(withVhost(top.topic_permissions), ['vhost', 'user', 'exchange'], report),
    policies: distinct(withVhost(top.policies), ['vhost', 'name'], report),
    parameters: distinct(withVhost(top.parameters), ['vhost', 'component', 'name'], report),
    global_parameters: distinct(top.global_parameters ?? [], ['name'], report),
    queues: distinct(withVhost(top.queues), ['vhost', 'name'], report),
    exchanges: distinct(withVhost(top.exchanges), ['vhost', 'name'], report),
    bindings: withVhost(top.bindings),
  };
}

/** RabbitMQ imports concurrently, so of two entries that differ, either could win. */
function distinct<T extends Located<object>>(entries: readonly T[], keys: readonly (keyof T)[], report: Report): T[] {
  const firsts = new Map<string, T>();
  for (const entry of entries) {
    const id = JSON.stringify(keys.map((key) => entry[key]));
    const first = firsts.get(id);
    if (!first) firsts.set(id, entry);
    else if (!isDeepStrictEqual({ ...entry, path: first.path }, first)) {
      report.refuse(entry.path, `repeats ${first.path} with other settings; keep one`);
    }
  }
  return [...firsts.values()];
}
