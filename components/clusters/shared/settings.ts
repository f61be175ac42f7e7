import { z } from 'zod';
import { addressToNumber, isAddress, type Subnet } from '../../../lib/net';
import { edit } from '../../../lib/schema/edit-cost';
import {
  counter,
  dnsLabel,
  durationSeconds,
  existingFile,
  integer,
  matching,
  parsed,
  subjectAltName,
  url,
} from '../../../lib/schema/fields';
import { extraArgs } from '../../../lib/schema/kubernetes';
import { endpoint } from './api-address';

export const DISTRIBUTIONS = ['eks-distro', 'microk8s'] as const;
export type DistributionName = (typeof DISTRIBUTIONS)[number];

export { extraArgs };
export const withExtraArgs = z
  .object({
    /** Extra [flags](configuration.md#flags-and-their-files) for this component, by name. A list repeats its flag. */
    extraArgs,
  })
  .prefault({});

const fileName = matching(/^\w[\w.-]{0,99}$/, 'a file name of letters, digits and _ . -');

const vip = parsed(
  (text) => (isAddress(text) ? text : undefined),
  'an IPv4 address with no prefix length or leading zeros, such as 192.168.30.10; a DNS name goes in endpoint',
);

/** What every distribution takes. */
export const commonSchema = z.object({
  /** The name of the cluster. Each node's name starts with it. */
  name: edit('never', dnsLabel),
  /**
   * The virtual IP address of the Kubernetes API. Choose a free address in the control planes' subnet. keepalived moves
   * it to a control plane that is up. It is required, unless `endpoint` is a load balancer of your own.
   */
  vip: edit('never', vip.optional()),
  /**
   * [The API's address](sites.md#the-apis-address) in the kubeconfig, as `HOST:PORT`. With `vip`, it is a DNS name for
   * the VIP, which you can add or change later. Without `vip`, it is your own load balancer, and can never change.
   * @default the VIP
   */
  endpoint: edit('roll-control-planes', endpoint.optional()),
  /**
   * The VRRP router ID that keepalived uses. Set it if two VIPs on one LAN end in the same number.
   * @default the last number of `vip`
   */
  routerId: edit('never', integer(1, 255).optional()),
  /**
   * The value of the node label `topology.kubernetes.io/region`. Proxmox CSI volumes are tied to it.
   * @default `name`
   */
  region: edit('unsafe', dnsLabel.optional()),
  /** Extra host names and addresses for the API server's certificate. */
  extraSans: edit('roll-control-planes', z.array(subjectAltName).default([])),
  /**
   * The issuer URL in service account tokens. The section `awsIssuer` sets it for you. After an edit, tokens from the
   * default issuer stay valid, but tokens from an issuer that you set earlier do not.
   * @default the issuer built into Kubernetes
   */
  serviceAccountIssuer: edit('roll-control-planes', url(['https']).optional()),
  /**
   * A proxy through which clients reach an API that is [behind a bastion](configuration.md#a-bastion). It becomes
   * `proxy-url` in the kubeconfig.
   */
  apiProxy: edit('live', url(['socks5', 'http', 'https']).optional()),
  /** Settings for kube-apiserver on each control plane. */
  apiServer: edit('roll-control-planes', withExtraArgs),
  /** Settings for kube-controller-manager on each control plane. */
  controllerManager: edit('roll-control-planes', withExtraArgs),
  /** Settings for kube-scheduler on each control plane. */
  scheduler: edit('roll-control-planes', withExtraArgs),
  /**
   * Text files for the control planes, as a mapping from a name to the file's path in the project.
   * [A flag can then give the name](configuration.md#flags-and-their-files) as its value. Editing a file counts as
   * editing this key.
   */
  files: edit('roll-control-planes', z.record(fileName, existingFile).default({})),
  /** Controls how nodes are drained and updated in turn. */
  rollout: edit(
    'live',
    z
      .object({
        /** How many workers may be out of service at once. Control planes are always updated one at a time. */
        maxUnavailable: integer(1, 100).default(1),
        /** How long the drain of one node may take. */
        drainTimeout: durationSeconds.prefault('5m'),
        /**
         * How long to wait until the cluster can spare a node, or until the node is healthy again. Raise it for slow
         * machines. The timeouts of kubeadm, keepalived and the node scripts grow with it: they double for a value up
         * to `10m`, triple for one up to `15m`, and so on.
         */
        healthTimeout: durationSeconds.prefault('5m'),
        /**
         * Lets a rollout continue while other nodes are down. After `drainTimeout`, it also deletes pods that a
         * PodDisruptionBudget protects. It never overrides the check of etcd's quorum.
         */
        force: z.boolean().default(false),
      })
      .prefault({}),
  ),
  /** Raise this counter to give the kubeconfig a new key and certificate. The previous kubeconfig loses its access. */
  rotateAdmin: edit('live', counter),
  /** Makes `pulumi destroy` refuse to delete the cluster. You can still remove and rebuild nodes. */
  protect: edit('live', z.boolean().default(false)),
});

export interface CommonSettings extends z.output<typeof commonSchema> {
  readonly podSubnet: Subnet;
  readonly serviceSubnet: Subnet;
}

/** Returns undefined for a cluster without a VIP. */
export const routerIdOf = (settings: CommonSettings): number | undefined =>
  settings.vip ? (settings.routerId ?? (addressToNumber(settings.vip) % 256 || 255)) : undefined;

/** Returns the names and addresses that the stack file adds to the API server's certificate. */
export const certificateNames = (settings: CommonSettings): string[] => [
  ...settings.extraSans,
  ...(settings.endpoint && !settings.extraSans.includes(settings.endpoint.host) ? [settings.endpoint.host] : []),
];
