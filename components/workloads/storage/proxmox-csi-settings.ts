import { z } from 'zod';
import { datastoreId, proxmoxSchema } from '../../../lib/proxmox/settings';
import { edit } from '../../../lib/schema/edit-cost';
import { dnsLabel, existingFile, freeForm, matching, version } from '../../../lib/schema/fields';

export const DEFAULT_CSI_CHART = '0.5.9';

export const proxmoxCsiSchema = z.object({
  /** The Proxmox storage that holds the volumes. */
  datastore: edit('new', datastoreId),
  /**
   * The URL at which pods reach the API of any Proxmox host. It is required in a stack that does not create the
   * cluster.
   * @default `proxmox.endpoint`
   */
  endpoint: proxmoxSchema.shape.endpoint.optional(),
  /**
   * The value of the nodes' label `topology.kubernetes.io/region`, which every volume records. It is required in a
   * stack that does not create the cluster.
   * @default the cluster's region
   */
  region: edit('unsafe', dnsLabel.optional()),
  /**
   * A PEM file with the CA that signed Proxmox's certificate. On a stock Proxmox, use a copy of
   * `/etc/pve/pve-root-ca.pem`.
   * @default `proxmox.caFile` in a stack file without `insecure`, else the public CAs
   */
  caFile: existingFile.optional(),
  /**
   * Skips the verification of Proxmox's TLS certificate.
   * @default `proxmox.insecure` in a stack file without `caFile`, else `false`
   */
  insecure: z.boolean().optional(),
  /** The file system that volumes are formatted with. */
  fsType: edit('new', z.enum(['ext4', 'xfs']).default('ext4')),
  /** Presents the volumes to the VMs as SSDs, so that they give freed space back to the datastore. */
  ssd: edit('new', z.boolean().default(false)),
  /** The Proxmox cache mode of the volumes. @default chosen by the plugin */
  cache: edit('new', z.enum(['none', 'directsync', 'writethrough', 'writeback']).optional()),
  /**
   * An `oci://` reference to your own copy of the Helm chart. Without it, the upstream chart is downloaded through
   * `mirrors.charts`.
   * @default the upstream chart
   */
  chart: matching(/^oci:\/\/[\w.:/-]+$/, 'a reference such as oci://harbor.example.net/proxmox-csi-plugin').optional(),
  /**
   * The version of the plugin's Helm chart.
   * @default the version first installed; a new stack gets `0.5.9`, which holds v0.19.1 of the plugin
   */
  version: version.optional(),
  /** Extra Helm values for the chart. They override the values that the stack sets, and lists are appended. */
  values: freeForm,
});
