import type * as k8s from '@pulumi/kubernetes';
import { stringify } from 'yaml';
import { z } from 'zod';
import { TOLERATE_CONTROL_PLANE, TOLERATE_EVERY_TAINT } from '../../../lib/kubernetes/objects';
import { chartRepository } from '../../../lib/mirrors/download';
import { mirrorsSchema } from '../../../lib/mirrors/settings';
import { mergeValues } from '../../../lib/pulumi/merge-values';
import { certificateRule, certificatesIn } from '../../../lib/schema/certificates';
import { storageClassName } from '../../../lib/schema/kubernetes';
import { type Problem, SettingsError } from '../../../lib/schema/problems';
import { proxmoxCsiSchema } from './proxmox-csi-settings';

export const CHART = 'proxmox-csi-plugin';
const SOURCE = 'ghcr.io/sergelogvinov/charts';
const CA_KEY = 'ca-certificates.crt';

export const csiArgsSchema = proxmoxCsiSchema.extend({
  endpoint: proxmoxCsiSchema.shape.endpoint.unwrap(),
  region: proxmoxCsiSchema.shape.region.unwrap(),
  className: storageClassName.default('proxmox'),
  default: z.boolean().default(true),
  mirrors: mirrorsSchema.prefault({}),
});

export type CsiSettings = z.output<typeof csiArgsSchema>;

export const caRule = ({ caFile }: Pick<CsiSettings, 'caFile'>): Iterable<Problem> => certificateRule('caFile', caFile);

/** `path` is the token's key, which differs between a stack file and the component's arguments. */
export function* tokenRule(path: string, hasToken: boolean): Iterable<Problem> {
  if (!hasToken) yield { path, message: 'is missing; set it to a Proxmox API token for the CSI plugin alone' };
}

export function* valuesRule({ values }: Pick<CsiSettings, 'values'>): Iterable<Problem> {
  for (const key of ['config', 'existingConfigSecret', 'provisionerName'].filter((name) => name in values)) {
    yield { path: `values.${key}`, message: 'is set by this component; remove it' };
  }
}

/** Returns the files of the controller's Secret. */
export function secretFiles(subject: string, settings: CsiSettings, apiToken: string): Record<string, string> {
  const { endpoint, region, insecure = false, caFile } = settings;
  const [, id, secret] = /^([^\s@]\S*@\S+![\w.-]+)=(\S+)$/.exec(apiToken.trim()) ?? [];
  if (!secret)
    throw new SettingsError(subject, [{ path: 'apiToken', message: 'is not valid; use user@realm!id=secret' }]);
  const cluster = { url: `${endpoint}/api2/json`, insecure, token_id: id, token_secret: secret, region };
  return { 'config.yaml': stringify({ clusters: [cluster] }), ...(caFile && { [CA_KEY]: certificatesIn(caFile) }) };
}

export function chartValues({ caFile, values }: CsiSettings, secretName: string): Record<string, unknown> {
  // The plugin has no setting for a CA, but as a Go program it trusts the certificates in /etc/ssl/certs.
  const trust = {
    extraVolumes: [{ name: 'proxmox-ca', secret: { secretName, items: [{ key: CA_KEY, path: CA_KEY }] } }],
    extraVolumeMounts: [{ name: 'proxmox-ca', mountPath: '/etc/ssl/certs', readOnly: true }],
  };
  const defaults = {
    existingConfigSecret: secretName,
    // The controller must be able to move a volume while the last worker is drained.
    tolerations: [TOLERATE_CONTROL_PLANE],
    // Pods of a tainted pool need their volumes too.
    node: { tolerations: [TOLERATE_EVERY_TAINT] },
    ...(caFile && trust),
  };
  return mergeValues(defaults, values);
}

/**
 * Upstream publishes the chart only to an OCI registry. `mirrors.charts` serves Helm repositories, so a mirrored chart
 * is fetched from one.
 */
export function chartSource({
  chart,
  mirrors,
}: CsiSettings): Pick<k8s.helm.v3.ReleaseArgs, 'chart' | 'repositoryOpts'> {
  const repositoryOpts = chartRepository(`https://${SOURCE}`, mirrors);
  if (chart || repositoryOpts.repo === `https://${SOURCE}`) return { chart: chart ?? `oci://${SOURCE}/${CHART}` };
  return { chart: CHART, repositoryOpts };
}

export function classParameters({ datastore, fsType, ssd, cache }: CsiSettings): Record<string, string> {
  return {
    storage: datastore,
    'csi.storage.k8s.io/fstype': fsType,
    ...(ssd && { ssd: 'true' }),
    ...(cache && { cache }),
  };
}
