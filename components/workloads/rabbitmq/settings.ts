import { z } from 'zod';
import { edit } from '../../../lib/schema/edit-cost';
import {
  counter,
  dnsLabel,
  durationSeconds,
  existingFile,
  integer,
  lowerCase,
  matching,
  oneLine,
  parsed,
  sizeGiB,
  sizeMiB,
  subjectAltName,
  subnet,
  version,
} from '../../../lib/schema/fields';
import { annotations, labels, taints } from '../../../lib/schema/kubernetes';

// A pod's name and its revision's hash must fit in a label together.
const objectName = lowerCase(/^[a-z](?:[a-z0-9-]{0,38}[a-z0-9])?$/, 'at most 40 letters, digits and inner hyphens');

const plugin = parsed(
  (text) => /^(?:rabbitmq_)?([a-z0-9_]+)$/.exec(text.toLowerCase())?.[1]?.replace(/^/, 'rabbitmq_'),
  "a plugin's name, such as rabbitmq_shovel",
);

const cpu = parsed((text) => {
  const [, amount, milli] = /^(\d{1,6}(?:\.\d{1,3})?)\s*(m?)$/.exec(text) ?? [];
  const millicores = Math.round(Number(amount) * (milli ? 1 : 1000));
  return millicores > 0 ? `${millicores}m` : undefined;
}, 'a number of cores, such as 2, 0.5 or 500m');

const tls = z.object({
  /** Keeps the unencrypted ports open beside the TLS ports. */
  allowPlain: z.boolean().default(false),
  /** Extra host names and addresses for the generated certificate. */
  hosts: z.array(subjectAltName).default([]),
  /**
   * A PEM file with your own certificate and its chain. Put its private key in the secret `rabbitmqTlsKey`.
   * @default a generated certificate
   */
  certFile: existingFile.optional(),
  /** A PEM file with the CA that signed `certFile`. */
  caFile: existingFile.optional(),
});

const tlsSwitch = z.boolean().transform((on) => (on ? tls.parse({}) : null));

const vhost = matching(/^\P{Cc}{1,255}$/u, "a virtual host's name");

const app = z.object({
  /** The namespace that gets the app's Secret. The stack creates it if it is missing. */
  namespace: dnsLabel,
  /**
   * The only virtual host that the app may use. It is created if it is missing, and stays when the app is removed.
   * Several apps can share one.
   * @default the app's name
   */
  vhost: vhost.optional(),
  /**
   * The name of the app's Secret.
   * @default `rabbitmq-` and the app's name, or the same with your `rabbitmq.name`
   */
  secretName: dnsLabel.optional(),
  /** Raise this number to give the app a new password. The old one stops working, but open connections stay. */
  rotate: counter,
});

export const rabbitMqSchema = z.object({
  /** The name of the StatefulSet and of the Service. */
  name: edit('never', objectName.default('rabbitmq')),
  /**
   * The namespace that RabbitMQ runs in. The stack creates it if it is missing, and deletes it only if the stack
   * created it.
   */
  namespace: edit('never', dnsLabel.default('rabbitmq')),
  /**
   * The number of brokers: 1, 3 or 5. You can raise it but not lower it. More than one broker needs nodes in three
   * zones.
   */
  replicas: edit('brokers', integer(1, 5).default(3)),
  /**
   * The version of RabbitMQ, which must be 4.1 or later. Raise it one minor version at a time.
   * @default the version first installed; a new stack gets `4.4.0`
   */
  version: edit('brokers', version.optional()),
  /**
   * The repository of the official RabbitMQ image, or of your copy of it. The brokers run its tag `VERSION-management`.
   */
  image: edit(
    'brokers',
    lowerCase(/^(?:[a-z0-9.-]+(?::\d+)?\/)?[a-z0-9._/-]+$/, 'a repository with no tag').default('rabbitmq'),
  ),
  /** The CPU request of each broker. */
  cpu: edit('brokers', cpu.prefault('500m')),
  /**
   * The memory request and limit of each broker, at least 512MiB. A broker blocks publishers when it uses 60% of this,
   * and [when its disk runs short](rabbitmq.md#a-backlog).
   */
  memory: edit('brokers', sizeMiB.prefault('2GiB')),
  /** The size of each broker's volume, at least 1.8 times `memory`. You can raise it but not lower it. */
  volume: edit('live', sizeGiB.prefault('10GiB')),
  /** Whether `pulumi destroy` keeps the PersistentVolumeClaims, and with them the messages. */
  keepData: edit('live', z.boolean().default(false)),
  /**
   * The name of the admin user, who has all permissions in every virtual host. It can't be `guest`. If you change it,
   * the previous admin user is deleted.
   */
  username: edit('live', matching(/^[\w@][\w.@+-]{0,99}$/, 'letters, digits and _ . @ + -').default('admin')),
  /** Virtual hosts beside `/` and those in `definitions` and `apps`. One that you remove here is deleted. */
  vhosts: edit('live', z.array(vhost).default([])),
  /**
   * The [definitions](rabbitmq-definitions.md) that the brokers have, such as queues, exchanges and users. Give the
   * path of an exported file, or write the same content as a mapping. What you remove here is deleted.
   */
  definitions: edit('live', z.union([z.string(), z.record(z.string(), z.unknown())]).optional()),
  /**
   * The [apps](rabbitmq.md#give-an-app-its-own-login) that use RabbitMQ, by name. Each gets a user of that name, and a
   * Secret with its login. Removing an entry deletes the user and closes its connections.
   */
  apps: edit('live', z.record(dnsLabel, app).default({})),
  /**
   * Extra RabbitMQ plugins to enable. The management and Prometheus plugins are always on. For `mqtt`, `stomp` and
   * `stream`, the Service also gets their ports. A plugin that the official image lacks needs your own `image`.
   */
  plugins: edit('brokers', z.array(plugin).default([])),
  /**
   * Extra keys and values for `rabbitmq.conf`, which are [checked](rabbitmq.md#plugins-and-rabbitmqconf). A `secure:`
   * value is stored in the brokers' Secret.
   */
  config: edit('brokers', z.record(matching(/^[\w.-]+$/, 'a key of rabbitmq.conf'), oneLine).default({})),
  /**
   * Turns TLS on or off for clients. Give `true`, `false` or a mapping of options.
   * @default `false` with a `ClusterIP` Service, and `true` with any other
   */
  tls: edit('brokers', z.union([tlsSwitch, tls]).optional()),
  /** Settings for the Service that clients connect to. */
  service: edit(
    'live',
    z
      .object({
        /** The type of the Service, which decides where clients can connect from. */
        type: z.enum(['ClusterIP', 'NodePort', 'LoadBalancer']).default('ClusterIP'),
        /**
         * Whether a `NodePort` or `LoadBalancer` Service also publishes the management port. If it does not, that port
         * is on the cluster-internal Service `NAME-management`.
         * @default `false`, unless `nodePorts` names that port
         */
        management: z.boolean().optional(),
        /**
         * Fixed node ports, by the name of the port, such as `amqp`, `amqps`, `management`, `management-tls` or `mqtt`.
         * You can't set them for a `ClusterIP` Service.
         * @default any free ports
         */
        nodePorts: z.record(lowerCase(/^[a-z-]+$/, "a port's name"), integer(1, 65535)).default({}),
        /** The address ranges that may connect to a `LoadBalancer` Service. */
        sourceRanges: z.array(subnet).default([]),
        /** Annotations for the Service, such as those that a load balancer reads. */
        annotations,
      })
      .prefault({}),
  ),
  /** The labels that a node must have to run a broker. A broker with a local volume can't move to another node. */
  nodeSelector: edit('brokers', labels),
  /** The node taints that the brokers tolerate, each written as `key=value:Effect`. */
  tolerations: edit('brokers', taints),
  /** How long a stopping broker waits until its queues keep their quorum without it. The limit is `4m`. */
  stopTimeout: edit('brokers', durationSeconds.prefault('2m')),
  /** How long `pulumi up` waits for the brokers to be ready. */
  timeout: edit('live', durationSeconds.prefault('15m')),
  /** Rolls a change out even while a broker is down. Queues may then lose their quorum for a while. */
  force: edit('live', z.boolean().default(false)),
  /** Makes `pulumi destroy` refuse to delete RabbitMQ. @default `cluster.protect`, in a stack file */
  protect: edit('live', z.boolean().optional()),
});

export type RabbitMqSettings = z.output<typeof rabbitMqSchema>;

export const appsOf = ({
  name: prefix,
  apps,
}: RabbitMqSettings): (Required<z.output<typeof app>> & { name: string })[] =>
  Object.entries(apps).map(([name, { namespace, rotate, vhost = name, secretName = `${prefix}-${name}` }]) => {
    return { name, namespace, rotate, vhost, secretName };
  });

export const isExposed = ({ service }: RabbitMqSettings): boolean => service.type !== 'ClusterIP';

/** Undefined without TLS. In the settings, `tls: false` is null, which tells it from a key that is left out. */
export function tlsOf(settings: RabbitMqSettings): z.output<typeof tls> | undefined {
  return settings.tls === undefined && isExposed(settings) ? tls.parse({}) : (settings.tls ?? undefined);
}

/** Whether the management port is on a Service of its own, which only the cluster reaches. */
export function hasInnerManagement(settings: RabbitMqSettings): boolean {
  const { management, nodePorts } = settings.service;
  return isExposed(settings) && !(management ?? Object.keys(nodePorts).some(isManagementPort));
}

export const isManagementPort = (name: string): boolean => name.startsWith('management');

export const managementService = (settings: RabbitMqSettings): string =>
  hasInnerManagement(settings) ? `${settings.name}-management` : settings.name;

/** The fewest zones in which the loss of any one leaves a majority. */
export const zonesNeeded = (replicas: number): number => Math.min(replicas, 3);
