// The objects that Rancher creates in a cluster.
import { createHash } from 'node:crypto';
import { AGENT_IMAGE } from './recipes';
import type { Cluster, State } from './state';
import type { KubernetesObject } from './tunnel';

const RBAC = 'rbac.authorization.k8s.io';
const namespace = 'cattle-system';
const RANCHERS = { 'cattle.io/creator': 'norman' };
const EVERYTHING = [
  { apiGroups: ['*'], resources: ['*'], verbs: ['*'] },
  { nonResourceURLs: ['*'], verbs: ['*'] },
];
const TOLERATIONS = [{ key: 'node-role.kubernetes.io/control-plane', operator: 'Exists' }];

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');
const variables = (values: Record<string, string>): object[] =>
  Object.entries(values).map(([name, value]) => ({ name, value }));

type Metadata = KubernetesObject['metadata'];

function role(metadata: Metadata, rules: object[]): KubernetesObject {
  return { apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata, rules };
}

function binding(metadata: Metadata, name: string, subject: object): KubernetesObject {
  const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', name };
  return { apiVersion: `${RBAC}/v1`, kind: 'ClusterRoleBinding', metadata, roleRef, subjects: [subject] };
}

function secret(name: string, values: Record<string, string>): KubernetesObject {
  const data = Object.fromEntries(Object.entries(values).map(([key, value]) => [key, btoa(value)]));
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace }, data };
}

function deployment(name: string, container: object, secretName: string, mountPath: string): KubernetesObject {
  const labels = { app: name };
  const spec = {
    serviceAccountName: 'cattle',
    tolerations: TOLERATIONS,
    containers: [{ image: AGENT_IMAGE, volumeMounts: [{ name: 'secret', mountPath }], ...container }],
    volumes: [{ name: 'secret', secret: { secretName } }],
  };
  const template = { metadata: { labels }, spec };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace },
    spec: { selector: { matchLabels: labels }, template },
  };
}

function service(name: string, ports: object[]): KubernetesObject {
  return { apiVersion: 'v1', kind: 'Service', metadata: { name, namespace }, spec: { selector: { app: name }, ports } };
}

export function manifest({ settings }: State, cluster: Cluster, token: string, extra = {}): KubernetesObject[] {
  const { 'server-url': url = '', cacerts } = settings;
  const credentials = `cattle-credentials-${sha256(`${url}.${token}.`).slice(0, 10)}`;
  const env = variables({
    CATTLE_SERVER: url,
    CATTLE_CA_CHECKSUM: cacerts ? sha256(`${cacerts.replace(/\n$/, '')}\n`) : '',
    CATTLE_CREDENTIAL_NAME: credentials,
    STRICT_VERIFY: String(settings['agent-tls-mode'] === 'strict'),
    ...extra,
  });
  const container = { name: 'cluster-register', env: [...env, ...(cluster.spec.agentEnvVars ?? [])] };
  const proxyRole = 'proxy-clusterrole-kubeapiserver';
  const account = { kind: 'ServiceAccount', name: 'cattle', namespace };
  return [
    role({ name: proxyRole }, [{ apiGroups: [''], resources: ['nodes/proxy'], verbs: ['get'] }]),
    binding({ name: 'proxy-role-binding-kubernetes-master' }, proxyRole, { kind: 'User', name: 'kube-apiserver' }),
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'cattle', namespace } },
    binding({ name: 'cattle-admin-binding', namespace, labels: RANCHERS }, 'cattle-admin', account),
    secret(credentials, { url, token, namespace: '' }),
    role({ name: 'cattle-admin', labels: RANCHERS }, EVERYTHING),
    deployment('cattle-cluster-agent', container, credentials, '/cattle-credentials'),
    service('cattle-cluster-agent', [
      { name: 'http', port: 80, targetPort: 80 },
      { name: 'https-internal', port: 443, targetPort: 444 },
    ]),
  ];
}

export const WEBHOOK = 'rancher-webhook';

export function webhookServer({ tls }: State): KubernetesObject[] {
  const container = {
    name: WEBHOOK,
    env: variables({ ROLE: 'webhook' }),
    readinessProbe: { tcpSocket: { port: 9443 }, periodSeconds: 1 },
  };
  return [
    secret(WEBHOOK, { 'tls.crt': tls.cert, 'tls.key': tls.key }),
    service(WEBHOOK, [{ port: 443, targetPort: 9443 }]),
    deployment(WEBHOOK, container, WEBHOOK, '/tls'),
  ];
}

export function webhookConfiguration({ tls }: State): KubernetesObject {
  const webhook = {
    name: 'rancher.cattle.io.namespaces',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    failurePolicy: 'Fail',
    clientConfig: { service: { name: WEBHOOK, namespace }, caBundle: btoa(tls.ca) },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['namespaces'], operations: ['CREATE', 'UPDATE'] }],
  };
  const apiVersion = 'admissionregistration.k8s.io/v1';
  return {
    apiVersion,
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: 'rancher.cattle.io' },
    webhooks: [webhook],
  };
}

export const cleanupRole = (name: string): KubernetesObject => role({ name }, EVERYTHING);

/** The ClusterRole owns these objects, so they are all deleted when the Job deletes that role. */
export function cleanupJob(name: string, roleUid: string, seconds: number): KubernetesObject[] {
  const ownerReferences = [{ apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', name, uid: roleUid }];
  const metadata = { name, namespace: 'default', ownerReferences };
  const env = variables({ ROLE: 'cleanup', SLEEP: `${seconds}s`, JOB: name });
  const containers = [{ name: 'cleanup-agent', image: AGENT_IMAGE, env }];
  const spec = { serviceAccountName: name, restartPolicy: 'OnFailure', tolerations: TOLERATIONS, containers };
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    binding(metadata, name, { kind: 'ServiceAccount', name, namespace: 'default' }),
    { apiVersion: 'batch/v1', kind: 'Job', metadata, spec: { template: { spec } } },
  ];
}
