// Audit policies for `validate` and for the real API server, which must agree on them.
const policy = (rules: unknown, more = {}) => ({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules, ...more });
const rule = (fields: object) => policy([{ level: 'Metadata', ...fields }]);

export const GOOD_POLICY = policy(
  [
    { level: 'None', users: ['yes'], userGroups: ['system:nodes'], nonResourceURLs: ['/healthz*', '*'] },
    { level: 'Request', verbs: ['get'], namespaces: [''], omitManagedFields: false, omitStages: ['Panic'] },
    { level: 'Metadata', resources: [{ group: '', resources: ['pods/*'], resourceNames: ['a'] }, { group: 'apps' }] },
  ],
  { metadata: { name: 'own' }, omitStages: ['RequestReceived'], omitManagedFields: true },
);

export const ANY_GROUP = rule({ resources: [{ group: '*' }] });

/** Each with the start of its message. */
export const BAD_POLICIES: [string, object][] = [
  ['apiVersion is "audit.k8s.io/v1beta1"; use', { ...rule({}), apiVersion: 'audit.k8s.io/v1beta1' }],
  ['rules is empty', policy([])],
  ['rules[0].level is missing', policy([{ verbs: ['get'] }])],
  ['rules[0].level is "Everything"; use None or', rule({ level: 'Everything' })],
  ['rules[0].omitStages[0] is "Received"', rule({ omitStages: ['Received'] })],
  ['rules[0].resources[0] must be a mapping', rule({ resources: ['secrets'] })],
  ['rules[0].resources[0].group is "apps/v1"', rule({ resources: [{ group: 'apps/v1' }] })],
  ['rules[0].resources[0] has resourceNames but', rule({ resources: [{ resourceNames: ['a'] }] })],
  ['rules[0].nonResourceURLs[0] is "healthz"', rule({ nonResourceURLs: ['healthz'] })],
  ['rules[0].nonResourceURLs[0] is "/*/x"', rule({ nonResourceURLs: ['/*/x'] })],
  ["rules[0] can't have nonResourceURLs beside", rule({ nonResourceURLs: ['/x'], namespaces: ['a'] })],
];
