// Lets the API server accept the tokens of an OpenID Connect provider, through structured authentication.
import type { Mirrors } from '../../../lib/mirrors/settings';
import { isExcepted } from '../../../lib/proxy';
import { certificateRule, certificatesIn } from '../../../lib/schema/certificates';
import type { OidcSettings } from '../../../lib/schema/oidc';
import type { Problem } from '../../../lib/schema/problems';
import type { Rule } from '../../../lib/schema/read';
import { toYaml } from '../shared/documents';
import { valuesOf } from '../shared/flags';
import type { ClusterSettings } from './settings';

/** The issuer of service account tokens that is built into Kubernetes. */
export const DEFAULT_ISSUER = 'https://kubernetes.default.svc.cluster.local';
const FIRST_MINOR_WITH_V1 = 34;

/** It has no section `anonymous`, with which the API server would refuse the flag `anonymous-auth`. */
export function authenticationConfig(oidc: OidcSettings, minor: number): string {
  const { issuer, clientId, caFile, prefix } = oidc;
  const required = Object.entries(oidc.requiredClaims).sort(([a], [b]) => (a < b ? -1 : 1));
  const authenticator = {
    issuer: { url: issuer, audiences: [clientId], certificateAuthority: caFile && certificatesIn(caFile) },
    claimValidationRules: required.map(([claim, requiredValue]) => ({ claim, requiredValue })),
    claimMappings: { username: { claim: oidc.usernameClaim, prefix }, groups: { claim: oidc.groupsClaim, prefix } },
  };
  const apiVersion = `apiserver.config.k8s.io/${minor < FIRST_MINOR_WITH_V1 ? 'v1beta1' : 'v1'}`;
  return toYaml({ apiVersion, kind: 'AuthenticationConfiguration', jwt: [authenticator] });
}

// The API server reaches kubelets and pods by address. Excepting all addresses covers the nodes of later pools too.
const proxyExceptions = ({ noProxy }: NonNullable<Mirrors['proxy']>): string =>
  ['localhost', '.svc', '.cluster.local', '0.0.0.0/0', '::/0', ...noProxy].join(',');

const proxyFor = ({ issuer }: OidcSettings, { proxy }: Mirrors): Mirrors['proxy'] =>
  proxy && !isExcepted(issuer, proxyExceptions(proxy)) ? proxy : undefined;

/** Returns `extraEnvs` for the API server, which gets the nodes' proxy only if it needs that to reach the provider. */
export function oidcEnvironment(oidc: OidcSettings, mirrors: Mirrors): object[] | undefined {
  const proxy = proxyFor(oidc, mirrors);
  if (!proxy) return undefined;
  return [
    { name: 'HTTPS_PROXY', value: proxy.url },
    { name: 'NO_PROXY', value: proxyExceptions(proxy) },
  ];
}

export const OIDC_RULES: Rule<ClusterSettings>[] = [
  ({ oidc }) => certificateRule('oidc.caFile', oidc?.caFile),
  conflictingFlags,
  sharedIssuer,
];

function* conflictingFlags({ oidc, apiServer: { extraArgs } }: ClusterSettings): Iterable<Problem> {
  if (!oidc) return;
  for (const name of Object.keys(extraArgs).filter((flag) => /^(oidc-|authentication-config$)/.test(flag))) {
    yield { path: `apiServer.extraArgs.${name}`, message: "can't be combined with cluster.oidc; remove one of them" };
  }
  if (/\bStructuredAuthenticationConfiguration\s*=\s*[fF0]/.test(valuesOf(extraArgs['feature-gates']).join())) {
    const message = 'turns off StructuredAuthenticationConfiguration, which cluster.oidc needs; remove that gate';
    yield { path: 'apiServer.extraArgs.feature-gates', message };
  }
}

function* sharedIssuer({ oidc, serviceAccountIssuer }: ClusterSettings): Iterable<Problem> {
  if (oidc && [serviceAccountIssuer, DEFAULT_ISSUER].includes(oidc.issuer.replace(/\/$/, ''))) {
    const message = "is the issuer of the cluster's service account tokens; use the URL of your identity provider";
    yield { path: 'oidc.issuer', message };
  }
}

/** Refuses a proxy with a login, since a static pod can't take a variable from a Secret. */
export function* oidcProxyProblems(oidc: OidcSettings | undefined, mirrors: Mirrors): Iterable<Problem> {
  if (!oidc || !proxyFor(oidc, mirrors)?.username) return;
  const cause = "would be reached through mirrors.proxy, whose password would then show in the API server's pod";
  const remedy = `add ${new URL(oidc.issuer).hostname} to mirrors.proxy.noProxy, and let the control planes reach it`;
  yield { path: 'oidc.issuer', message: `${cause}; ${remedy}` };
}
