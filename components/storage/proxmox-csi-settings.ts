import { z } from 'zod';
import { datastoreId, proxmoxSchema } from '../proxmox/settings';
import { dnsLabel, existingFile, freeForm, matching, version } from '../settings/fields';

export const proxmoxCsiSchema = z.object({
  /** Where the volumes go. A change applies to new volumes only. */
  datastore: datastoreId,
  /** Any host of the Proxmox cluster, as pods reach it. */
  endpoint: proxmoxSchema.shape.endpoint.optional(),
  /** The nodes' `topology.kubernetes.io/region`. Every volume holds it, so it can't change while there are any. */
  region: dnsLabel.optional(),
  /** A PEM file with the CA of Proxmox's certificate. Default: the public CAs. */
  caFile: existingFile.optional(),
  /** Skips the check of Proxmox's certificate. Default: false. */
  insecure: z.boolean().optional(),
  /** Of new volumes, as are `ssd` and `cache`. */
  fsType: z.enum(['ext4', 'xfs']).default('ext4'),
  /** Presents the disks as SSDs, and lets them give freed space back to the datastore. */
  ssd: z.boolean().default(false),
  cache: z.enum(['none', 'directsync', 'writethrough', 'writeback']).optional(),
  /** A copy of the chart in an OCI registry of your own. Default: upstream's, or its copy under `mirrors.charts`. */
  chart: matching(/^oci:\/\/[\w.:/-]+$/, 'a reference such as oci://harbor.example.net/proxmox-csi-plugin').optional(),
  /** Of the chart. 0.5.9 holds the plugin's v0.19.1. */
  version: version.default('0.5.9'),
  /** Helm values, merged over ours. */
  values: freeForm,
});
