import { z } from 'zod';
import { datastoreId, proxmoxSchema } from '../../../lib/proxmox/settings';
import { dnsLabel, existingFile, freeForm, matching, version } from '../../../lib/schema/fields';

export const DEFAULT_CSI_CHART = '0.5.9';

export const proxmoxCsiSchema = z.object({
  /** Where the volumes go. @edit new */
  datastore: datastoreId,
  /** Any host's API, as pods reach it. A stack without the cluster must set it. @default `proxmox.endpoint` */
  endpoint: proxmoxSchema.shape.endpoint.optional(),
  /**
   * The nodes' `topology.kubernetes.io/region`, which every volume holds. A stack without the cluster must set it.
   * @default the cluster's
   * @edit unsafe
   */
  region: dnsLabel.optional(),
  /**
   * A PEM file of the CA of Proxmox's certificate: for stock Proxmox, a copy of `/etc/pve/pve-root-ca.pem`.
   * @default the public CAs
   */
  caFile: existingFile.optional(),
  /**
   * Skips the check of Proxmox's certificate.
   * @default `proxmox.insecure` in a stack file without `caFile`, else `false`
   */
  insecure: z.boolean().optional(),
  /** The volumes' file system. @edit new */
  fsType: z.enum(['ext4', 'xfs']).default('ext4'),
  /** Presents the disks as SSDs, and lets them give freed space back to the datastore. @edit new */
  ssd: z.boolean().default(false),
  /** The disks' cache mode. @default the plugin's @edit new */
  cache: z.enum(['none', 'directsync', 'writethrough', 'writeback']).optional(),
  /**
   * An `oci://` reference to your own copy of the chart. Upstream's comes through `mirrors.charts`.
   * @default upstream's
   */
  chart: matching(/^oci:\/\/[\w.:/-]+$/, 'a reference such as oci://harbor.example.net/proxmox-csi-plugin').optional(),
  /** Of the chart. @default what the stack first got; for a new one `0.5.9`, which holds the plugin's v0.19.1 */
  version: version.optional(),
  /** Helm values, merged over ours; lists are appended. */
  values: freeForm,
});
