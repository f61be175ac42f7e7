import { z } from 'zod';
import { commonSchema, extraArgs, withExtraArgs } from '../cluster/settings';
import { numberToAddress, parseRange } from '../core/subnet';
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
} from '../settings/fields';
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

/** `name`, `vip`, `routerId`, the subnets and `cni` can't change. A change of what the nodes run rolls them in turn. */
export const clusterSchema = z.object({
  name,
  /** Channel and release number. Raise it to upgrade, one minor version at a time. */
  release: parsed(parseReleaseName, 'an EKS Distro channel and release number, such as 1-36-7'),
  ...common,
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
});

export type ClusterSettings = z.output<typeof clusterSchema>;
