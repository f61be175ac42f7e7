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
} from '../settings/fields';
import { annotations, labels, taints } from '../settings/kubernetes';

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
  /** Your own certificate and its chain, as PEM. Its key is a secret of its own. */
  certFile: existingFile.optional(),
  /** The CA of `certFile`. */
  caFile: existingFile.optional(),
});

const tlsSwitch = z.boolean().transform((on) => (on ? tls.parse({}) : undefined));

/** `name`, `namespace` and the storage class can't change. What the brokers run rolls them one at a time. */
export const rabbitMqSchema = z.object({
  /** Of the StatefulSet and the Service. */
  name: objectName.default('rabbitmq'),
  /** Made if it is missing, and only then deleted again. */
  namespace: dnsLabel.default('rabbitmq'),
  /** 1, 3 or 5. It can only grow. */
  replicas: integer(1, 5).default(3),
  /** 4.1 or later. Raise it one minor version at a time. */
  version: version.default('4.4.0'),
  /** The repository of the official image, or of a copy. Its tag is `VERSION-management`. */
  image: lowerCase(/^(?:[a-z0-9.-]+(?::\d+)?\/)?[a-z0-9._/-]+$/, 'a repository with no tag').default('rabbitmq'),
  /** Each broker's request. */
  cpu: cpu.prefault('500m'),
  /** Each broker's request and limit. */
  memory: sizeMiB.prefault('2GiB'),
  /** Each broker's. It can only grow, which restarts nothing. */
  volume: sizeGiB.prefault('10GiB'),
  /** Whether the claims, and so the messages, outlive a destroy. */
  keepData: z.boolean().default(false),
  /** The admin's. */
  username: matching(/^[\w@][\w.@+-]{0,99}$/, 'letters, digits and _ . @ + -').default('admin'),
  /** Made beside `/` and those of `definitions`. */
  vhosts: z.array(matching(/^\P{Cc}{1,255}$/u, "a virtual host's name")).default([]),
  /** The path of an exported file, or the same as a mapping. */
  definitions: z.union([z.string(), z.record(z.string(), z.unknown())]).optional(),
  plugins: z.array(plugin).default([]),
  /** Further lines of rabbitmq.conf. Not for secrets: they go in a ConfigMap. */
  config: z.record(matching(/^[\w.-]+$/, 'a key of rabbitmq.conf'), oneLine).default({}),
  /** `true`, or a mapping of options. */
  tls: z.union([tlsSwitch, tls]).optional(),
  service: z
    .object({
      type: z.enum(['ClusterIP', 'NodePort', 'LoadBalancer']).default('ClusterIP'),
      /** By the port's name, such as amqp. Default: any free one. */
      nodePorts: z.record(lowerCase(/^[a-z-]+$/, "a port's name"), integer(1, 65535)).default({}),
      /** Who may use a LoadBalancer. */
      sourceRanges: z.array(subnet).default([]),
      annotations,
    })
    .prefault({}),
  nodeSelector: labels,
  /** The taints that brokers put up with, each as `key=value:Effect`. */
  tolerations: taints,
  /** How long a stopping broker waits until the queues can spare it. */
  stopTimeout: durationSeconds.prefault('2m'),
  /** How long `up` waits for the brokers. */
  timeout: durationSeconds.prefault('15m'),
  /** Rolls a change out although a broker is down, which may cost the majority for a while. */
  force: z.boolean().default(false),
  /** Makes `pulumi destroy` refuse. */
  protect: z.boolean().optional(),
});

export type RabbitMqSettings = z.output<typeof rabbitMqSchema>;

/** The fewest zones in which the loss of any one leaves a majority. */
export const zonesNeeded = (replicas: number): number => Math.min(replicas, 3);
