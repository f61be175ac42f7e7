import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import { TOLERATE_CONTROL_PLANE, TOLERATE_EVERY_TAINT } from '../../../lib/kubernetes/objects';
import type { LocalSettings } from './local-settings';

export const ACCOUNT = 'provisioner';

export interface LocalDriverSpec extends Omit<LocalSettings, 'path'> {
  readonly namespace: string;
  readonly provisioner: string;
  /** The folder that holds the volumes on each node. Nothing else uses it, so its permissions can be restricted. */
  readonly folder: string;
}

const script = (name: string): string => readFileSync(join(__dirname, 'scripts', `${name}.sh`), 'utf8');

// With a grace period, a pod on a node that is down would never terminate, and neither would its namespace.
const NO_GRACE = { terminationGracePeriodSeconds: 0 };

const ON_ANY_NODE = {
  ...NO_GRACE,
  tolerations: [TOLERATE_EVERY_TAINT],
  // A node under disk pressure admits only critical pods, and deleting a volume is how it frees space.
  priorityClassName: 'system-node-critical',
  automountServiceAccountToken: false,
};

const RESTRICTED_CONTEXT = {
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  capabilities: { drop: ['ALL'] },
  seccompProfile: { type: 'RuntimeDefault' },
};

/** The provisioner expects these names for the scripts, and for the helper container whose log it reads. */
export function configFiles({ folder, helperImage }: LocalDriverSpec): Record<string, string> {
  const containers = [{ name: 'helper-pod', image: helperImage, imagePullPolicy: 'IfNotPresent' }];
  const helper = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'helper' }, spec: { ...ON_ANY_NODE, containers } };
  return {
    'config.json': JSON.stringify({ nodePathMap: [{ node: 'DEFAULT_PATH_FOR_NON_LISTED_NODES', paths: [folder] }] }),
    'helper.json': JSON.stringify(helper),
    setup: script('setup'),
    teardown: script('teardown'),
  };
}

export function provisionerArgs(driver: LocalDriverSpec, configMap: pulumi.Input<string>): k8s.apps.v1.DeploymentArgs {
  const { namespace, provisioner, image } = driver;
  const labels = { 'app.kubernetes.io/name': 'local-path-provisioner' };
  const flags = {
    config: '/config/config.json',
    'helper-pod-file': '/config/helper.json',
    'configmap-name': configMap,
    namespace,
    'provisioner-name': provisioner,
    'service-account-name': ACCOUNT,
    // Zero means no limit. A node may be down for longer than the default retries last.
    'provisioning-retry-count': 0,
    'deletion-retry-count': 0,
  };
  const container = {
    name: 'provisioner',
    image,
    command: [
      'local-path-provisioner',
      'start',
      ...Object.entries(flags).map(([flag, value]) => pulumi.interpolate`--${flag}=${value}`),
    ],
    readinessProbe: { httpGet: { path: '/health', port: 8080 }, periodSeconds: 3 },
    resources: { requests: { cpu: '5m', memory: '32Mi' } },
    securityContext: { ...RESTRICTED_CONTEXT, runAsNonRoot: true, runAsUser: 65534, runAsGroup: 65534 },
    volumeMounts: [{ name: 'config', mountPath: '/config', readOnly: true }],
  };
  const spec = {
    ...NO_GRACE,
    serviceAccountName: ACCOUNT,
    enableServiceLinks: false,
    priorityClassName: 'system-cluster-critical',
    // If it tolerated every taint, the pod would be scheduled back onto the node that is being drained.
    tolerations: [TOLERATE_CONTROL_PLANE],
    containers: [container],
    volumes: [{ name: 'config', configMap: { name: configMap } }],
  };
  return {
    metadata: { name: 'provisioner', namespace },
    spec: {
      // The provisioner has no leader election, so two pods would create the same volume twice.
      strategy: { type: 'Recreate' },
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec },
    },
  };
}

/** After a node is rebuilt, the kubelet recreates a volume's folder for root only. This DaemonSet makes it writable. */
export function reopenerArgs({ namespace, folder, helperImage }: LocalDriverSpec): k8s.apps.v1.DaemonSetArgs {
  const labels = { 'app.kubernetes.io/name': 'volume-reopener' };
  const container = {
    name: 'reopener',
    image: helperImage,
    imagePullPolicy: 'IfNotPresent',
    command: ['sh', '-c', script('reopen'), 'reopen', '/volumes'],
    resources: { requests: { cpu: '1m', memory: '4Mi' } },
    securityContext: { ...RESTRICTED_CONTEXT, runAsUser: 0 },
    volumeMounts: [{ name: 'volumes', mountPath: '/volumes' }],
  };
  const volumes = [{ name: 'volumes', hostPath: { path: folder, type: 'DirectoryOrCreate' } }];
  return {
    // Pulumi would otherwise wait for the pod of a node that is down.
    metadata: { name: 'reopener', namespace, annotations: { 'pulumi.com/skipAwait': 'true' } },
    spec: {
      updateStrategy: { rollingUpdate: { maxUnavailable: '100%' } },
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { ...ON_ANY_NODE, containers: [container], volumes } },
    },
  };
}
