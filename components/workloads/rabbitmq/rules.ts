import { gte, lt } from 'semver';
import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import { certificateRule } from '../../../lib/schema/certificates';
import { collisions, type Problem } from '../../../lib/schema/problems';
import type { Rule } from '../../../lib/schema/read';
import { limitsOf, pluginsOf, portsOf, publishedPorts, RESERVED_KEYS } from './conf';
import { authBackends, rejectedConfig } from './conf-keys';
import { type PreparedDefinitions, prepareDefinitions } from './definitions';
import { FIRST_RELEASE, isOfficialImage, missingPlugins } from './plugins';
import { appsOf, hasInnerManagement, isExposed, isManagementPort, type RabbitMqSettings, tlsOf } from './settings';
import { DEFAULT_VERSION } from './version';

const TLS_REMEDY =
  'outside the cluster, TLS is the default. Set tls to false to continue without it, to { allowPlain: true } while ' +
  'clients move to the port amqps, or to true once they have';

const MIN_VERSION = '4.1.0';
const MIN_MEMORY_MIB = 512;
const MAX_STOP_SECONDS = 240;

/** What the rules need to know beside the settings. */
export interface Given {
  readonly hasPassword: boolean;
  readonly hasTlsKey: boolean;
  /** Whether a program transforms the StatefulSet, and so may add plugins and files to the image. */
  readonly hasOwnPod: boolean;
}

export const runsOfficialImage = ({ image }: RabbitMqSettings, { hasOwnPod }: Given): boolean =>
  isOfficialImage(image) && !hasOwnPod;

export function definitionsOf(settings: RabbitMqSettings, given: Given): PreparedDefinitions {
  const { name, namespace, replicas, version = DEFAULT_VERSION, username, vhosts } = settings;
  const suffixes = ['', `.${namespace}`, `.${namespace}.svc`, `.${namespace}.svc.cluster.local`];
  return prepareDefinitions(settings.definitions, {
    replicas,
    version,
    plugins: pluginsOf(settings),
    username,
    vhosts,
    apps: appsOf(settings),
    brokers: {
      hosts: suffixes.map((suffix) => name + suffix),
      ports: portsOf(settings).map(({ port }) => port),
      hasOtherUsers: authBackends(settings).some(({ backend }) => backend !== 'internal'),
      isPasswordGenerated: !given.hasPassword,
      isOfficial: runsOfficialImage(settings, given),
    },
  });
}

/** The rules that depend on the version, which a running stack may have from its state. */
export function versionRules(given: Given): Rule<RabbitMqSettings>[] {
  const versionOf = ({ version = DEFAULT_VERSION }: RabbitMqSettings): string => version;
  // An older version is refused anyway.
  const isKnown = (settings: RabbitMqSettings): boolean =>
    runsOfficialImage(settings, given) && gte(versionOf(settings), MIN_VERSION);
  return [
    (settings) => (isKnown(settings) ? missingPlugins(settings, versionOf(settings)) : []),
    (settings) => (isKnown(settings) ? rejectedConfig(withoutReservedKeys(settings), versionOf(settings)) : []),
    (settings) => (isKnown(settings) && gte(versionOf(settings), '4.1.4') ? backendProblems(settings) : []),
  ];
}

export const rabbitMqRules = (given: Given): Rule<RabbitMqSettings>[] => [
  ...PLAIN_RULES,
  ...versionRules(given),
  (settings) => definitionsOf(settings, given).problems,
  (settings) => tlsRule(settings, given.hasTlsKey),
];

const PLAIN_RULES: readonly Rule<RabbitMqSettings>[] = [
  function* ({ replicas }) {
    if (replicas % 2 === 1) return;
    yield {
      path: 'replicas',
      message: `is ${replicas}, which tolerates no more broker failures than ${replicas - 1} would; use 1, 3 or 5`,
    };
  },
  function* ({ version }) {
    if (version && lt(version, MIN_VERSION))
      yield { path: 'version', message: `is ${version}; use ${MIN_VERSION} or later` };
  },
  function* ({ memory }) {
    if (memory < MIN_MEMORY_MIB) yield { path: 'memory', message: `is too low; use ${MIN_MEMORY_MIB}MiB or more` };
  },
  function* (settings) {
    const minGiB = Math.ceil((3 * limitsOf(settings).diskFreeMiB) / 1024);
    if (settings.volume >= minGiB) return;
    yield {
      path: 'volume',
      message: `is too small for this much memory, so the disk alarm would soon block publishers; use ${minGiB}GiB or more`,
    };
  },
  function* ({ username }) {
    if (username.toLowerCase() === 'guest')
      yield { path: 'username', message: "is RabbitMQ's well-known default user; use another name" };
  },
  function* ({ stopTimeout }) {
    if (stopTimeout > MAX_STOP_SECONDS)
      yield { path: 'stopTimeout', message: "is longer than a node's drain waits; use 4m or less" };
  },
  configProblems,
  ({ tls }) => certificateRule('tls.certFile', tls?.certFile),
  ({ tls }) => certificateRule('tls.caFile', tls?.caFile),
  serviceProblems,
  appProblems,
];

function* appProblems(settings: RabbitMqSettings): Iterable<Problem> {
  const apps = appsOf(settings);
  for (const { name, vhost } of apps) {
    const path = `apps.${name}`;
    if (name === settings.username) yield { path, message: "has the admin's name; use another name" };
    if (name === 'guest') yield { path, message: "is RabbitMQ's well-known default user; use another name" };
    if (Buffer.byteLength(vhost) > 255) yield { path: `${path}.vhost`, message: 'is too long; use at most 255 bytes' };
  }
  const secrets = apps.map(({ name, namespace, secretName }) => {
    return { holder: name, value: `${namespace}/${secretName}`, path: `apps.${name}.secretName` };
  });
  yield* collisions('the Secret', secrets);
}

const insteadOf = (key: string): string | undefined => RESERVED_KEYS.find(([pattern]) => pattern.test(key))?.[1];

const withoutReservedKeys = ({ config }: RabbitMqSettings): Pick<RabbitMqSettings, 'config'> => ({
  config: Object.fromEntries(Object.entries(config).filter(([key]) => !insteadOf(key))),
});

/** From 4.1.4, a broker doesn't start unless the plugin of each backend is enabled by name. */
function* backendProblems(settings: RabbitMqSettings): Iterable<Problem> {
  for (const { key, backend } of authBackends(settings)) {
    const plugin = `rabbitmq_auth_backend_${backend}`;
    if (FIRST_RELEASE.has(plugin) && !settings.plugins.includes(plugin)) {
      yield { path: `config.${key}`, message: `needs the plugin ${plugin}; add it to plugins` };
    }
  }
}

export function* configProblems({ config }: Pick<RabbitMqSettings, 'config'>): Iterable<Problem> {
  for (const [key, value] of Object.entries(config)) {
    const path = `config.${key}`;
    const instead = insteadOf(key);
    if (instead) yield { path, message: `is set by the component; ${instead}` };
    else if (value === '') yield { path, message: 'is empty; give a value, or remove it' };
    else if (value.includes('#') && value.includes("'")) {
      yield { path, message: "holds both # and ', which rabbitmq.conf can't express; use another value" };
    }
  }
}

function* tlsRule({ tls }: RabbitMqSettings, hasKey: boolean): Iterable<Problem> {
  if (tls?.certFile) {
    if (!hasKey) yield { path: 'tls.certFile', message: 'has no key; set the secret rabbitmqTlsKey (tlsKey in code)' };
    if (tls.hosts.length > 0) yield { path: 'tls.hosts', message: 'is for a generated certificate; remove it' };
  } else if (hasKey || tls?.caFile) {
    yield { path: 'tls.certFile', message: 'is missing, though a key or a CA is given; add it, or remove those' };
  }
}

function* serviceProblems(settings: RabbitMqSettings): Iterable<Problem> {
  const { type, nodePorts, sourceRanges } = settings.service;
  const names = publishedPorts(settings).map(({ name }) => name);
  const allocations = Object.entries(nodePorts).map(([holder, value]) => {
    return { holder, value, path: `service.nodePorts.${holder}` };
  });
  for (const { holder, path } of allocations) {
    if (type === 'ClusterIP') yield { path, message: 'needs service.type NodePort or LoadBalancer; set that' };
    else if (settings.tls === undefined && names.includes(holder === 'amqp' ? 'amqps' : `${holder}-tls`)) {
      yield { path, message: `is a port without TLS, and tls is not set; ${TLS_REMEDY}` };
    } else if (!names.includes(holder)) yield { path, message: `is not an open port; use ${names.join(' or ')}` };
  }
  yield* collisions('port', allocations);
  if (sourceRanges.length > 0 && type !== 'LoadBalancer') {
    yield { path: 'service.sourceRanges', message: 'needs service.type LoadBalancer; set that, or remove it' };
  }
}

interface SavedService {
  readonly spec?: { readonly type?: string; readonly ports?: readonly { readonly name: string }[] };
}

/** Requires an explicit setting wherever a default would close a port that clients may be using. */
export function* exposureProblems(settings: RabbitMqSettings, saved: SavedStack, name: string): Iterable<Problem> {
  const { type = 'ClusterIP', ports = [] } = saved.outputsOf<SavedService>('Service', name)?.spec ?? {};
  const hadPort = (wanted: string): boolean => ports.some((port) => port.name === wanted);
  if (settings.tls === undefined && tlsOf(settings) && hadPort('amqp')) {
    yield { path: 'tls', message: `is not set, and the brokers currently accept clients without TLS; ${TLS_REMEDY}` };
  }
  if (settings.tls === undefined && !isExposed(settings) && type !== 'ClusterIP' && hadPort('amqps')) {
    yield {
      path: 'tls',
      message: 'is not set, and the brokers currently serve their clients with TLS; set it to true, or to false',
    };
  }
  if (
    settings.service.management === undefined &&
    hasInnerManagement(settings) &&
    ports.some((port) => isManagementPort(port.name))
  ) {
    const message =
      `is not set, and the Service currently publishes the management port. Set it to false to move that port to the internal ` +
      `Service ${settings.name}-management, or to true to publish it outside the cluster`;
    yield { path: 'service.management', message };
  }
}
