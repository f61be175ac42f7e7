import { z } from 'zod';
import {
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
  /** Keeps the unencrypted ports open too. */
  allowPlain: z.boolean().default(false),
  /** Further names and addresses for the generated certificate. */
  hosts: z.array(subjectAltName).default([]),
  /** Your own certificate and its chain, as PEM. Its key is the secret `rabbitmqTlsKey`. @default generated */
  certFile: existingFile.optional(),
  /** The CA of `certFile`. */
  caFile: existingFile.optional(),
});

const tlsSwitch = z.boolean().transform((on) => (on ? tls.parse({}) : null));

export const rabbitMqSchema = z.object({
  /** Of the StatefulSet and the Service. @edit never */
  name: objectName.default('rabbitmq'),
  /** Made if it is missing, and only then deleted again. @edit never */
  namespace: dnsLabel.default('rabbitmq'),
  /** 1, 3 or 5, and it can only grow. More than one needs nodes in three zones. @edit brokers */
  replicas: integer(1, 5).default(3),
  /**
   * 4.1 or later, and raised one minor version at a time.
   * @default what the stack first got; for a new one `4.4.0`
   * @edit brokers
   */
  version: version.optional(),
  /** The repository of the official image, or of a copy. Its tag is `VERSION-management`. @edit brokers */
  image: lowerCase(/^(?:[a-z0-9.-]+(?::\d+)?\/)?[a-z0-9._/-]+$/, 'a repository with no tag').default('rabbitmq'),
  /** Each broker's request. @edit brokers */
  cpu: cpu.prefault('500m'),
  /**
   * Each broker's request and limit, 512MiB or more. Publishers are blocked at 60% of it, and [when the disk
   * runs short](rabbitmq.md#a-backlog).
   * @edit brokers
   */
  memory: sizeMiB.prefault('2GiB'),
  /** Each broker's, at least 1.8 times `memory`. It can only grow. @edit live */
  volume: sizeGiB.prefault('10GiB'),
  /** Whether the claims, and so the messages, outlive a destroy. @edit live */
  keepData: z.boolean().default(false),
  /**
   * The admin, who may do everything in every virtual host; not `guest`. A former one is deleted.
   * @edit brokers
   */
  username: matching(/^[\w@][\w.@+-]{0,99}$/, 'letters, digits and _ . @ + -').default('admin'),
  /** Virtual hosts, made beside `/` and those of `definitions`. @edit brokers */
  vhosts: z.array(matching(/^\P{Cc}{1,255}$/u, "a virtual host's name")).default([]),
  /**
   * The path of an exported file, or the same as a mapping; see [definitions](rabbitmq-definitions.md).
   * @edit brokers
   */
  definitions: z.union([z.string(), z.record(z.string(), z.unknown())]).optional(),
  /** Enabled beside management and Prometheus. `mqtt`, `stomp` and `stream` get their ports. @edit brokers */
  plugins: z.array(plugin).default([]),
  /** Further keys and values for `rabbitmq.conf`. A `secure:` value goes in the brokers' Secret. @edit brokers */
  config: z.record(matching(/^[\w.-]+$/, 'a key of rabbitmq.conf'), oneLine).default({}),
  /** `true`, or a mapping of options. @default `false` with a `ClusterIP` Service, and `true` with any other @edit brokers */
  tls: z.union([tlsSwitch, tls]).optional(),
  /** The Service that clients use. @edit live */
  service: z
    .object({
      /** How it is exposed. */
      type: z.enum(['ClusterIP', 'NodePort', 'LoadBalancer']).default('ClusterIP'),
      /**
       * Whether a `NodePort` or `LoadBalancer` Service publishes the management port too. Without it, that port is on the
       * inner Service `NAME-management`.
       * @default `false`, unless `nodePorts` names that port
       */
      management: z.boolean().optional(),
      /**
       * By the port's name: `amqp`, `amqps`, `management`, `management-tls`, `mqtt`, …. Not with `ClusterIP`.
       * @default any free ones
       */
      nodePorts: z.record(lowerCase(/^[a-z-]+$/, "a port's name"), integer(1, 65535)).default({}),
      /** Who may use a LoadBalancer. */
      sourceRanges: z.array(subnet).default([]),
      /** The Service's, such as those that a load balancer reads. */
      annotations,
    })
    .prefault({}),
  /** Labels that a broker's node must have. A broker can't leave the node of a local volume. @edit brokers */
  nodeSelector: labels,
  /** The taints that brokers put up with, each as `key=value:Effect`. @edit brokers */
  tolerations: taints,
  /** How long a stopping broker waits until the queues can spare it. At most `4m`. @edit brokers */
  stopTimeout: durationSeconds.prefault('2m'),
  /** How long `up` waits for the brokers. @edit live */
  timeout: durationSeconds.prefault('15m'),
  /** Rolls a change out although a broker is down, which may cost the majority for a while. @edit live */
  force: z.boolean().default(false),
  /** Makes `pulumi destroy` refuse. @default `cluster.protect`, in a stack file @edit live */
  protect: z.boolean().optional(),
});

export type RabbitMqSettings = z.output<typeof rabbitMqSchema>;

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
