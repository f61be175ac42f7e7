import { z } from 'zod';
import { numberToAddress, parseRange } from '../../../lib/net';
import {
  durationSeconds,
  existingFile,
  freeForm,
  integer,
  matching,
  parsed,
  subnet,
  url,
  version,
} from '../../../lib/schema/fields';
import { commonSchema, extraArgs, withExtraArgs } from '../shared/settings';
import { parseReleaseName } from './release-name';

export interface AddressRange {
  readonly start: string;
  readonly stop: string;
}

const addressRange = parsed((text): AddressRange | undefined => {
  const range = parseRange(text);
  return range && { start: numberToAddress(range[0]), stop: numberToAddress(range[1]) };
}, 'a range such as 192.168.30.200-192.168.30.220, or 192.168.30.192/27');

const objectPath = parsed((text) => /^\/*([\w.-]+(?:\/[\w.-]+)*)\/*$/.exec(text)?.[1], 'letters, digits and _ . - /');

const { name, ...common } = commonSchema.shape;

export const clusterSchema = z.object({
  /** The cluster's name, which starts the names of its nodes. @edit never */
  name,
  /** `1-36-7` is release 7 of channel 1-36. Raise it to upgrade, one minor version at a time. @edit roll */
  release: parsed(parseReleaseName, 'an EKS Distro channel and release number, such as 1-36-7'),
  ...common,
  /** The pods' addresses; see [the pod network](configuration.md#the-pod-network) for its size. @edit never */
  podSubnet: subnet.prefault('10.244.0.0/16'),
  /** The Services' addresses. @edit never */
  serviceSubnet: subnet.prefault('10.96.0.0/12'),
  /**
   * `routed` has no moving parts and no NetworkPolicy. With `none`, nodes are NotReady until you install one.
   * @edit never
   */
  cni: z.enum(['cilium', 'routed', 'none']).default('cilium'),
  /** For `cni: cilium`. @edit live */
  cilium: z
    .object({
      /**
       * The chart's version, raised one minor version at a time.
       * @default what the stack first got; for a new one `1.20.0`, or `1.19.6` on channel 1-32
       */
      version: version.optional(),
      /** Ranges for LoadBalancer Services, as `FIRST-LAST` or CIDR, announced by ARP. */
      loadBalancer: z.array(addressRange).default([]),
      /** Helm values, merged over ours; lists are appended. */
      values: freeForm,
    })
    .prefault({}),
  /** For etcd. */
  etcd: withExtraArgs,
  /** For every node's kubelet. */
  kubelet: z
    .object({
      /** Further flags, and their values. @edit roll */
      extraArgs,
      /** Fields of KubeletConfiguration. @edit roll */
      config: freeForm,
    })
    .prefault({}),
  /** For kube-proxy, which Cilium runs without. */
  kubeProxy: z
    .object({
      /** Fields of KubeProxyConfiguration. @edit roll */
      config: freeForm,
    })
    .prefault({}),
  /** The container runtime, from upstream's archives. @edit roll */
  containerd: z
    .object({
      /** The version of containerd. @default what the stack first got; for a new one `2.3.4` */
      version: version.optional(),
      /** The version of runc. @default what the stack first got; for a new one `1.4.3` */
      runcVersion: version.optional(),
      /** Plain keys of containerd's CRI plugin, as config version 2 names them. */
      cri: z
        .record(
          matching(/^\w+$/, "a key of containerd's CRI plugin"),
          z.union([z.boolean(), z.number(), z.string()], 'must be a single value'),
        )
        .default({}),
    })
    .prefault({}),
  /** Names of kubeadm's checks that may fail. @edit new */
  ignorePreflightErrors: z.array(matching(/^[\w.-]+$/, "the name of one of kubeadm's checks")).default([]),
  /** etcd snapshots, which each control plane takes and keeps. @edit live */
  backup: z
    .object({
      /** How often each control plane takes one. */
      every: durationSeconds.prefault('6h'),
      /** How many to keep for each control plane, on its disk and in S3 alike. */
      keep: integer(1, 500).default(12),
      /** Copies each snapshot to S3. */
      s3: z
        .object({
          /** The S3 service's URL. */
          endpoint: url(),
          /** A bucket that exists. */
          bucket: matching(/^[a-z0-9][a-z0-9.-]{1,62}$/, "a bucket's name"),
          /** The bucket's. */
          region: matching(/^[\w-]+$/, "a region's name").default('us-east-1'),
          /** The snapshots' folder in the bucket. @default the cluster's name */
          folder: objectPath.optional(),
          /** Goes with the secret `s3SecretAccessKey`. */
          accessKeyId: matching(/^[\w.@+=-]+$/, 'an access key ID'),
        })
        .optional(),
    })
    .prefault({}),
  /**
   * [Replaces all the cluster's objects](operations.md#back-up-and-restore) with a snapshot's, once. Give one source,
   * and remove this afterwards.
   * @edit action
   */
  restore: z
    .object({
      /** A snapshot on the machine that runs Pulumi. */
      file: existingFile.optional(),
      /** A snapshot's name in the backups' S3 folder. */
      s3: objectPath.optional(),
      /** A snapshot's name on the first control plane. */
      node: matching(/^[\w.-]+$/, "a snapshot's file name").optional(),
    })
    .optional(),
});

export type ClusterSettings = z.output<typeof clusterSchema>;
