// The roles `edit` and `admin` can get a token of any service account in their namespaces: by asking for one, through a
// pod, or through a Secret. In the accounts' namespace, this admission policy leaves all three to cluster admins.
import type { KubernetesApi } from '../../../lib/kubernetes/api';
import { tolerate } from '../../../lib/kubernetes/http-status';
import { ACCOUNTS_NAMESPACE } from './settings';

const API = '/apis/admissionregistration.k8s.io/v1';
const name = ACCOUNTS_NAMESPACE;

const POLICY = {
  matchConstraints: {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': ACCOUNTS_NAMESPACE } },
    resourceRules: [
      {
        apiGroups: [''],
        apiVersions: ['v1'],
        operations: ['CREATE'],
        resources: ['serviceaccounts/token', 'pods', 'secrets'],
      },
    ],
  },
  validations: [
    {
      expression: "authorizer.group('*').resource('*').check('*').allowed()",
      message: `only a cluster admin may create a token, a pod or a Secret in ${ACCOUNTS_NAMESPACE}`,
      reason: 'Forbidden',
    },
  ],
};

const SPECS = {
  [`${API}/validatingadmissionpolicies`]: POLICY,
  [`${API}/validatingadmissionpolicybindings`]: { policyName: name, validationActions: ['Deny'] },
};

export async function hasTokenPolicy(api: KubernetesApi): Promise<boolean> {
  return (await Promise.all(Object.keys(SPECS).map((path) => api.find(`${path}/${name}`)))).every(Boolean);
}

export async function createTokenPolicy(api: KubernetesApi): Promise<void> {
  for (const [path, spec] of Object.entries(SPECS)) {
    await api.call('POST', path, { metadata: { name }, spec }).catch(tolerate(409));
  }
}

export async function deleteTokenPolicy(api: KubernetesApi): Promise<void> {
  for (const path of Object.keys(SPECS)) await api.remove(`${path}/${name}`);
}
