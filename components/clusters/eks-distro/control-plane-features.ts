// What `audit`, `oidc` and `exposeMetrics` add to the control planes: flags, files, and their part of the revision.
import { digest } from '../../../lib/digest';
import { certificatesIn } from '../../../lib/schema/certificates';
import { valuesWithCost } from '../../../lib/schema/edit-cost';
import type { Files } from '../shared/documents';
import type { Flags, Program } from '../shared/flags';
import { auditLogFlags, auditPolicy } from './audit';
import { auditOf } from './audit-settings';
import { serverMetricsFlags } from './metrics';
import { authenticationConfig } from './oidc';
import { clusterSchema, type ClusterSettings } from './settings';

/** Where the API server's pod has `generatedFiles`. */
export const GENERATED_FOLDER = '/etc/kubernetes/generated';
const POLICY = 'audit-policy.yaml';
const AUTHENTICATION = 'authentication.yaml';

export function generatedFiles(settings: ClusterSettings): Files {
  const audit = auditOf(settings);
  return {
    ...(audit && { [POLICY]: auditPolicy(audit) }),
    ...(settings.oidc && { [AUTHENTICATION]: authenticationConfig(settings.oidc, settings.release.minor) }),
  };
}

export function featureFlags(settings: ClusterSettings, program: Exclude<Program, 'kubelet'>): Flags {
  if (program === 'etcd') return {};
  if (program !== 'apiServer') return serverMetricsFlags(settings);
  const audit = auditOf(settings);
  return {
    ...(audit && { 'audit-policy-file': `${GENERATED_FOLDER}/${POLICY}`, ...auditLogFlags(audit) }),
    ...(settings.oidc && { 'authentication-config': `${GENERATED_FOLDER}/${AUTHENTICATION}` }),
  };
}

/**
 * Returns the settings as a revision counts them: a file by what it says and not by its path, and `audit: false` as
 * unset. The default policy is left out, so a version of this package that improves it rolls nobody.
 */
export function withFileContents<S extends ClusterSettings>(settings: S): S {
  const { oidc } = settings;
  const audit = auditOf(settings);
  return {
    ...settings,
    audit: audit && { ...audit, policyFile: audit.policyFile && auditPolicy(audit) },
    oidc: oidc && { ...oidc, caFile: oidc.caFile && certificatesIn(oidc.caFile) },
  };
}

/** Names each of these features that is on, in the plan's words, with a digest of its settings. */
export function controlPlaneFeatures(settings: ClusterSettings): Record<string, string> {
  const rolling = valuesWithCost(['roll-control-planes'], clusterSchema, withFileContents(settings));
  const features = {
    'audit logging': rolling.audit,
    'OIDC login': rolling.oidc,
    'metrics endpoints': rolling.exposeMetrics,
  };
  return Object.fromEntries(
    Object.entries(features).flatMap(([name, value]) => (value ? [[name, digest(value)]] : [])),
  );
}
