// The API server's audit log: its flags, and the policy that applies unless the stack has its own.
import { type Problem, under } from '../../../lib/schema/problems';
import type { Rule } from '../../../lib/schema/read';
import { toYaml } from '../shared/documents';
import { flagProblems, type Flags } from '../shared/flags';
import { type Policy, policyProblems, readPolicy } from './audit-policy-file';
import { auditOf, type AuditOptions } from './audit-settings';
import { OLDEST_MINOR } from './release-name';
import type { ClusterSettings } from './settings';

const LOG = '/var/log/kubernetes/audit/audit.log';

export const auditLogFlags = ({ maxSize, maxBackups, maxAgeDays }: AuditOptions): Flags => ({
  'audit-log-path': LOG,
  'audit-log-maxsize': `${maxSize}`,
  'audit-log-maxbackup': `${maxBackups}`,
  'audit-log-maxage': `${maxAgeDays}`,
});

type PolicyRule = Policy['rules'][number];

const CONTROL_PLANE = ['apiserver', 'kube-controller-manager', 'kube-scheduler'].map((name) => `system:${name}`);
const KUBERNETES_GROUPS = ['system:nodes', 'system:serviceaccounts:kube-system'];
const READS = ['get', 'list', 'watch'];
const UPDATES = ['update', 'patch'];

/** A rule that has both `users` and `userGroups` would match only those who are in both. */
const ignored = (userGroups: string[], requests: Omit<PolicyRule, 'level'>): PolicyRule[] => [
  { level: 'None', users: CONTROL_PLANE, ...requests },
  { level: 'None', userGroups, ...requests },
];

const CARRIERS_OF_SECRETS = [
  {
    resources: ['secrets', 'configmaps', 'pods', 'pods/ephemeralcontainers', 'podtemplates', 'replicationcontrollers'],
  },
  { group: 'apps', resources: ['deployments', 'statefulsets', 'daemonsets', 'replicasets'] },
  { group: 'batch', resources: ['jobs', 'cronjobs'] },
];
const LEASES = { group: 'coordination.k8s.io', resources: ['leases'] };
const EVENTS = [{ resources: ['events'] }, { group: 'events.k8s.io' }];
const REVIEWS = [{ group: 'authentication.k8s.io' }, { group: 'authorization.k8s.io' }];
const STATUSES = ['', 'apps', 'batch', 'autoscaling', 'policy'].map((group) => ({ group, resources: ['*/status'] }));
const PROBES = ['/healthz*', '/livez*', '/readyz*', '/version', '/metrics'];
const DISCOVERY = ['/api', '/api/*', '/apis', '/apis/*', '/openapi/*'];

// The first rule that matches applies. Any kind of object may carry a secret, so only RBAC's bodies are logged.
const DEFAULT_POLICY: Policy = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitManagedFields: true,
  rules: [
    // Even this level logs the message of a refusal, and a malformed edit is refused with a quote of its content. So
    // these edits are logged as they arrive, without their outcome.
    {
      level: 'Metadata',
      verbs: UPDATES,
      resources: CARRIERS_OF_SECRETS,
      omitStages: ['ResponseStarted', 'ResponseComplete', 'Panic'],
    },
    { level: 'Metadata', resources: [{ resources: ['secrets'] }], omitStages: ['RequestReceived'] },
    { level: 'None', nonResourceURLs: [...PROBES, ...DISCOVERY] },
    ...ignored(KUBERNETES_GROUPS, { verbs: READS }),
    // Each control plane keeps looking for the kubelets' requests for serving certificates.
    { level: 'None', users: ['kubernetes-admin'], verbs: READS, resources: [{ group: 'certificates.k8s.io' }] },
    ...ignored(KUBERNETES_GROUPS, { verbs: UPDATES, resources: STATUSES }),
    ...ignored(['system:nodes', 'system:serviceaccounts'], {
      verbs: ['get', 'create', ...UPDATES],
      resources: [LEASES, ...EVENTS, ...REVIEWS],
    }),
    {
      level: 'Request',
      verbs: ['create', ...UPDATES],
      resources: [{ group: 'rbac.authorization.k8s.io' }],
      omitStages: ['RequestReceived'],
    },
    { level: 'Metadata', omitStages: ['RequestReceived'] },
  ],
};

export const auditPolicy = ({ policyFile }: AuditOptions): string =>
  toYaml(policyFile ? readPolicy(policyFile) : DEFAULT_POLICY);

export const AUDIT_RULES: Rule<ClusterSettings>[] = [ownPolicy, conflictingFlags, logFlagValues];

function ownPolicy(settings: ClusterSettings): Problem[] {
  const file = auditOf(settings)?.policyFile;
  const messages = file ? policyProblems(file, settings.release.minor) : [];
  return messages.map((message) => ({ path: 'audit.policyFile', message }));
}

const REMEDY_OF_FLAG = {
  'audit-policy-file': "remove it, and give the file's path as cluster.audit.policyFile",
  'audit-log-path': `remove it, and read the log in ${LOG}`,
  'audit-log-maxsize': 'remove it, and set cluster.audit.maxSize',
  'audit-log-maxbackup': 'remove it, and set cluster.audit.maxBackups',
  'audit-log-maxage': 'remove it, and set cluster.audit.maxAgeDays',
};

function* conflictingFlags({ audit, apiServer }: ClusterSettings): Iterable<Problem> {
  for (const [name, remedy] of Object.entries(REMEDY_OF_FLAG)) {
    if (audit && name in apiServer.extraArgs) {
      yield { path: `apiServer.extraArgs.${name}`, message: `is set by cluster.audit; ${remedy}` };
    }
  }
}

/** The API server looks at these flags only once it has a log, so the check of `extraArgs` alone lets them pass. */
function logFlagValues({ audit, apiServer: { extraArgs }, release: { minor } }: ClusterSettings): Problem[] {
  if (!audit || 'audit-log-path' in extraArgs) return [];
  const given = Object.entries(extraArgs).filter(([name]) => /^audit-log-(format|mode|version)$/.test(name));
  const flags = { ...Object.fromEntries(given), 'audit-log-path': LOG };
  const context = { minor: Math.max(minor, OLDEST_MINOR), distribution: 'eks-distro', files: () => [] } as const;
  return under('apiServer.extraArgs', flagProblems('apiServer', flags, context));
}
