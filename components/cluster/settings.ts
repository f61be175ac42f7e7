import { z } from 'zod';
import { addressToNumber, type Subnet } from '../core/subnet';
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
} from '../settings/fields';

export const DISTRIBUTIONS = ['eks-distro', 'microk8s'] as const;
export type Distribution = (typeof DISTRIBUTIONS)[number];

const flagName = parsed((text) => /^(?:--)?([a-z0-9][a-z0-9-]*)$/.exec(text.toLowerCase())?.[1], "a flag's name");
export const extraArgs = z.record(flagName, oneLine).default({});
export const withExtraArgs = z.object({ extraArgs }).prefault({});

/** What every distribution takes. */
export const commonSchema = z.object({
  name: dnsLabel,
  /** The API's address, which keepalived moves between the control planes. It must be free, on their subnet. */
  vip: address,
  /** keepalived's, unique on the LAN. Default: the VIP's last number. */
  routerId: integer(1, 255).optional(),
  /** For `topology.kubernetes.io/region`. Default: `name`. */
  region: dnsLabel.optional(),
  /** Further names and addresses in the API's certificate. */
  extraSans: z.array(subjectAltName).default([]),
  /** Tokens of Kubernetes' default issuer stay valid beside it. */
  serviceAccountIssuer: url(['https']).optional(),
  /** The kubeconfig's `proxy-url`, for an API that is behind a bastion. */
  apiProxy: url(['socks5', 'http', 'https']).optional(),
  apiServer: withExtraArgs,
  controllerManager: withExtraArgs,
  scheduler: withExtraArgs,
  rollout: z
    .object({
      /** How many workers may be out at once. Control planes always go alone. */
      maxUnavailable: integer(1, 100).default(1),
      drainTimeout: durationSeconds.prefault('5m'),
      /** How long to wait until a node can be spared, or is healthy again. */
      healthTimeout: durationSeconds.prefault('5m'),
      /** Past `drainTimeout`, deletes pods against their budgets; and goes on while other nodes are out. */
      force: z.boolean().default(false),
    })
    .prefault({}),
  /** Raise to give the kubeconfig a new key and certificate. */
  rotateAdmin: counter,
  /** Makes `pulumi destroy` refuse. Nodes can still be removed and rebuilt. */
  protect: z.boolean().default(false),
});

export interface CommonSettings extends z.output<typeof commonSchema> {
  readonly podSubnet: Subnet;
  readonly serviceSubnet: Subnet;
}

export const routerIdOf = ({ routerId, vip }: CommonSettings): number =>
  routerId ?? (addressToNumber(vip) % 256 || 255);
