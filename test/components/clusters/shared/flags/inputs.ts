// Inputs for Kubernetes 1.36 on EKS Distro. The unit tests check the messages, and the lab has the real programs judge them.
import {
  flagProblems,
  kubeletConfigProblems,
  kubeProxyConfigProblems,
  type Program,
} from '../../../../../components/clusters/shared/flags';

export type Target = Program | 'kubelet.config' | 'kubeProxy.config';

export const FILES = ['audit.yaml', 'a.crt', 'a.key', 'b.crt', 'b.key'];

export function problemsWith(target: Target, input: any, context: object = {}): string[] {
  const { minor, ...rest } = { minor: 36, distribution: 'eks-distro' as const, files: () => FILES, ...context };
  const problems =
    target === 'kubelet.config'
      ? kubeletConfigProblems(input, minor)
      : target === 'kubeProxy.config'
        ? kubeProxyConfigProblems(input, minor)
        : flagProblems(target, input, { minor, ...rest });
  return problems.map(({ path, message }) => `${path}: ${message}`);
}

// prettier-ignore
export const GOOD: [Target, object][] = [
  ['apiServer', {
    'anonymous-auth': 'false', profiling: 'F', 'event-ttl': '1h30m', 'request-timeout': '1.5m', v: '2',
    'max-requests-inflight': '0x200', 'max-mutating-requests-inflight': '1_000', 'goaway-chance': '.001',
    'enable-admission-plugins': ['NodeRestriction,AlwaysPullImages', 'DenyServiceExternalIPs'],
    'disable-admission-plugins': 'DefaultStorageClass', 'authorization-mode': 'Node,RBAC',
    'feature-gates': 'kube:GenericWorkload=true, kube:GangScheduling=1', 'runtime-config': 'scheduling.k8s.io/v1alpha2',
    'audit-policy-file': 'audit.yaml', 'audit-log-path': '/var/log/kubernetes/audit.log', 'audit-log-maxage': '30',
    'audit-webhook-mode': 'unused', 'tls-sni-cert-key': ['a.crt,a.key', '/etc/kubernetes/files/b.crt,b.key:*.example.net,b'],
    'tls-min-version': 'VersionTLS12', 'tls-cipher-suites': 'TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256',
    'kubelet-certificate-authority': '/etc/kubernetes/pki/ca.crt', 'service-node-port-range': '30000+100',
    'oidc-issuer-url': 'https://id.example.net/realm', 'oidc-client-id': 'kubernetes', 'oidc-username-prefix': '',
    'oidc-required-claim': ['groups=a,b', 'hd=example.net'], 'default-watch-cache-size': '100',
  }],
  ['controllerManager', {
    'bind-address': '0.0.0.0', 'terminated-pod-gc-threshold': '10', 'node-monitor-grace-period': '20s', 'cloud-provider': 'external',
    controllers: '*,bootstrapsigner,token-cleaner-controller,-ttl', 'feature-gates': 'RotateKubeletServerCertificate=true',
    'leader-elect-lease-duration': '60s', 'leader-elect-renew-deadline': '40s', 'kube-api-qps': '1e2',
  }],
  ['scheduler', { 'tls-min-version': 'VersionTLS13', 'tls-cipher-suites': 'TLS_AES_256_GCM_SHA384', 'bind-address': '::', profiling: '0', 'tls-cert-file': 'a.crt', 'tls-private-key-file': 'a.key', vmodule: 'sched*=3' }],
  ['etcd', {
    'quota-backend-bytes': '8589934592', 'heartbeat-interval': '200', 'auto-compaction-retention': '8h', 'log-level': 'INFO',
    'listen-metrics-urls': 'http://0.0.0.0:2381,http://localhost:2382', 'feature-gates': 'StopGRPCServiceOnDefrag=true',
    'experimental-compaction-batch-limit': '500', 'cipher-suites': 'TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256', metrics: 'extensive',
  }],
  ['kubelet', {
    'node-labels': ['tier=web,gpu,topology.kubernetes.io/zone=a', 'node.kubernetes.io/pool=,x.kubelet.kubernetes.io/y=z'],
    'register-with-taints': 'a=b:NoSchedule,c:NoExecute', 'max-pods': '200', 'system-reserved': 'cpu=500m, memory=1Gi',
    'eviction-hard': 'memory.available<5%,nodefs.available<1Gi', 'eviction-soft': 'memory.available<1Gi',
    'eviction-soft-grace-period': 'memory.available=1m30s', 'resolv-conf': '', 'seccomp-default': 'true',
  }],
  ['kubelet.config', {
    maxPods: 200, somethingNew: 1, syncFrequency: '0s', registryBurst: 0, hairpinMode: '', clusterDNS: null,
    evictionHard: { 'memory.available': '200Mi', 'nodefs.available': '0%' }, kubeReserved: { cpu: '1', memory: '1.5Gi' },
    shutdownGracePeriod: '30s', shutdownGracePeriodCriticalPods: '30s', imageGCHighThresholdPercent: 81, imageMaximumGCAge: '168h',
    serializeImagePulls: false, maxParallelImagePulls: 5, featureGates: { MemoryQoS: true }, memorySwap: { swapBehavior: 'NoSwap' },
    logging: { flushFrequency: 0, verbosity: 2, options: { json: { infoBufferSize: '0' } } },
    registerWithTaints: [{ key: 'a', effect: 'NoSchedule' }], reservedMemory: [{ numaNode: 0, limits: { memory: 1024 } }],
  }],
  ['kubeProxy.config', {
    mode: 'ipvs', ipvs: { strictARP: true, scheduler: 'lc', syncPeriod: '0s' }, iptables: { minSyncPeriod: '1h' },
    metricsBindAddress: '0.0.0.0', healthzBindAddress: '[::]:10256', conntrack: { maxPerCore: 0, min: null },
    nodePortAddresses: ['primary'], somethingNew: true,
  }],
];

// prettier-ignore
export const BAD: [Target, object, RegExp][] = [
  ['apiServer', { 'enable-admission-plugins': 'NodeRestriction', alwayspullimages: '' }, /^alwayspullimages: .*at a comma.*in quotes$/],
  ['apiServer', { profiling: 'no' }, /^profiling: must be true or false, not "no"$/],
  ['apiServer', { 'audit-policy-file': '/etc/kubernetes/policy.yaml', 'audit-log-path': '-' }, /not mounted.*"files: { policy.yaml: .\/policy.yaml }"/],
  ['apiServer', { 'tls-sni-cert-key': ['a.crt,a.key', 'b.crt,other.pem:example.net'] }, /other.pem is not in cluster.files/],
  ['apiServer', { 'tls-sni-cert-key': 'a.crt' }, /must be CERTIFICATE,KEY/],
  ['apiServer', { 'audit-log-max-age': '7' }, /is not a flag of kube-apiserver .*"audit-log-maxage"/],
  ['apiServer', { 'cloud-provider': 'external' }, /only until Kubernetes 1.32/],
  ['apiServer', { 'event-ttl': '1d' }, /largest unit is the hour/],
  ['apiServer', { 'service-node-port-range': '32767-30000' }, /a range of ports/],
  ['apiServer', { 'enable-admission-plugins': 'NodeRestriction,PodSecurityPolicy' }, /PodSecurityPolicy is not an admission plugin/],
  ['apiServer', { 'enable-admission-plugins': 'NodeRestriction, AlwaysPullImages' }, /has a space/],
  ['apiServer', { 'enable-admission-plugins': 'EventRateLimit' }, /set admission-control-config-file/],
  ['apiServer', { 'disable-admission-plugins': 'NodeRestriction' }, /the cluster's own enable-admission-plugins/],
  ['apiServer', { 'feature-gates': 'EphemeralContainers=true' }, /EphemeralContainers is not a feature gate/],
  ['apiServer', { 'feature-gates': 'GangScheduling=true' }, /set GenericWorkload=true too/],
  ['apiServer', { 'oidc-groups-claim': 'groups' }, /needs oidc-issuer-url and oidc-client-id/],
  ['apiServer', { 'oidc-issuer-url': 'http://id.example.net', 'oidc-client-id': 'a' }, /an https URL/],
  ['apiServer', { 'authorization-mode': 'Node,RBAC,Webhook' }, /needs authorization-webhook-config-file/],
  ['apiServer', { 'audit-log-path': '-', 'audit-log-format': 'text' }, /one of json, legacy/],
  ['apiServer', { 'runtime-config': 'batch/v2alpha1=true' }, /batch\/v2alpha1 is not an API version/],
  ['apiServer', { 'enable-admission-plugins': 'NodeRestriction,' }, /a comma with no name after it/],
  ['apiServer', { 'cors-allowed-origins': '.*' }, /tied to both ends/],
  ['apiServer', { 'goaway-chance': '0.1' }, /from 0 to 0.02/],
  ['controllerManager', { controllers: '*,tokencleanr' }, /did you mean "tokencleaner"/],
  ['controllerManager', { 'pod-eviction-timeout': '1m' }, /is not a flag of kube-controller-manager/],
  ['controllerManager', { 'tls-min-version': 'TLS1.2' }, /one of VersionTLS10/],
  ['scheduler', { 'tls-cipher-suites': 'TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384' }, /a suite that HTTP\/2 requires/],
  ['scheduler', { 'bind-address': 'localhost' }, /an IP address/],
  ['scheduler', { 'feature-gates': 'NodeSwap=false' }, /NodeSwap is locked to true/],
  ['controllerManager', { 'leader-elect-renew-deadline': '20s' }, /less than leader-elect-lease-duration \(15s\)/],
  ['scheduler', { 'client-ca-file': '/etc/kubernetes/pki/ca.crt' }, /not mounted in the pod of kube-scheduler/],
  ['etcd', { 'quota-backend-bytes': '8Gi' }, /a whole number without a unit/],
  ['etcd', { 'election-timeout': '5s' }, /a whole number without a unit/],
  ['etcd', { 'heartbeat-interval': '500' }, /^heartbeat-interval: election-timeout \(1000\) must be at least 5 times/],
  ['etcd', { 'listen-metrics-urls': '0.0.0.0:2381' }, /URLs with a port/],
  ['etcd', { 'auto-compaction-retention': '1d' }, /a count, or a duration/],
  ['etcd', { 'enable-v2': 'false' }, /only until Kubernetes 1.35/],
  ['etcd', { 'experimental-initial-corrupt-check': 'true' }, /has become the feature gate/],
  ['etcd', { 'experimental-watch-progress-notify-interval': '5s' }, /which the cluster sets/],
  ['etcd', { 'tls-min-version': 'VersionTLS12' }, /one of TLS1.2, TLS1.3/],
  ['kubelet', { 'node-labels': 'node-role.kubernetes.io/worker=true' }, /^node-labels: .*the pool's labels$/],
  ['kubelet', { 'node-labels': 'rack=row 1' }, /must be labels such as/],
  ['kubelet', { 'pod-infra-container-image': 'pause' }, /only until Kubernetes 1.34/],
  ['kubelet', { 'eviction-hard': 'memory.available=1Gi' }, /memory.available<500Mi/],
  ['kubelet', { 'register-with-taints': 'a=b:noschedule' }, /must be taints/],
  ['kubelet', { 'image-gc-high-threshold': '70' }, /^image-gc-high-threshold: imageGCLowThresholdPercent \(80\) must be less/],
  ['kubelet.config', { maxPods: '200' }, /^maxPods: must be a whole number, not the text "200"$/],
  ['kubelet.config', { failSwapOn: 'no' }, /true or false/],
  ['kubelet.config', { clusterDNS: '192.0.2.53' }, /must be a list/],
  ['kubelet.config', { shutdownGracePeriod: 30 }, /a duration with its unit/],
  ['kubelet.config', { shutdownGracePeriodCriticalPods: '10s' }, /at most shutdownGracePeriod \(0s\)/],
  ['kubelet.config', { systemReserved: { cpu: 1 } }, /^systemReserved.cpu: must be text in quotes/],
  ['kubelet.config', { kubeReserved: { memory: '1GB' } }, /memory must be a quantity/],
  ['kubelet.config', { evictionHard: { 'memory.free': '1Gi' } }, /a key must be one of memory.available/],
  ['kubelet.config', { maxParallelImagePulls: 5 }, /set serializeImagePulls to false/],
  ['kubelet.config', { enforceNodeAllocatable: ['pods', 'kube-reserved'] }, /needs kubeReservedCgroup/],
  ['kubelet.config', { memorySwap: { swapBehavior: 'UnlimitedSwap' } }, /one of NoSwap, LimitedSwap/],
  ['kubelet.config', { registerWithTaints: [{ key: 'a', effect: 'Never' }] }, /^registerWithTaints: must be one of NoSchedule/],
  ['kubelet.config', { featureGates: { nodeSwap: true } }, /did you mean "NodeSwap"/],
  ['kubeProxy.config', { mode: 'IPVS' }, /did you mean "ipvs"/],
  ['kubeProxy.config', { ipvs: { strictARP: 'true' } }, /^ipvs.strictARP: must be true or false/],
  ['kubeProxy.config', { iptables: { minSyncPeriod: '1m' } }, /at most iptables.syncPeriod \(30s\)/],
  ['kubeProxy.config', { metricsBindAddress: ':10249' }, /an IP address with an optional port/],
  ['kubeProxy.config', { nodePortAddresses: ['192.0.2.1'] }, /a range such as/],
];
