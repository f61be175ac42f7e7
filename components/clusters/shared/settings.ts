import { z } from 'zod';
import { addressToNumber, type Subnet } from '../../../lib/net';
import {
  address,
  counter,
  dnsLabel,
  durationSeconds,
  integer,
  oneLine,
  parsed,
  subjectAltName,
  url,
} from '../../../lib/schema/fields';

export const DISTRIBUTIONS = ['eks-distro', 'microk8s'] as const;
export type DistributionName = (typeof DISTRIBUTIONS)[number];

const flagName = parsed((text) => /^(?:--)?([a-z0-9][a-z0-9-]*)$/.exec(text.toLowerCase())?.[1], "a flag's name");
export const extraArgs = z.record(flagName, oneLine).default({});
export const withExtraArgs = z
  .object({
    /** Further flags, and their values. @edit roll */
    extraArgs,
  })
  .prefault({});

/** What every distribution takes. */
export const commonSchema = z.object({
  /** The cluster's name, which starts the names of its nodes. @edit never */
  name: dnsLabel,
  /** The API's address, which keepalived moves between the control planes: a free one in their subnet. @edit never */
  vip: address,
  /** keepalived's. Set it if two VIPs on one LAN end in the same number. @default the VIP's last number @edit never */
  routerId: integer(1, 255).optional(),
  /** For `topology.kubernetes.io/region`. Proxmox CSI volumes are tied to it. @default `name` @edit unsafe */
  region: dnsLabel.optional(),
  /** Further names and addresses in the API's certificate. @edit roll */
  extraSans: z.array(subjectAltName).default([]),
  /**
   * A URL, which `awsIssuer` sets itself. Tokens of the default issuer stay valid; those of an earlier one of yours
   * don't.
   * @default Kubernetes'
   * @edit roll
   */
  serviceAccountIssuer: url(['https']).optional(),
  /** The kubeconfig's `proxy-url`, for an API that is [behind a bastion](configuration.md#a-bastion). @edit live */
  apiProxy: url(['socks5', 'http', 'https']).optional(),
  /** For kube-apiserver. */
  apiServer: withExtraArgs,
  /** For kube-controller-manager. */
  controllerManager: withExtraArgs,
  /** For kube-scheduler. */
  scheduler: withExtraArgs,
  /** How nodes take their turns. @edit live */
  rollout: z
    .object({
      /** How many workers may be out at once. Control planes always go alone. */
      maxUnavailable: integer(1, 100).default(1),
      /** How long a node's drain may take. */
      drainTimeout: durationSeconds.prefault('5m'),
      /**
       * How long to wait until a node can be spared, or is healthy again. Raise it for slow machines: the timeouts of
       * kubeadm, keepalived and the nodes' scripts double with a value up to `10m`, triple up to `15m`, and so on.
       */
      healthTimeout: durationSeconds.prefault('5m'),
      /**
       * Past `drainTimeout`, deletes pods against their budgets; and goes on while other nodes are out. It never
       * overrides etcd's majority.
       */
      force: z.boolean().default(false),
    })
    .prefault({}),
  /** Raise to give the kubeconfig a new key and certificate, and to lock the earlier one out. @edit live */
  rotateAdmin: counter,
  /** Makes `pulumi destroy` refuse. Nodes can still be removed and rebuilt. @edit live */
  protect: z.boolean().default(false),
});

export interface CommonSettings extends z.output<typeof commonSchema> {
  readonly podSubnet: Subnet;
  readonly serviceSubnet: Subnet;
}

export const routerIdOf = ({ routerId, vip }: CommonSettings): number =>
  routerId ?? (addressToNumber(vip) % 256 || 255);
