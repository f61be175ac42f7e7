// What the API server, the controller manager and the scheduler demand of their flags, beyond the types.
import type { Problem } from '../../../../lib/schema/problems';
import { cipherSuite, Gates, known, logFormat, tlsVersion } from './names';
import { type Option, Options } from './options';
import type { Build } from './program';
import { amountOf, atLeast, between, bool, forEach, form, oneOf, splitPair } from './values';

type Server = 'apiServer' | 'controllerManager' | 'scheduler';

const BUILT_IN = {
  'enable-priority-and-fairness': 'true',
  'leader-elect': 'true',
  'leader-elect-lease-duration': '15s',
  'leader-elect-renew-deadline': '10s',
  'leader-elect-retry-period': '2s',
};

/** What applies without extraArgs, as far as a rule depends on it. */
const DEFAULTS = {
  'eks-distro': { ...BUILT_IN, 'enable-admission-plugins': 'NodeRestriction' },
  microk8s: {
    ...BUILT_IN,
    'leader-elect-lease-duration': '60s',
    'leader-elect-renew-deadline': '30s',
    'enable-admission-plugins': 'EventRateLimit',
    'admission-control-config-file': 'admission-control-config-file.yaml',
    'authorization-mode': 'RBAC,Node',
  },
};

export function* serverProblems(server: Server, given: Map<string, Option>, context: Build): Iterable<Problem> {
  const { minor, distribution } = context;
  const options = new Options(minor, given, DEFAULTS[distribution]);
  yield* options.check({
    'tls-min-version': tlsVersion,
    'tls-cipher-suites': cipherSuite(minor),
    'logging-format': logFormat,
    'show-hidden-metrics-for-version': oneOf('', `1.${minor - 1}`),
    v: atLeast(0),
  });
  const gates = new Gates(options, 'feature-gates');
  yield* gates.problems();
  // MicroK8s runs its servers in one process, where one's gates can count for another.
  if (distribution === 'eks-distro') yield* gates.dependencyProblems();
  if (options.text('vmodule') && options.text('logging-format') === 'json') {
    yield options.problem('vmodule', 'works only with the logging-format text; remove one of them');
  }

  yield* http2Cipher(options);

  if (server === 'apiServer') {
    for (const rule of [apiServer, admission, authentication, authorization, audit]) yield* rule(options);
    return;
  }
  yield* options.needs('tls-cert-file', 'tls-private-key-file');
  yield* options.needs('tls-private-key-file', 'tls-cert-file');
  yield* options.check({
    ...forEach('concurrent-job-syncs concurrent-cron-job-syncs', atLeast(1)),
    'secure-port': between(0, 65535),
    'cloud-provider': oneOf('', 'external'),
    controllers: (name) =>
      name === '*' ? undefined : known('controller', 'a controller', minor)(name.replace(/^-/, '')),
  });
  if (options.isOn('leader-elect')) yield* leaderElection(options);
}

const HTTP2_CIPHERS = ['TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256', 'TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256'];

function* http2Cipher(options: Options): Iterable<Problem> {
  const suites = options.items('tls-cipher-suites');
  if (suites.length === 0 || HTTP2_CIPHERS.some((name) => suites.includes(name))) return;
  if (options.text('tls-min-version') === 'VersionTLS13' || options.isOn('disable-http2-serving')) return;
  yield options.problem('tls-cipher-suites', `lacks a suite that HTTP/2 requires; add ${HTTP2_CIPHERS.join(' or ')}`);
}

function* leaderElection(options: Options): Iterable<Problem> {
  const [renew, retry] = ['leader-elect-renew-deadline', 'leader-elect-retry-period'];
  yield* options.check({ 'leader-elect-resource-lock': oneOf('leases') });
  yield* options.ascending(renew, 'leader-elect-lease-duration');
  if (options.amount(renew) <= 1.2 * options.amount(retry)) {
    const message = `${renew} (${options.text(renew)}) must be more than 1.2 times ${retry} (${options.text(retry)})`;
    yield options.problem([retry, renew], `${message}; change one of them`);
  }
}

function apiSwitch(text: string, minor: number): string | undefined {
  const [key, value] = splitPair(text);
  if (/^api\/(all|ga|beta|alpha)$/.test(key))
    return /^(true|false)$/.test(value) ? undefined : `write ${key}=true or ${key}=false`;
  const [version] = /^(?!api\/|v1\/)[^/]+\/[^/]+/.exec(key) ?? [];
  if (!version) return undefined;
  return known('apiVersion', 'an API version', minor)(version) ?? (value && bool(value) && `${key} ${bool(value)}`);
}

function* apiServer(options: Options): Iterable<Problem> {
  const limits = ['max-requests-inflight', 'max-mutating-requests-inflight'];
  if (limits.every((name) => options.amount(name) === 0) && options.isOn('enable-priority-and-fairness')) {
    yield options.problem(limits, `${limits.join(' and ')} can't both be 0 with priority and fairness; raise one`);
  }
  yield* options.check({
    'cors-allowed-origins': form(
      (text) => /\^|\/\//.test(text) && /[$:]/.test(text),
      'patterns that are tied to both ends of a host, such as //example\\.net(:|$)',
    ),
    'runtime-config': (text) => apiSwitch(text, options.minor),
    'strict-transport-security-directives': form(
      /^\s*(max-age=.*|includeSubDomains|preload)?\s*$/,
      'max-age=SECONDS, includeSubDomains or preload',
    ),
    ...forEach(
      `livez-grace-period max-mutating-requests-inflight max-requests-inflight min-request-timeout request-timeout
       shutdown-delay-duration shutdown-watch-termination-grace-period storage-initialization-timeout`,
      atLeast(0),
    ),
    'endpoint-reconciler-type': oneOf('', 'lease', 'master-count', 'none'),
    'goaway-chance': between(0, 0.02),
    'service-account-jwks-uri': form(/^(https:|$)/i, 'an https URL'),
    'service-account-max-token-expiration': form(
      (text) => amountOf(text) === 0 || amountOf(text) >= 3600,
      'at least 1h',
    ),
    'storage-backend': oneOf('', 'etcd3'),
    'storage-media-type': oneOf('', 'application/json', 'application/yaml', 'application/vnd.kubernetes.protobuf'),
    'watch-cache-sizes': form(/^[^#]+#\d+$/, 'sizes such as secrets#0'),
  });
}

const PLUGINS_WITH_CONFIGURATION = ['EventRateLimit', 'ImagePolicyWebhook'];

function* admission(options: Options): Iterable<Problem> {
  const [enable, disable] = ['enable-admission-plugins', 'disable-admission-plugins'];
  yield* options.check(forEach(`${enable} ${disable}`, known('admissionPlugin', 'an admission plugin', options.minor)));
  yield* options.excludes('admission-control', enable);
  for (const plugin of new Set(options.items(enable))) {
    if (options.items(disable).includes(plugin)) {
      const cause = options.isGiven(enable)
        ? `is also in ${enable}; remove it from one of them`
        : `is in the cluster's own ${enable}; set that flag too, without it`;
      yield options.problem(disable, `${plugin} ${cause}`);
    } else if (PLUGINS_WITH_CONFIGURATION.includes(plugin) && !options.text('admission-control-config-file')) {
      yield options.problem(enable, `${plugin} needs its settings; set admission-control-config-file`);
    }
  }
}

function* authentication(options: Options): Iterable<Problem> {
  if (options.text('authentication-token-webhook-config-file')) {
    yield* options.check({ 'authentication-token-webhook-version': oneOf('v1', 'v1beta1') });
  }
  const oidc = options.givenNames().filter((name) => name.startsWith('oidc-'));
  if (oidc.length === 0) return;
  const missing = ['oidc-issuer-url', 'oidc-client-id'].filter((name) => !options.text(name));
  if (options.text('authentication-config')) {
    yield options.problem(oidc, "can't be combined with authentication-config; move the oidc flags into that file");
  } else if (missing.length > 0) {
    yield options.problem(oidc, `needs ${missing.join(' and ')}, as every oidc flag does; add what is missing`);
  }
  yield* options.check({
    'oidc-issuer-url': form(
      /^(https:\/\/[^@/?#]+(\/[^?#]*)?)?$/i,
      'an https URL without a login, a query or a fragment',
    ),
    'oidc-signing-algs': oneOf(...['RS', 'ES', 'PS'].flatMap((kind) => [256, 384, 512].map((bits) => kind + bits))),
  });
}

function* authorization(options: Options): Iterable<Problem> {
  const mode = 'authorization-mode';
  const modes = options.items(mode);
  yield* options.check({ [mode]: oneOf('Node', 'RBAC', 'Webhook', 'ABAC', 'AlwaysAllow', 'AlwaysDeny') });
  if (new Set(modes).size < modes.length) yield options.problem(mode, 'has a mode twice; keep one');
  if (options.isGiven('authorization-config')) {
    const webhook = options.givenNames().filter((name) => name.startsWith('authorization-webhook-'));
    for (const other of [mode, ...webhook]) yield* options.excludes('authorization-config', other);
    return;
  }
  const files = { Webhook: 'authorization-webhook-config-file', ABAC: 'authorization-policy-file' };
  for (const [name, file] of Object.entries(files)) {
    if (modes.includes(name) && !options.text(file)) yield options.problem(mode, `${name} needs ${file}; set that too`);
    if (!modes.includes(name) && options.text(file))
      yield options.problem(file, `needs ${name} in ${mode}; add it there`);
  }
}

/** The API server looks at a backend's flags only if that backend is in use. */
function* audit(options: Options): Iterable<Problem> {
  const mode = oneOf('batch', 'blocking', 'blocking-strict');
  if (options.text('audit-webhook-config-file')) yield* options.check({ 'audit-webhook-mode': mode });
  if (!options.text('audit-log-path')) return;
  yield* options.check({
    ...forEach('audit-log-maxage audit-log-maxbackup audit-log-maxsize', atLeast(0)),
    'audit-log-format': oneOf('json', 'legacy'),
    'audit-log-mode': mode,
    'audit-log-version': oneOf('audit.k8s.io/v1'),
  });
}
