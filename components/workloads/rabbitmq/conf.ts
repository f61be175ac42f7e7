import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { hasInnerManagement, isManagementPort, type RabbitMqSettings, tlsOf } from './settings';

export const HOME = '/var/lib/rabbitmq';
export const CONFIG_DIR = '/etc/proxmox-eksd/config';
export const SECRET_DIR = '/etc/proxmox-eksd/secret';
const DEFINITIONS_FILE = `${SECRET_DIR}/definitions.json`;
export const METRICS_PORT = 15692;

const BASE_PLUGINS = ['rabbitmq_management', 'rabbitmq_peer_discovery_k8s', 'rabbitmq_prometheus'];

const PROTOCOLS = [
  { name: 'amqp', prefix: '', plain: 5672, secure: 5671 },
  { name: 'mqtt', prefix: 'mqtt.', plain: 1883, secure: 8883 },
  { name: 'stomp', prefix: 'stomp.', plain: 61613, secure: 61614 },
  { name: 'stream', prefix: 'stream.', plain: 5552, secure: 5551 },
];
const MANAGEMENT = { name: 'management', plain: 15672, secure: 15671 };

/** The keys that `config` may not set, each with the setting to use instead. */
export const RESERVED_KEYS: readonly [RegExp, string][] = [
  [/^cluster_formation\./, 'use replicas'],
  [/^(definitions\.|(management\.)?load_definitions$)/, 'use definitions'],
  [/^default_(user|pass|vhost)$/, 'use username, vhosts and the password secret'],
  [/^((mqtt|stomp|stream)\.)?listeners\.|^(management\.(tcp|ssl)|prometheus\.tcp)\.port$/, 'use tls and service'],
  [/^(ssl_options|management\.ssl)\.(cert|key|cacert)file$/, 'use tls'],
  [/^vm_memory_high_watermark\.relative$/, 'use memory, or vm_memory_high_watermark.absolute'],
];

export const scriptText = (file: string): string => readFileSync(join(__dirname, 'scripts', file), 'utf8');

export interface Port {
  readonly name: string;
  readonly port: number;
}

export const pluginsOf = ({ plugins }: RabbitMqSettings): string[] =>
  [...new Set([...BASE_PLUGINS, ...plugins])].sort();

const protocolsOf = ({ plugins }: RabbitMqSettings): typeof PROTOCOLS =>
  PROTOCOLS.filter(({ name, prefix }) => !prefix || plugins.includes(`rabbitmq_${name}`));

/** Returns the ports for clients. The first is the AMQP port, with TLS if that is enabled. */
export function portsOf(settings: RabbitMqSettings): [Port, ...Port[]] {
  const tls = tlsOf(settings);
  return [...protocolsOf(settings), MANAGEMENT].flatMap(({ name, plain, secure }) => [
    ...(tls ? [{ name: name === 'amqp' ? 'amqps' : `${name}-tls`, port: secure }] : []),
    ...(!tls || tls.allowPlain ? [{ name, port: plain }] : []),
  ]) as [Port, ...Port[]];
}

/** The name of the clients' Service inside the cluster. */
export const hostOf = ({ name, namespace }: RabbitMqSettings): string => `${name}.${namespace}.svc`;

export function amqpUrlOf(
  settings: RabbitMqSettings,
  login: Record<'username' | 'password' | 'vhost', string>,
): string {
  const [{ name: scheme, port }] = portsOf(settings);
  const [username, password, vhost] = [login.username, login.password, login.vhost].map(encodeURIComponent);
  return `${scheme}://${username}:${password}@${hostOf(settings)}:${port}/${vhost}`;
}

/** Returns the ports of the Service that clients use. */
export const publishedPorts = (settings: RabbitMqSettings): Port[] =>
  portsOf(settings).filter(({ name }) => !isManagementPort(name) || !hasInnerManagement(settings));

export function limitsOf({ memory }: RabbitMqSettings): { watermarkMiB: number; diskFreeMiB: number; walMiB: number } {
  // The remaining memory is for garbage collection, the page cache and the command line tools.
  const watermarkMiB = Math.floor(memory * 0.6);
  return { watermarkMiB, diskFreeMiB: watermarkMiB, walMiB: Math.min(512, Math.floor(watermarkMiB / 4)) };
}

type Lines = Record<string, string | number | boolean>;

function tlsLines(settings: RabbitMqSettings): Lines {
  const tls = tlsOf(settings);
  if (!tls) return {};
  const lines: Lines = { 'management.ssl.port': MANAGEMENT.secure };
  if (tls.allowPlain) lines['management.tcp.port'] = MANAGEMENT.plain;
  for (const { prefix, secure } of protocolsOf(settings)) {
    lines[`${prefix}listeners.ssl.default`] = secure;
    if (!tls.allowPlain) lines[`${prefix}listeners.tcp`] = 'none';
  }
  for (const section of ['ssl_options', 'management.ssl']) {
    lines[`${section}.certfile`] = `${SECRET_DIR}/tls.crt`;
    lines[`${section}.keyfile`] = `${SECRET_DIR}/tls.key`;
    if (!tls.certFile || tls.caFile) lines[`${section}.cacertfile`] = `${SECRET_DIR}/ca.crt`;
  }
  return lines;
}

export function rabbitMqConf(settings: RabbitMqSettings): string {
  const { name, replicas, config } = settings;
  const { watermarkMiB, diskFreeMiB, walMiB } = limitsOf(settings);
  const bytes = (mebibytes: number): number => mebibytes * 2 ** 20;
  const reconciliation = 'quorum_queue.continuous_membership_reconciliation';
  const lines: Lines = {
    cluster_name: name,
    'log.console': true,
    'log.console.use_colors': 'off',
    'log.file': false,
    'cluster_formation.peer_discovery_backend': 'k8s',
    // Without this hint, the first broker would declare the queues alone, and each would keep a single member.
    'cluster_formation.target_cluster_size_hint': replicas,
    'definitions.import_backend': 'local_filesystem',
    'definitions.local.path': DEFINITIONS_FILE,
    default_queue_type: 'quorum',
    queue_leader_locator: 'balanced',
    'quorum_queue.initial_cluster_size': replicas,
    [`${reconciliation}.enabled`]: true,
    [`${reconciliation}.target_group_size`]: replicas,
    'vm_memory_high_watermark.absolute': bytes(watermarkMiB),
    'disk_free_limit.absolute': bytes(diskFreeMiB),
    'raft.wal_max_size_bytes': bytes(walMiB),
    // RabbitMQ's default list also allows ANONYMOUS.
    'auth_mechanisms.1': 'PLAIN',
    'auth_mechanisms.2': 'AMQPLAIN',
    ...tlsLines(settings),
    ...config,
  };
  return confText(lines);
}

export function confText(lines: Lines): string {
  const quoted = (text: string): string => (text.includes('#') ? `'${text}'` : text);
  return Object.entries(lines)
    .map(([key, value]) => `${key} = ${quoted(`${value}`)}\n`)
    .join('');
}
