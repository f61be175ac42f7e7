import type * as k8s from '@pulumi/kubernetes';
import type * as pulumi from '@pulumi/pulumi';
import { BROKER_VOLUME } from '../../../lib/contracts/names';
import { taintsOf, ZONE_LABEL } from '../../../lib/schema/kubernetes';
import { CONTAINER, selectorOf, VERSION_LABEL } from './brokers';
import { CONFIG_DIR, HOME, METRICS_PORT, portsOf, SECRET_DIR } from './conf';
import { type RabbitMqSettings, zonesNeeded } from './settings';

type Container = k8s.types.input.core.v1.Container;

const USER = 999;
// The time that the preStop hook's drain and the broker's own shutdown need.
const SHUTDOWN_SECONDS = 55;

export const peerService = ({ name }: RabbitMqSettings): string => `${name}-nodes`;

function environment(settings: RabbitMqSettings): Container['env'] {
  const values = {
    HOME,
    PEER_DOMAIN: `${peerService(settings)}.${settings.namespace}`,
    REPLICAS: `${settings.replicas}`,
    AMQP_PORT: `${portsOf(settings)[0].port}`,
    STOP_SECONDS: `${settings.stopTimeout}`,
    // RabbitMQ stores its data under the node name, so the name must never change.
    RABBITMQ_NODENAME: 'rabbit@$(POD).$(PEER_DOMAIN)',
    RABBITMQ_USE_LONGNAME: 'true',
    RABBITMQ_CONFIG_FILE: `${CONFIG_DIR}/rabbitmq.conf`,
    // This replaces the image's folder, whose defaults let guest log in from anywhere.
    RABBITMQ_CONFIG_FILES: `${HOME}/conf.d`,
    RABBITMQ_ENABLED_PLUGINS_FILE: `${CONFIG_DIR}/enabled_plugins`,
    RABBITMQ_LOG_BASE: '/tmp',
  };
  return [
    { name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
    ...Object.entries(values).map(([name, value]) => ({ name, value })),
  ];
}

export const imageOf = ({ image }: RabbitMqSettings, version: string): string => `${image}:${version}-management`;

function container(settings: RabbitMqSettings, version: Promise<string>): Container {
  const ports = portsOf(settings);
  const memory = `${settings.memory}Mi`;
  const command = (verb: string): string[] => ['bash', `${CONFIG_DIR}/broker.sh`, verb];
  return {
    name: CONTAINER,
    image: version.then((known) => imageOf(settings, known)),
    command: command('start'),
    env: environment(settings),
    ports: [...ports, { name: 'prometheus', port: METRICS_PORT }].map(({ name, port }) => ({
      name,
      containerPort: port,
    })),
    resources: { requests: { cpu: settings.cpu, memory }, limits: { memory } },
    // There is no liveness probe: a restart only harms a broker that is busy or waits for its peers.
    startupProbe: {
      exec: { command: command('started') },
      periodSeconds: 2,
      timeoutSeconds: 600,
      failureThreshold: 3600,
    },
    readinessProbe: { tcpSocket: { port: ports[0].port }, periodSeconds: 5, timeoutSeconds: 3 },
    lifecycle: { preStop: { exec: { command: command('stop') } } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    volumeMounts: [
      { name: 'home', mountPath: HOME },
      { name: BROKER_VOLUME, mountPath: `${HOME}/mnesia` },
      { name: 'tmp', mountPath: '/tmp' },
      { name: 'config', mountPath: CONFIG_DIR },
      { name: 'secret', mountPath: SECRET_DIR },
    ],
  };
}

function spread({ name, replicas }: RabbitMqSettings): k8s.types.input.core.v1.TopologySpreadConstraint[] | undefined {
  if (replicas === 1) return undefined;
  const common = { maxSkew: 1, labelSelector: { matchLabels: selectorOf(name) }, nodeTaintsPolicy: 'Honor' };
  return [
    { ...common, topologyKey: ZONE_LABEL, whenUnsatisfiable: 'DoNotSchedule', minDomains: zonesNeeded(replicas) },
    { ...common, topologyKey: 'kubernetes.io/hostname', whenUnsatisfiable: 'ScheduleAnyway' },
  ];
}

/** The ConfigMap and the Secret get new names when their content needs a restart of the brokers. */
export function podTemplate(
  settings: RabbitMqSettings,
  version: Promise<string>,
  configMap: pulumi.Input<string>,
  secret: pulumi.Input<string>,
): k8s.types.input.core.v1.PodTemplateSpec {
  return {
    metadata: {
      labels: { ...selectorOf(settings.name), [VERSION_LABEL]: version },
      annotations: { 'prometheus.io/scrape': 'true', 'prometheus.io/port': `${METRICS_PORT}` },
    },
    spec: {
      containers: [container(settings, version)],
      automountServiceAccountToken: false,
      // A Service called rabbitmq-node would otherwise set RABBITMQ_NODE_PORT.
      enableServiceLinks: false,
      terminationGracePeriodSeconds: settings.stopTimeout + SHUTDOWN_SECONDS,
      securityContext: {
        runAsNonRoot: true,
        runAsUser: USER,
        runAsGroup: USER,
        fsGroup: USER,
        fsGroupChangePolicy: 'OnRootMismatch',
        seccompProfile: { type: 'RuntimeDefault' },
      },
      nodeSelector: settings.nodeSelector,
      tolerations: taintsOf(settings.tolerations),
      topologySpreadConstraints: spread(settings),
      volumes: [
        { name: 'home', emptyDir: {} },
        { name: 'tmp', emptyDir: {} },
        { name: 'config', configMap: { name: configMap } },
        { name: 'secret', secret: { secretName: secret, defaultMode: 0o440 } },
      ],
    },
  };
}
