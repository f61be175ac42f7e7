import { z } from 'zod';
import { addressToNumber, isAddress, Subnet } from '../core/subnet';
import {
  address,
  counter,
  dnsLabel,
  durationSeconds,
  existingFile,
  freeForm,
  integer,
  matching,
  oneLine,
  parsed,
  subjectAltName,
  subnet,
  url,
  version,
} from '../settings/fields';
import { parseReleaseName } from './release-name';

const flagName = parsed((text) => /^(?:--)?([a-z0-9][a-z0-9-]*)$/.exec(text.toLowerCase())?.[1], "a flag's name");
const extraArgs = z.record(flagName, oneLine).default({});
const withExtraArgs = z.object({ extraArgs }).prefault({});

export interface AddressRange {
  readonly start: string;
  readonly stop: string;
}

const addressRange = parsed((text): AddressRange | undefined => {
  const block = Subnet.parse(text);
  if (block) return { start: block.addressAt(0), stop: block.addressAt(block.size - 1) };
  const [start = '', stop = start, ...rest] = text.split(/\s*-\s*/);
  const fits = isAddress(start) && isAddress(stop) && rest.length === 0;
  return fits && addressToNumber(start) <= addressToNumber(stop) ? { start, stop } : undefined;
}, 'a range such as 192.168.30.200-192.168.30.220, or 192.168.30.192/27');

const objectPath = parsed((text) => /^\/*([\w.-]+(?:\/[\w.-]+)*)\/*$/.exec(text)?.[1], 'letters, digits and _ . - /');

/** `name`, `vip`, `routerId`, the subnets and `cni` can't change. A change of what the nodes run rolls them in turn. */
export const clusterSchema = z.object({
  name: dnsLabel,
  /** Channel and release number. Raise it to upgrade, one minor version at a time. */
  release: parsed(parseReleaseName, 'an EKS Distro channel and release number, such as 1-36-7'),
  /** The API's address, which keepalived moves between the control planes. It must be free, on their subnet. */
  vip: address,
  /** keepalived's, unique on the LAN. Default: the VIP's last number. */
  routerId: integer(1, 255).optional(),
  podSubnet: subnet.prefault('10.244.0.0/16'),
  serviceSubnet: subnet.prefault('10.96.0.0/12'),
  /** `routed` has no moving parts and no NetworkPolicy. With `none`, nodes are NotReady until you install one. */
  cni: z.enum(['cilium', 'routed', 'none']).default('cilium'),
  cilium: z
    .object({
      /** The chart's. Default: one that suits the release. */
      version: version.optional(),
      /** Addresses for LoadBalancer Services, announced by ARP. */
      loadBalancer: z.array(addressRange).default([]),
      /** Helm values, merged over ours. */
      values: freeForm,
    })
    .prefault({}),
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
  etcd: withExtraArgs,
  /** `config` holds fields of KubeletConfiguration. */
  kubelet: z.object({ extraArgs, config: freeForm }).prefault({}),
  /** `config` holds fields of KubeProxyConfiguration. Cilium runs without kube-proxy. */
  kubeProxy: z.object({ config: freeForm }).prefault({}),
  containerd: z
    .object({
      version: version.default('2.3.4'),
      runcVersion: version.default('1.4.3'),
      /** Plain keys of containerd's CRI plugin, as config version 2 names them. */
      cri: z
        .record(
          matching(/^\w+$/, "a key of containerd's CRI plugin"),
          z.union([z.boolean(), z.number(), z.string()], 'must be a single value'),
        )
        .default({}),
    })
    .prefault({}),
  ignorePreflightErrors: z.array(matching(/^[\w.-]+$/, "the name of one of kubeadm's checks")).default([]),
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
  /** etcd snapshots, which each control plane takes and keeps. */
  backup: z
    .object({
      every: durationSeconds.prefault('6h'),
      /** For each control plane, on its disk and in S3 alike. */
      keep: integer(1, 500).default(12),
      s3: z
        .object({
          endpoint: url(),
          bucket: matching(/^[a-z0-9][a-z0-9.-]{1,62}$/, "a bucket's name"),
          region: matching(/^[\w-]+$/, "a region's name").default('us-east-1'),
          /** Default: the cluster's name. */
          folder: objectPath.optional(),
          accessKeyId: matching(/^[\w.@+=-]+$/, 'an access key ID'),
        })
        .optional(),
    })
    .prefault({}),
  /** Replaces all the cluster's objects with a snapshot's, once. Give one source, and remove this afterwards. */
  restore: z
    .object({
      /** On the machine that runs Pulumi. */
      file: existingFile.optional(),
      /** A snapshot's name in the backups' S3 folder. */
      s3: objectPath.optional(),
      /** A snapshot's name on the first control plane. */
      node: matching(/^[\w.-]+$/, "a snapshot's file name").optional(),
    })
    .optional(),
  /** Raise to give the kubeconfig a new key and certificate. */
  rotateAdmin: counter,
  /** Makes `pulumi destroy` refuse. Nodes can still be removed and rebuilt. */
  protect: z.boolean().default(false),
});

export type ClusterSettings = z.output<typeof clusterSchema>;

export const routerIdOf = ({ routerId, vip }: ClusterSettings): number =>
  routerId ?? (addressToNumber(vip) % 256 || 255);
