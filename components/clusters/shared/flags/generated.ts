// Written by scripts/flags/main.ts. A row has a section, a type, a range of minor versions, and names.
export const NEWEST_MINOR = 36;

export const ROWS: string = `
admissionPlugin name 32-36 AlwaysAdmit AlwaysDeny AlwaysPullImages CertificateApproval CertificateSigning
admissionPlugin name 32-36 CertificateSubjectRestriction ClusterTrustBundleAttest DefaultIngressClass
admissionPlugin name 32-36 DefaultStorageClass DefaultTolerationSeconds DenyServiceExternalIPs EventRateLimit
admissionPlugin name 32-36 ExtendedResourceToleration ImagePolicyWebhook LimitPodHardAntiAffinityTopology LimitRanger
admissionPlugin name 32-36 MutatingAdmissionPolicy MutatingAdmissionWebhook NamespaceAutoProvision NamespaceExists
admissionPlugin name 32-36 NamespaceLifecycle NodeRestriction OwnerReferencesPermissionEnforcement
admissionPlugin name 32-36 PersistentVolumeClaimResize PodNodeSelector PodSecurity PodTolerationRestriction Priority
admissionPlugin name 32-36 ResourceQuota RuntimeClass ServiceAccount StorageObjectInUseProtection TaintNodesByCondition
admissionPlugin name 32-36 ValidatingAdmissionPolicy ValidatingAdmissionWebhook
admissionPlugin name 33-36 PodTopologyLabels
admissionPlugin name 35-36 NodeDeclaredFeatureValidator
admissionPlugin name 36-36 JobValidation PodGroupProtection PodGroupWorkloadExists PodResizeValidator
apiServer Level 32-36 v
apiServer bool 32-36 aggregator-reject-forwarding-redirect allow-privileged anonymous-auth
apiServer bool 32-36 audit-log-batch-throttle-enable audit-log-compress audit-log-truncate-enabled
apiServer bool 32-36 audit-webhook-batch-throttle-enable audit-webhook-truncate-enabled contention-profiling
apiServer bool 32-36 disable-http2-serving enable-aggregator-routing enable-bootstrap-token-auth
apiServer bool 32-36 enable-garbage-collector enable-logs-handler enable-priority-and-fairness
apiServer bool 32-36 encryption-provider-config-automatic-reload help log-json-split-stream log-text-split-stream
apiServer bool 32-36 permit-address-sharing permit-port-sharing profiling service-account-extend-token-expiration
apiServer bool 32-36 service-account-lookup shutdown-send-retry-after version watch-cache
apiServer bool 33-36 emulation-forward-compatible runtime-config-emulation-forward-compatible
apiServer colonSeparatedMultimapStringString 32-36 feature-gates
apiServer duration 32-36 audit-log-batch-max-wait audit-webhook-batch-initial-backoff audit-webhook-batch-max-wait
apiServer duration 32-36 audit-webhook-initial-backoff authentication-token-webhook-cache-ttl
apiServer duration 32-36 authorization-webhook-cache-authorized-ttl authorization-webhook-cache-unauthorized-ttl
apiServer duration 32-36 etcd-compaction-interval etcd-count-metric-poll-period etcd-db-metric-poll-interval
apiServer duration 32-36 etcd-healthcheck-timeout etcd-readycheck-timeout event-ttl kubelet-timeout livez-grace-period
apiServer duration 32-36 log-flush-frequency request-timeout service-account-max-token-expiration
apiServer duration 32-36 shutdown-delay-duration shutdown-watch-termination-grace-period storage-initialization-timeout
apiServer duration 34-36 coordinated-leadership-lease-duration coordinated-leadership-renew-deadline
apiServer duration 34-36 coordinated-leadership-retry-period
apiServer float 32-36 goaway-chance
apiServer float32 32-36 audit-log-batch-throttle-qps audit-webhook-batch-throttle-qps
apiServer int 32-36 apiserver-count audit-log-batch-buffer-size audit-log-batch-max-size audit-log-batch-throttle-burst
apiServer int 32-36 audit-log-maxage audit-log-maxbackup audit-log-maxsize audit-log-truncate-max-batch-size
apiServer int 32-36 audit-log-truncate-max-event-size audit-webhook-batch-buffer-size audit-webhook-batch-max-size
apiServer int 32-36 audit-webhook-batch-throttle-burst audit-webhook-truncate-max-batch-size
apiServer int 32-36 audit-webhook-truncate-max-event-size default-not-ready-toleration-seconds
apiServer int 32-36 default-unreachable-toleration-seconds default-watch-cache-size delete-collection-workers
apiServer int 32-36 http2-max-streams-per-connection kubelet-port kubelet-read-only-port kubernetes-service-node-port
apiServer int 32-36 lease-reuse-duration-seconds max-connection-bytes-per-sec max-mutating-requests-inflight
apiServer int 32-36 max-requests-inflight min-request-timeout secure-port
apiServer int32Slice 36-36 tls-curve-preferences
apiServer ip 32-36 advertise-address bind-address
apiServer mapStringString 32-36 oidc-required-claim runtime-config
apiServer namedCertKey 32-36 tls-sni-cert-key
apiServer pattern=N,... 32-36 vmodule
apiServer portRange 32-36 service-node-port-range
apiServer quantity 32-36 log-json-info-buffer-size log-text-info-buffer-size
apiServer string 32-32 cloud-config cloud-provider
apiServer string 32-36 admission-control-config-file allow-metric-labels-manifest audit-log-format audit-log-mode
apiServer string 32-36 audit-log-path audit-log-version audit-policy-file audit-webhook-config-file audit-webhook-mode
apiServer string 32-36 audit-webhook-version authentication-config authentication-token-webhook-config-file
apiServer string 32-36 authentication-token-webhook-version authorization-config authorization-policy-file
apiServer string 32-36 authorization-webhook-config-file authorization-webhook-version cert-dir client-ca-file
apiServer string 32-36 debug-socket-path egress-selector-config-file encryption-provider-config endpoint-reconciler-type
apiServer string 32-36 etcd-cafile etcd-certfile etcd-keyfile etcd-prefix external-hostname
apiServer string 32-36 kubelet-certificate-authority kubelet-client-certificate kubelet-client-key logging-format
apiServer string 32-36 oidc-ca-file oidc-client-id oidc-groups-claim oidc-groups-prefix oidc-issuer-url
apiServer string 32-36 oidc-username-claim oidc-username-prefix peer-advertise-ip peer-advertise-port peer-ca-file
apiServer string 32-36 proxy-client-cert-file proxy-client-key-file requestheader-client-ca-file
apiServer string 32-36 service-account-jwks-uri service-account-signing-endpoint service-account-signing-key-file
apiServer string 32-36 service-cluster-ip-range show-hidden-metrics-for-version storage-backend storage-media-type
apiServer string 32-36 tls-cert-file tls-min-version tls-private-key-file token-auth-file tracing-config-file
apiServer stringArray 32-36 service-account-issuer service-account-key-file
apiServer stringToString 32-36 allow-metric-labels
apiServer strings 32-36 admission-control api-audiences authorization-mode cors-allowed-origins
apiServer strings 32-36 disable-admission-plugins disabled-metrics emulated-version enable-admission-plugins
apiServer strings 32-36 etcd-servers etcd-servers-overrides kubelet-preferred-address-types oidc-signing-algs
apiServer strings 32-36 requestheader-allowed-names requestheader-extra-headers-prefix requestheader-group-headers
apiServer strings 32-36 requestheader-uid-headers requestheader-username-headers strict-transport-security-directives
apiServer strings 32-36 tls-cipher-suites watch-cache-sizes
apiServer strings 35-36 min-compatibility-version
apiVersion name 32-33 networking.k8s.io/v1alpha1
apiVersion name 32-34 storagemigration.k8s.io/v1alpha1
apiVersion name 32-35 autoscaling/v2beta1 autoscaling/v2beta2 scheduling.k8s.io/v1alpha1
apiVersion name 32-36 admission.k8s.io/v1 admission.k8s.io/v1beta1 admissionregistration.k8s.io/v1
apiVersion name 32-36 admissionregistration.k8s.io/v1alpha1 admissionregistration.k8s.io/v1beta1 apidiscovery.k8s.io/v2
apiVersion name 32-36 apidiscovery.k8s.io/v2beta1 apiextensions.k8s.io/v1 apiextensions.k8s.io/v1beta1
apiVersion name 32-36 apiregistration.k8s.io/v1 apiregistration.k8s.io/v1beta1 apps/v1 apps/v1beta1 apps/v1beta2
apiVersion name 32-36 authentication.k8s.io/v1 authentication.k8s.io/v1alpha1 authentication.k8s.io/v1beta1
apiVersion name 32-36 authorization.k8s.io/v1 authorization.k8s.io/v1beta1 autoscaling/v1 autoscaling/v2 batch/v1
apiVersion name 32-36 batch/v1beta1 certificates.k8s.io/v1 certificates.k8s.io/v1alpha1 certificates.k8s.io/v1beta1
apiVersion name 32-36 coordination.k8s.io/v1 coordination.k8s.io/v1alpha2 coordination.k8s.io/v1beta1
apiVersion name 32-36 discovery.k8s.io/v1 discovery.k8s.io/v1beta1 events.k8s.io/v1 events.k8s.io/v1beta1
apiVersion name 32-36 extensions/v1beta1 flowcontrol.apiserver.k8s.io/v1 flowcontrol.apiserver.k8s.io/v1beta1
apiVersion name 32-36 flowcontrol.apiserver.k8s.io/v1beta2 flowcontrol.apiserver.k8s.io/v1beta3
apiVersion name 32-36 imagepolicy.k8s.io/v1alpha1 internal.apiserver.k8s.io/v1alpha1 networking.k8s.io/v1
apiVersion name 32-36 networking.k8s.io/v1beta1 node.k8s.io/v1 node.k8s.io/v1alpha1 node.k8s.io/v1beta1 policy/v1
apiVersion name 32-36 policy/v1beta1 rbac.authorization.k8s.io/v1 rbac.authorization.k8s.io/v1alpha1
apiVersion name 32-36 rbac.authorization.k8s.io/v1beta1 resource.k8s.io/v1alpha3 resource.k8s.io/v1beta1
apiVersion name 32-36 scheduling.k8s.io/v1 scheduling.k8s.io/v1beta1 storage.k8s.io/v1 storage.k8s.io/v1alpha1
apiVersion name 32-36 storage.k8s.io/v1beta1
apiVersion name 33-36 resource.k8s.io/v1beta2
apiVersion name 34-36 resource.k8s.io/v1
apiVersion name 35-36 storagemigration.k8s.io/v1beta1
apiVersion name 36-36 scheduling.k8s.io/v1alpha2
cipherSuite name 32-36 TLS_AES_128_GCM_SHA256 TLS_AES_256_GCM_SHA384 TLS_CHACHA20_POLY1305_SHA256
cipherSuite name 32-36 TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256
cipherSuite name 32-36 TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256 TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA
cipherSuite name 32-36 TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384 TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305
cipherSuite name 32-36 TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256 TLS_ECDHE_ECDSA_WITH_RC4_128_SHA
cipherSuite name 32-36 TLS_ECDHE_RSA_WITH_3DES_EDE_CBC_SHA TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA
cipherSuite name 32-36 TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256 TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
cipherSuite name 32-36 TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
cipherSuite name 32-36 TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305 TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256
cipherSuite name 32-36 TLS_ECDHE_RSA_WITH_RC4_128_SHA TLS_RSA_WITH_3DES_EDE_CBC_SHA TLS_RSA_WITH_AES_128_CBC_SHA
cipherSuite name 32-36 TLS_RSA_WITH_AES_128_CBC_SHA256 TLS_RSA_WITH_AES_128_GCM_SHA256 TLS_RSA_WITH_AES_256_CBC_SHA
cipherSuite name 32-36 TLS_RSA_WITH_AES_256_GCM_SHA384 TLS_RSA_WITH_RC4_128_SHA
controller name 32-36 attachdetach bootstrap-signer-controller bootstrapsigner
controller name 32-36 certificatesigningrequest-approving-controller certificatesigningrequest-cleaner-controller
controller name 32-36 certificatesigningrequest-signing-controller cloud-node-lifecycle cloud-node-lifecycle-controller
controller name 32-36 clusterrole-aggregation clusterrole-aggregation-controller cronjob cronjob-controller csrapproving
controller name 32-36 csrcleaner csrsigning daemonset daemonset-controller deployment deployment-controller disruption
controller name 32-36 disruption-controller endpoint endpoints-controller endpointslice endpointslice-controller
controller name 32-36 endpointslice-mirroring-controller endpointslicemirroring ephemeral-volume
controller name 32-36 ephemeral-volume-controller garbage-collector-controller garbagecollector
controller name 32-36 horizontal-pod-autoscaler-controller horizontalpodautoscaling job job-controller
controller name 32-36 kube-apiserver-serving-clustertrustbundle-publisher-controller
controller name 32-36 legacy-service-account-token-cleaner legacy-serviceaccount-token-cleaner-controller namespace
controller name 32-36 namespace-controller node-ipam-controller node-lifecycle-controller node-route-controller nodeipam
controller name 32-36 nodelifecycle persistentvolume-attach-detach-controller persistentvolume-binder
controller name 32-36 persistentvolume-binder-controller persistentvolume-expander persistentvolume-expander-controller
controller name 32-36 persistentvolume-protection-controller persistentvolumeclaim-protection-controller
controller name 32-36 pod-garbage-collector-controller podgc pv-protection pvc-protection replicaset
controller name 32-36 replicaset-controller replicationcontroller replicationcontroller-controller
controller name 32-36 resource-claim-controller resourceclaim-controller resourcequota resourcequota-controller
controller name 32-36 root-ca-cert-publisher root-ca-certificate-publisher-controller route selinux-warning-controller
controller name 32-36 service service-cidr-controller service-lb-controller serviceaccount serviceaccount-controller
controller name 32-36 serviceaccount-token serviceaccount-token-controller statefulset statefulset-controller
controller name 32-36 storage-version-gc storage-version-migrator-controller storageversion-garbage-collector-controller
controller name 32-36 svm taint-eviction-controller token-cleaner-controller tokencleaner ttl ttl-after-finished
controller name 32-36 ttl-after-finished-controller ttl-controller validatingadmissionpolicy-status-controller
controller name 32-36 volumeattributesclass-protection-controller
controller name 33-36 device-taint-eviction-controller
controller name 34-36 podcertificaterequest-cleaner-controller
controller name 36-36 podgroup-protection-controller resourcepoolstatusrequest-controller
controllerManager Level 32-36 v
controllerManager bool 32-36 allocate-node-cidrs allow-untagged-cloud authentication-skip-lookup
controllerManager bool 32-36 authentication-tolerate-lookup-failure configure-cloud-routes contention-profiling
controllerManager bool 32-36 disable-attach-detach-reconcile-sync disable-force-detach-on-timeout disable-http2-serving
controllerManager bool 32-36 enable-dynamic-provisioning enable-garbage-collector enable-hostpath-provisioner
controllerManager bool 32-36 enable-leader-migration help leader-elect log-json-split-stream log-text-split-stream
controllerManager bool 32-36 permit-address-sharing permit-port-sharing profiling use-service-account-credentials
controllerManager bool 32-36 version
controllerManager colonSeparatedMultimapStringString 32-36 feature-gates
controllerManager duration 32-36 attach-detach-reconcile-sync-period authentication-token-webhook-cache-ttl
controllerManager duration 32-36 authorization-webhook-cache-authorized-ttl authorization-webhook-cache-unauthorized-ttl
controllerManager duration 32-36 cluster-signing-duration controller-start-interval endpoint-updates-batch-period
controllerManager duration 32-36 endpointslice-updates-batch-period horizontal-pod-autoscaler-cpu-initialization-period
controllerManager duration 32-36 horizontal-pod-autoscaler-downscale-stabilization
controllerManager duration 32-36 horizontal-pod-autoscaler-initial-readiness-delay horizontal-pod-autoscaler-sync-period
controllerManager duration 32-36 leader-elect-lease-duration leader-elect-renew-deadline leader-elect-retry-period
controllerManager duration 32-36 legacy-service-account-token-clean-up-period log-flush-frequency min-resync-period
controllerManager duration 32-36 mirroring-endpointslice-updates-batch-period namespace-sync-period
controllerManager duration 32-36 node-monitor-grace-period node-monitor-period node-startup-grace-period
controllerManager duration 32-36 node-sync-period pvclaimbinder-sync-period resource-quota-sync-period
controllerManager duration 32-36 route-reconciliation-period
controllerManager duration 35-36 controller-shutdown-timeout
controllerManager float 32-36 horizontal-pod-autoscaler-tolerance
controllerManager float32 32-36 kube-api-qps node-eviction-rate secondary-node-eviction-rate unhealthy-zone-threshold
controllerManager int 32-36 http2-max-streams-per-connection secure-port
controllerManager int32 32-36 concurrent-cron-job-syncs concurrent-daemonset-syncs concurrent-deployment-syncs
controllerManager int32 32-36 concurrent-endpoint-syncs concurrent-ephemeralvolume-syncs concurrent-gc-syncs
controllerManager int32 32-36 concurrent-horizontal-pod-autoscaler-syncs concurrent-job-syncs concurrent-namespace-syncs
controllerManager int32 32-36 concurrent-rc-syncs concurrent-replicaset-syncs concurrent-resource-quota-syncs
controllerManager int32 32-36 concurrent-service-endpoint-syncs concurrent-service-syncs
controllerManager int32 32-36 concurrent-serviceaccount-token-syncs concurrent-statefulset-syncs
controllerManager int32 32-36 concurrent-ttl-after-finished-syncs concurrent-validating-admission-policy-status-syncs
controllerManager int32 32-36 kube-api-burst large-cluster-size-threshold max-endpoints-per-slice
controllerManager int32 32-36 mirroring-concurrent-service-endpoint-syncs mirroring-max-endpoints-per-subset
controllerManager int32 32-36 node-cidr-mask-size node-cidr-mask-size-ipv4 node-cidr-mask-size-ipv6
controllerManager int32 32-36 pv-recycler-increment-timeout-nfs pv-recycler-minimum-timeout-hostpath
controllerManager int32 32-36 pv-recycler-minimum-timeout-nfs pv-recycler-timeout-increment-hostpath
controllerManager int32 32-36 terminated-pod-gc-threshold
controllerManager int32 35-36 concurrent-device-taint-eviction-syncs
controllerManager int32 36-36 concurrent-resourceclaim-syncs
controllerManager int32Slice 36-36 tls-curve-preferences
controllerManager ip 32-36 bind-address
controllerManager namedCertKey 32-36 tls-sni-cert-key
controllerManager pattern=N,... 32-36 vmodule
controllerManager quantity 32-36 log-json-info-buffer-size log-text-info-buffer-size
controllerManager string 32-36 allow-metric-labels-manifest authentication-kubeconfig authorization-kubeconfig cert-dir
controllerManager string 32-36 cidr-allocator-type client-ca-file cloud-config cloud-provider cluster-cidr cluster-name
controllerManager string 32-36 cluster-signing-cert-file cluster-signing-key-file
controllerManager string 32-36 cluster-signing-kube-apiserver-client-cert-file
controllerManager string 32-36 cluster-signing-kube-apiserver-client-key-file cluster-signing-kubelet-client-cert-file
controllerManager string 32-36 cluster-signing-kubelet-client-key-file cluster-signing-kubelet-serving-cert-file
controllerManager string 32-36 cluster-signing-kubelet-serving-key-file cluster-signing-legacy-unknown-cert-file
controllerManager string 32-36 cluster-signing-legacy-unknown-key-file external-cloud-volume-plugin
controllerManager string 32-36 flex-volume-plugin-dir kube-api-content-type kubeconfig leader-elect-resource-lock
controllerManager string 32-36 leader-elect-resource-name leader-elect-resource-namespace leader-migration-config
controllerManager string 32-36 logging-format master pv-recycler-pod-template-filepath-hostpath
controllerManager string 32-36 pv-recycler-pod-template-filepath-nfs requestheader-client-ca-file root-ca-file
controllerManager string 32-36 service-account-private-key-file service-cluster-ip-range show-hidden-metrics-for-version
controllerManager string 32-36 tls-cert-file tls-min-version tls-private-key-file
controllerManager stringToString 32-36 allow-metric-labels
controllerManager strings 32-36 authorization-always-allow-paths controllers disabled-metrics emulated-version
controllerManager strings 32-36 requestheader-allowed-names requestheader-extra-headers-prefix
controllerManager strings 32-36 requestheader-group-headers requestheader-uid-headers requestheader-username-headers
controllerManager strings 32-36 tls-cipher-suites
controllerManager strings 35-36 min-compatibility-version
etcd bool 32-35 enable-v2
etcd bool 32-36 auto-tls client-cert-auth enable-grpc-gateway enable-log-rotation enable-pprof
etcd bool 32-36 experimental-compact-hash-check-enabled experimental-enable-distributed-tracing
etcd bool 32-36 experimental-enable-lease-checkpoint experimental-enable-lease-checkpoint-persist
etcd bool 32-36 experimental-initial-corrupt-check experimental-memory-mlock
etcd bool 32-36 experimental-peer-skip-client-san-verification experimental-stop-grpc-service-on-defrag
etcd bool 32-36 experimental-txn-mode-write-with-shared-buffer force-new-cluster initial-election-tick-advance
etcd bool 32-36 peer-auto-tls peer-client-cert-auth pre-vote socket-reuse-address socket-reuse-port
etcd bool 32-36 strict-reconfig-check unsafe-no-fsync version
etcd bool 36-36 discovery-insecure-skip-tls-verify discovery-insecure-transport enable-distributed-tracing memory-mlock
etcd bool 36-36 peer-skip-client-san-verification
etcd duration 32-36 backend-batch-interval experimental-compact-hash-check-time experimental-compaction-sleep-interval
etcd duration 32-36 experimental-corrupt-check-time experimental-downgrade-check-time
etcd duration 32-36 experimental-warning-apply-duration experimental-watch-progress-notify-interval
etcd duration 32-36 grpc-keepalive-interval grpc-keepalive-min-time grpc-keepalive-timeout raft-read-timeout
etcd duration 32-36 raft-write-timeout
etcd duration 36-36 compact-hash-check-time compaction-sleep-interval corrupt-check-time discovery-dial-timeout
etcd duration 36-36 discovery-keepalive-time discovery-keepalive-timeout discovery-request-timeout downgrade-check-time
etcd duration 36-36 experimental-warning-unary-request-duration warning-apply-duration warning-unary-request-duration
etcd duration 36-36 watch-progress-notify-interval
etcd int 32-36 backend-batch-limit experimental-compaction-batch-limit experimental-distributed-tracing-sampling-rate
etcd int 36-36 compaction-batch-limit distributed-tracing-sampling-rate max-learners
etcd int64 32-36 quota-backend-bytes
etcd string 32-35 experimental-enable-v2v3 proxy
etcd string 32-36 auth-token auto-compaction-mode auto-compaction-retention backend-bbolt-freelist-type cert-file
etcd string 32-36 cipher-suites client-cert-allowed-hostname client-cert-file client-crl-file client-key-file
etcd string 32-36 cluster-active-size cluster-remove-delay cluster-sync-interval config config-file cors data-dir
etcd string 32-36 discovery discovery-fallback discovery-proxy discovery-srv discovery-srv-name
etcd string 32-36 experimental-distributed-tracing-address experimental-distributed-tracing-instance-id
etcd string 32-36 experimental-distributed-tracing-service-name force host-whitelist initial-cluster
etcd string 32-36 initial-cluster-state initial-cluster-token key-file log-level log-outputs log-rotation-config-json
etcd string 32-36 logger max-result-buffer max-retry-attempts metrics name peer-cert-allowed-cn
etcd string 32-36 peer-cert-allowed-hostname peer-cert-file peer-client-cert-file peer-client-key-file peer-crl-file
etcd string 32-36 peer-election-timeout peer-heartbeat-interval peer-key-file peer-trusted-ca-file retry-interval
etcd string 32-36 snapshot tls-max-version tls-min-version trusted-ca-file v v2-deprecation vv wal-dir
etcd string 36-36 discovery-cacert discovery-cert discovery-endpoints discovery-key discovery-password discovery-token
etcd string 36-36 discovery-user distributed-tracing-address distributed-tracing-instance-id
etcd string 36-36 distributed-tracing-service-name feature-gates log-format
etcd uint 32-35 proxy-dial-timeout proxy-failure-wait proxy-read-timeout proxy-refresh-interval proxy-write-timeout
etcd uint 32-36 auth-token-ttl bcrypt-cost election-timeout experimental-bootstrap-defrag-threshold-megabytes
etcd uint 32-36 heartbeat-interval max-request-bytes max-snapshots max-txn-ops max-wals self-signed-cert-validity
etcd uint 36-36 bootstrap-defrag-threshold-megabytes
etcd uint32 32-36 max-concurrent-streams
etcd uint64 32-36 experimental-snapshot-catchup-entries snapshot-count
etcd uint64 36-36 snapshot-catchup-entries
etcd urls 32-36 advertise-client-urls initial-advertise-peer-urls listen-client-http-urls listen-client-urls
etcd urls 32-36 listen-metrics-urls listen-peer-urls
etcdGate off 36-36 AllAlpha AllBeta CompactHashCheck InitialCorruptCheck LeaseCheckpoint LeaseCheckpointPersist
etcdGate off 36-36 SetMemberLocalAddr StopGRPCServiceOnDefrag
etcdGate on 36-36 TxnModeWriteWithSharedBuffer
gate locked-off 32-34 AllowServiceLBStatusOnNonLB
gate locked-off 33-35 WatchFromStorageWithoutResourceVersion
gate locked-off 35-36 AllowOverwriteTerminationGracePeriodSeconds
gate locked-off 36-36 GitRepoVolumeDriver SeparateCacheWatchRPC
gate locked-on 32-32 APIListChunking AdmissionWebhookMatchConditions AggregatedDiscoveryEndpoint AppArmor AppArmorFields
gate locked-on 32-32 CPUManager DisableCloudProviders DisableKubeletCloudCredentialProviders EfficientWatchResumption
gate locked-on 32-32 JobPodFailurePolicy KubeProxyDrainingTerminatingNodes PDBUnhealthyPodEvictionPolicy
gate locked-on 32-32 PersistentVolumeLastPhaseTransitionTime RemainingItemCount WatchBookmark
gate locked-on 32-33 DevicePluginCDIDevices ElasticIndexedJob PodDisruptionConditions StatefulSetStartOrdinal
gate locked-on 32-34 ComponentSLIs CronJobsScheduledAnnotation LoadBalancerIPMode PodIndexLabel SizeMemoryBackedVolumes
gate locked-on 32-34 StatefulSetAutoDeletePVC StrictCostEnforcementForVAP StrictCostEnforcementForWebhooks
gate locked-on 32-35 MemoryManager StructuredAuthorizationConfiguration
gate locked-on 32-36 CustomResourceFieldSelectors LogarithmicScaleDown PodSchedulingReadiness RetryGenerateName
gate locked-on 32-36 ServiceAccountTokenJTI ServiceAccountTokenNodeBindingValidation ServiceAccountTokenPodNodeInfo
gate locked-on 33-35 CSIMigrationPortworx HonorPVReclaimPolicy ServiceTrafficDistribution TopologyAwareHints
gate locked-on 33-36 AnyVolumeDataSource BtreeWatchCache CPUManagerPolicyOptions CRDValidationRatcheting
gate locked-on 33-36 JobBackoffLimitPerIndex JobSuccessPolicy MatchLabelKeysInPodAffinity NFTablesProxyMode
gate locked-on 33-36 NodeInclusionPolicyInPodTopologySpread RecursiveReadOnlyMounts ServiceAccountTokenNodeBinding
gate locked-on 33-36 SidecarContainers
gate locked-on 34-34 ProbeHostPodSecurityStandards
gate locked-on 34-36 APIServerTracing AnonymousAuthConfigurableEndpoints AuthorizeNodeWithSelectors
gate locked-on 34-36 AuthorizeWithSelectors ConsistentListFromCache JobPodReplacementPolicy KubeletCgroupDriverFromCRI
gate locked-on 34-36 KubeletTracing MultiCIDRServiceAllocator NodeSwap OrderedNamespaceDeletion PodLifecycleSleepAction
gate locked-on 34-36 PodLifecycleSleepActionAllowZero RecoverVolumeExpansionFailure RelaxedDNSSearchValidation
gate locked-on 34-36 RelaxedEnvironmentVariableValidation ResilientWatchCacheInitialization SchedulerQueueingHints
gate locked-on 34-36 SeparateTaintEvictionController StreamingCollectionEncodingToJSON
gate locked-on 34-36 StreamingCollectionEncodingToProtobuf StructuredAuthenticationConfiguration WinDSR WinOverlay
gate locked-on 35-36 AggregatedDiscoveryRemoveBetaType DisableAllocatorDualWrite DynamicResourceAllocation
gate locked-on 35-36 ExecProbeTimeout ImageMaximumGCAge InPlacePodVerticalScaling JobManagedBy
gate locked-on 35-36 PodObservedGenerationTracking PreferSameTrafficDistribution SupplementalGroupsPolicy
gate locked-on 35-36 SystemdWatchdog
gate locked-on 36-36 CSIServiceAccountTokenSecrets DRAAdminAccess DeclarativeValidation DisableNodeKubeProxyVersion
gate locked-on 36-36 ExternalServiceAccountTokenSigner ImageVolume KubeletFineGrainedAuthz KubeletPSI
gate locked-on 36-36 KubeletPodResourcesDynamicResources KubeletPodResourcesGet MutableCSINodeAllocatableCount
gate locked-on 36-36 NodeLogQuery ProcMountType SELinuxChangePolicy SELinuxMountReadWriteOncePod
gate locked-on 36-36 TopologyManagerPolicyOptions UserNamespacesSupport VolumeAttributesClass
gate off 32-32 DRAResourceClaimDeviceStatus DisableNodeKubeProxyVersion InPlacePodVerticalScaling
gate off 32-32 KubeletFineGrainedAuthz MultiCIDRServiceAllocator OrderedNamespaceDeletion
gate off 32-32 PodLifecycleSleepActionAllowZero ProcMountType RelaxedDNSSearchValidation RemoteRequestHeaderUID
gate off 32-32 SELinuxChangePolicy SchedulerAsyncPreemption ServiceAccountNodeAudienceRestriction
gate off 32-32 SupplementalGroupsPolicy UserNamespacesSupport VolumeCapacityPriority
gate off 32-32 WatchFromStorageWithoutResourceVersion WinDSR
gate off 32-33 DRAAdminAccess DisableAllocatorDualWrite DynamicResourceAllocation ExternalServiceAccountTokenSigner
gate off 32-33 KubeletPodResourcesDynamicResources KubeletPodResourcesGet PodLevelResources VolumeAttributesClass
gate off 32-33 WindowsGracefulNodeShutdown
gate off 32-34 AllowOverwriteTerminationGracePeriodSeconds ImageVolume InformerResourceVersion
gate off 32-34 KubeletCrashLoopBackOffMax UserNamespacesPodSecurityStandards WatchListClient
gate off 32-35 ComponentFlagz ComponentStatusz CustomCPUCFSQuotaPeriod InPlacePodVerticalScalingAllocatedStatus
gate off 32-35 InTreePluginPortworxUnregister MutatingAdmissionPolicy NodeLogQuery ResourceHealthStatus
gate off 32-35 UnknownVersionInteroperabilityProxy WatchCacheInitializationPostStartHook
gate off 32-36 APIServingWithRoutine AllAlpha AllBeta AllowDNSOnlyNodeCSR AllowInsecureKubeletCertificateSigningRequests
gate off 32-36 AllowUnsafeMalformedObjectDeletion CBORServingAndStorage CPUManagerPolicyAlphaOptions CSIVolumeHealth
gate off 32-36 ClientsAllowCBOR ClientsPreferCBOR CloudControllerManagerWebhook ClusterTrustBundle
gate off 32-36 ClusterTrustBundleProjection ConcurrentWatchObjectDecode CoordinatedLeaderElection
gate off 32-36 CrossNamespaceVolumeDataSource EventedPLEG HPAScaleToZero InPlacePodVerticalScalingExclusiveCPUs KMSv1
gate off 32-36 KubeletInUserNamespace KubeletRegistrationGetOnExistsOnly LocalStorageCapacityIsolationFSQuotaMonitoring
gate off 32-36 LoggingAlphaOptions MaxUnavailableStatefulSet MemoryQoS PodAndContainerStatsFromCRI
gate off 32-36 PodLogsQuerySplitStreams QOSReserved RuntimeClassInImageCriApi SELinuxMount StorageVersionAPI
gate off 32-36 StorageVersionMigrator TopologyManagerPolicyAlphaOptions WindowsCPUAndMemoryAffinity
gate off 33-33 DRAPrioritizedList KubeletPSI KubeletServiceAccountTokenForCredentialProviders LegacySidecarContainers
gate off 33-33 ListFromCacheSnapshot PodObservedGenerationTracking PreferSameTrafficDistribution WatchList
gate off 33-34 DeploymentReplicaSetTerminatingReplicas HPAConfigurableTolerance KubeletEnsureSecretPulledImages
gate off 33-34 MutableCSINodeAllocatableCount PodTopologyLabelsAdmission
gate off 33-35 DRADeviceTaints DRAPartitionableDevices GitRepoVolumeDriver SeparateCacheWatchRPC StrictIPCIDRValidation
gate off 33-36 ContainerStopSignals DeclarativeValidationTakeover ReduceDefaultCrashLoopBackOffDecay
gate off 33-36 StorageCapacityScoring WindowsHostNetwork
gate off 34-34 ClearingNominatedNodeNameAfterBinding ContainerRestartRules EnvFiles HostnameOverride
gate off 34-34 NominatedNodeNameForExpectation
gate off 34-35 DRAConsumableCapacity DRADeviceBindingConditions DRAExtendedResource RelaxedServiceNameValidation
gate off 34-36 InPlacePodVerticalScalingExclusiveMemory PodCertificateRequest SchedulerAsyncAPICalls
gate off 35-35 CRDObservedGenerationTracking ConstrainedImpersonation InPlacePodLevelResourcesVerticalScaling
gate off 35-35 MutablePodResourcesForSuspendedJobs MutableSchedulingDirectivesForSuspendedJobs NodeDeclaredFeatures
gate off 35-35 RestartAllContainersOnContainerExits
gate off 35-36 ChangeContainerStatusOnKubeletRestart CloudControllerManagerWatchBasedRoutesReconciliation
gate off 35-36 DRADeviceTaintRules GangScheduling GenericWorkload MutablePVNodeAffinity
gate off 35-36 TaintTolerationComparisonOperators UserNamespacesHostNetworkSupport VolumeLimitScaling
gate off 36-36 CRIListStreaming ControllerManagerReleaseLeaderElectionLockOnExit DRAListTypeAttributes
gate off 36-36 DRANodeAllocatableResources DRAResourcePoolStatus DRAWorkloadResourceClaims ImageVolumeWithDigest
gate off 36-36 ManifestBasedAdmissionControlConfig NativeHistograms PersistentVolumeClaimUnusedSinceTime
gate off 36-36 PodLevelResourceManagers PodsAPI ShardedListAndWatch TopologyAwareWorkloadScheduling
gate off 36-36 WorkloadAwarePreemption WorkloadWithJob
gate on 32-32 AnyVolumeDataSource BtreeWatchCache CPUManagerPolicyOptions CRDValidationRatcheting CSIMigrationPortworx
gate on 32-32 HonorPVReclaimPolicy JobBackoffLimitPerIndex JobSuccessPolicy MatchLabelKeysInPodAffinity
gate on 32-32 NFTablesProxyMode NodeInclusionPolicyInPodTopologySpread RecursiveReadOnlyMounts SeparateCacheWatchRPC
gate on 32-32 ServiceAccountTokenNodeBinding ServiceTrafficDistribution SidecarContainers TopologyAwareHints WatchList
gate on 32-32 WindowsHostNetwork
gate on 32-33 APIServerTracing AnonymousAuthConfigurableEndpoints AuthorizeNodeWithSelectors AuthorizeWithSelectors
gate on 32-33 ConsistentListFromCache JobPodReplacementPolicy KubeletCgroupDriverFromCRI KubeletTracing NodeSwap
gate on 32-33 PodLifecycleSleepAction RecoverVolumeExpansionFailure RelaxedEnvironmentVariableValidation
gate on 32-33 ResilientWatchCacheInitialization SchedulerQueueingHints SeparateTaintEvictionController
gate on 32-33 StructuredAuthenticationConfiguration WinOverlay
gate on 32-34 ExecProbeTimeout ImageMaximumGCAge JobManagedBy SystemdWatchdog
gate on 32-35 SELinuxMountReadWriteOncePod TopologyManagerPolicyOptions
gate on 32-36 APIResponseCompression APIServerIdentity CPUManagerPolicyBetaOptions ContainerCheckpoint ContextualLogging
gate on 32-36 GracefulNodeShutdown GracefulNodeShutdownBasedOnPodPriority KubeletSeparateDiskGC LoggingBetaOptions
gate on 32-36 MatchLabelKeysInPodTopologySpread OpenAPIEnums PodDeletionCost PodReadyToStartContainersCondition
gate on 32-36 PortForwardWebsockets ReloadKubeletServerCertificateFile RotateKubeletServerCertificate
gate on 32-36 StorageNamespaceIndex StorageVersionHash TopologyManagerPolicyBetaOptions
gate on 32-36 TranslateStreamCloseWebsocketRequests UnauthenticatedHTTP2DOSMitigation
gate on 33-33 MultiCIDRServiceAllocator OrderedNamespaceDeletion PodLifecycleSleepActionAllowZero
gate on 33-33 RelaxedDNSSearchValidation StreamingCollectionEncodingToJSON StreamingCollectionEncodingToProtobuf WinDSR
gate on 33-34 AggregatedDiscoveryRemoveBetaType InPlacePodVerticalScaling SupplementalGroupsPolicy
gate on 33-35 DeclarativeValidation DisableNodeKubeProxyVersion KubeletFineGrainedAuthz ProcMountType
gate on 33-35 SELinuxChangePolicy UserNamespacesSupport
gate on 33-36 AllowParsingUserUIDFromCertAuth DRAResourceClaimDeviceStatus DisableCPUQuotaWithExclusiveCPUs
gate on 33-36 InOrderInformers RemoteRequestHeaderUID SchedulerAsyncPreemption SchedulerPopFromBackoffQ
gate on 33-36 ServiceAccountNodeAudienceRestriction
gate on 34-34 DisableAllocatorDualWrite DynamicResourceAllocation PodObservedGenerationTracking
gate on 34-34 PreferSameTrafficDistribution
gate on 34-35 DRAAdminAccess ExternalServiceAccountTokenSigner KubeletPSI KubeletPodResourcesDynamicResources
gate on 34-35 KubeletPodResourcesGet VolumeAttributesClass
gate on 34-36 DRAPrioritizedList DRASchedulerFilterTimeout DetectCacheInconsistency KubeletPodResourcesListUseActivePods
gate on 34-36 KubeletServiceAccountTokenForCredentialProviders ListFromCacheSnapshot
gate on 34-36 MatchLabelKeysInPodTopologySpreadSelectorMerge PodLevelResources PreventStaticPodAPIReferences
gate on 34-36 SizeBasedListCostEstimate StatefulSetSemanticRevisionComparison
gate on 34-36 StructuredAuthenticationConfigurationEgressSelector TokenRequestServiceAccountUIDValidation WatchList
gate on 34-36 WindowsGracefulNodeShutdown
gate on 35-35 CSIServiceAccountTokenSecrets ImageVolume MutableCSINodeAllocatableCount
gate on 35-36 AuthorizePodWebsocketUpgradeCreatePermission ClearingNominatedNodeNameAfterBinding ContainerRestartRules
gate on 35-36 DeploymentReplicaSetTerminatingReplicas EnvFiles HPAConfigurableTolerance HostnameOverride
gate on 35-36 InOrderInformersBatchProcess InformerResourceVersion KubeletCrashLoopBackOffMax
gate on 35-36 KubeletEnsureSecretPulledImages NominatedNodeNameForExpectation OpportunisticBatching
gate on 35-36 PodTopologyLabelsAdmission StructuredAuthenticationConfigurationJWKSMetrics WatchListClient
gate on 36-36 AllowServiceExternalIPs AtomicFIFO CRDObservedGenerationTracking ClientsAllowCARotation
gate on 36-36 ClientsAllowTLSCacheGC ComponentFlagz ComponentStatusz ConstrainedImpersonation CustomCPUCFSQuotaPeriod
gate on 36-36 DRAConsumableCapacity DRADeviceBindingConditions DRADeviceTaints DRAExtendedResource
gate on 36-36 DRAPartitionableDevices DRAResourceClaimGranularStatusAuthorization DeclarativeValidationBeta
gate on 36-36 ExtendWebSocketsToKubelet InPlacePodLevelResourcesVerticalScaling InPlacePodVerticalScalingInitContainers
gate on 36-36 MutablePodResourcesForSuspendedJobs MutableSchedulingDirectivesForSuspendedJobs MutatingAdmissionPolicy
gate on 36-36 NodeDeclaredFeatures PLEGOnDemandRelist RelaxedServiceNameValidation ReloadKubeletClientCAFile
gate on 36-36 ResourceHealthStatus ResourceHealthStatusMessage RestartAllContainersOnContainerExits
gate on 36-36 ServiceCIDRStatusFieldWiping StaleControllerConsistencyDaemonSet StaleControllerConsistencyJob
gate on 36-36 StaleControllerConsistencyReplicaSet StaleControllerConsistencyStatefulSet StrictIPCIDRValidation
gate on 36-36 UnknownVersionInteroperabilityProxy UnlockWhileProcessingFIFO WatchCacheInitializationPostStartHook
gateNeeds APIServerIdentity 35-36 StorageVersionAPI UnknownVersionInteroperabilityProxy
gateNeeds AtomicFIFO 36-36 StaleControllerConsistencyDaemonSet StaleControllerConsistencyJob
gateNeeds AtomicFIFO 36-36 StaleControllerConsistencyReplicaSet StaleControllerConsistencyStatefulSet
gateNeeds AuthorizeNodeWithSelectors 35-36 PodCertificateRequest
gateNeeds AuthorizeWithSelectors 35-36 AuthorizeNodeWithSelectors
gateNeeds ClusterTrustBundle 35-36 ClusterTrustBundleProjection
gateNeeds ContainerRestartRules 35-36 RestartAllContainersOnContainerExits
gateNeeds DRADeviceTaints 35-36 DRADeviceTaintRules
gateNeeds DRAResourceClaimDeviceStatus 35-36 DRADeviceBindingConditions
gateNeeds DRAResourceClaimDeviceStatus 36-36 DRAResourceClaimGranularStatusAuthorization
gateNeeds DeclarativeValidation 35-36 DeclarativeValidationTakeover
gateNeeds DeclarativeValidation 36-36 DeclarativeValidationBeta
gateNeeds DynamicResourceAllocation 35-36 DRAAdminAccess DRAConsumableCapacity DRADeviceBindingConditions
gateNeeds DynamicResourceAllocation 35-36 DRADeviceTaints DRAExtendedResource DRAPartitionableDevices DRAPrioritizedList
gateNeeds DynamicResourceAllocation 35-36 DRASchedulerFilterTimeout ResourceHealthStatus
gateNeeds DynamicResourceAllocation 36-36 DRAListTypeAttributes DRANodeAllocatableResources
gateNeeds DynamicResourceAllocation 36-36 DRAResourceClaimGranularStatusAuthorization DRAResourcePoolStatus
gateNeeds DynamicResourceAllocation 36-36 DRAWorkloadResourceClaims
gateNeeds GangScheduling 36-36 WorkloadAwarePreemption
gateNeeds GenericWorkload 35-36 GangScheduling
gateNeeds GenericWorkload 36-36 DRAWorkloadResourceClaims TopologyAwareWorkloadScheduling WorkloadWithJob
gateNeeds GracefulNodeShutdown 35-36 GracefulNodeShutdownBasedOnPodPriority WindowsGracefulNodeShutdown
gateNeeds ImageVolume 36-36 ImageVolumeWithDigest
gateNeeds InPlacePodVerticalScaling 35-35 InPlacePodVerticalScalingAllocatedStatus
gateNeeds InPlacePodVerticalScaling 35-36 InPlacePodLevelResourcesVerticalScaling InPlacePodVerticalScalingExclusiveCPUs
gateNeeds InPlacePodVerticalScaling 35-36 InPlacePodVerticalScalingExclusiveMemory
gateNeeds InPlacePodVerticalScaling 36-36 InPlacePodVerticalScalingInitContainers
gateNeeds MatchLabelKeysInPodTopologySpread 35-36 MatchLabelKeysInPodTopologySpreadSelectorMerge
gateNeeds MemoryManager 35-35 InPlacePodVerticalScalingExclusiveMemory WindowsCPUAndMemoryAffinity
gateNeeds MultiCIDRServiceAllocator 35-36 DisableAllocatorDualWrite
gateNeeds NodeDeclaredFeatures 35-36 InPlacePodLevelResourcesVerticalScaling RestartAllContainersOnContainerExits
gateNeeds NodeDeclaredFeatures 36-36 ExtendWebSocketsToKubelet InPlacePodVerticalScalingInitContainers
gateNeeds NodeDeclaredFeatures 36-36 UserNamespacesHostNetworkSupport
gateNeeds PodLevelResources 35-36 InPlacePodLevelResourcesVerticalScaling
gateNeeds PodLevelResources 36-36 PodLevelResourceManagers
gateNeeds PodLifecycleSleepAction 35-36 PodLifecycleSleepActionAllowZero
gateNeeds ResourceHealthStatus 36-36 ResourceHealthStatusMessage
gateNeeds ServiceAccountTokenNodeBindingValidation 35-36 ServiceAccountTokenNodeBinding
gateNeeds StructuredAuthenticationConfiguration 35-36 StructuredAuthenticationConfigurationEgressSelector
gateNeeds StructuredAuthenticationConfiguration 35-36 StructuredAuthenticationConfigurationJWKSMetrics
gateNeeds UserNamespacesSupport 35-36 ProcMountType UserNamespacesHostNetworkSupport
kubeProxyConfig bool 32-36 bindAddressHardFail conntrack.tcpBeLiberal enableProfiling featureGates.*
kubeProxyConfig bool 32-36 iptables.localhostNodePorts iptables.masqueradeAll ipvs.strictARP
kubeProxyConfig bool 32-36 logging.options.json.splitStream logging.options.text.splitStream nftables.masqueradeAll
kubeProxyConfig bool 32-36 windowsRunAsService winkernel.enableDSR winkernel.forwardHealthCheckVip
kubeProxyConfig duration 32-36 configSyncPeriod conntrack.tcpCloseWaitTimeout conntrack.tcpEstablishedTimeout
kubeProxyConfig duration 32-36 conntrack.udpStreamTimeout conntrack.udpTimeout iptables.minSyncPeriod
kubeProxyConfig duration 32-36 iptables.syncPeriod ipvs.minSyncPeriod ipvs.syncPeriod ipvs.tcpFinTimeout ipvs.tcpTimeout
kubeProxyConfig duration 32-36 ipvs.udpTimeout nftables.minSyncPeriod nftables.syncPeriod
kubeProxyConfig durationOrNanoseconds 32-36 logging.flushFrequency
kubeProxyConfig float 32-36 clientConnection.qps
kubeProxyConfig int32 32-36 clientConnection.burst conntrack.maxPerCore conntrack.min iptables.masqueradeBit
kubeProxyConfig int32 32-36 nftables.masqueradeBit oomScoreAdj
kubeProxyConfig list 32-36 ipvs.excludeCIDRs logging.vmodule nodePortAddresses
kubeProxyConfig map 32-36 featureGates
kubeProxyConfig object 32-36 clientConnection conntrack detectLocal iptables ipvs logging logging.options
kubeProxyConfig object 32-36 logging.options.json logging.options.text logging.vmodule.* nftables winkernel
kubeProxyConfig quantity 32-36 logging.options.json.infoBufferSize logging.options.text.infoBufferSize
kubeProxyConfig string 32-36 apiVersion bindAddress clientConnection.acceptContentTypes clientConnection.contentType
kubeProxyConfig string 32-36 clientConnection.kubeconfig clusterCIDR detectLocal.bridgeInterface
kubeProxyConfig string 32-36 detectLocal.interfaceNamePrefix detectLocalMode healthzBindAddress hostnameOverride
kubeProxyConfig string 32-36 ipvs.excludeCIDRs.* ipvs.scheduler kind logging.format logging.vmodule.*.filePattern
kubeProxyConfig string 32-36 metricsBindAddress mode nodePortAddresses.* portRange showHiddenMetricsForVersion
kubeProxyConfig string 32-36 winkernel.networkName winkernel.rootHnsEndpointName winkernel.sourceVip
kubeProxyConfig uint32 32-36 logging.verbosity logging.vmodule.*.verbosity
kubelet Level 32-36 v
kubelet []v1.Taint 32-36 register-with-taints
kubelet bool 32-33 register-schedulable
kubelet bool 32-36 anonymous-auth authentication-token-webhook cgroups-per-qos contention-profiling cpu-cfs-quota
kubelet bool 32-36 enable-controller-attach-detach enable-debugging-handlers enable-load-reader enable-server
kubelet bool 32-36 exit-on-lock-contention experimental-allocatable-ignore-eviction fail-cgroupv1 fail-swap-on help
kubelet bool 32-36 kernel-memcg-notification local-storage-capacity-isolation log-cadvisor-usage log-json-split-stream
kubelet bool 32-36 log-text-split-stream make-iptables-util-chains protect-kernel-defaults register-node
kubelet bool 32-36 rotate-certificates rotate-server-certificates runonce seccomp-default serialize-image-pulls
kubelet bool 32-36 storage-driver-secure version
kubelet colonSeparatedMultimapStringString 32-36 manifest-url-header
kubelet duration 32-36 authentication-token-webhook-cache-ttl authorization-webhook-cache-authorized-ttl
kubelet duration 32-36 authorization-webhook-cache-unauthorized-ttl cpu-cfs-quota-period cpu-manager-reconcile-period
kubelet duration 32-36 eviction-pressure-transition-period file-check-frequency global-housekeeping-interval
kubelet duration 32-36 housekeeping-interval http-check-frequency log-flush-frequency minimum-container-ttl-duration
kubelet duration 32-36 minimum-image-ttl-duration node-status-update-frequency runtime-request-timeout
kubelet duration 32-36 storage-driver-buffer-duration streaming-connection-idle-timeout sync-frequency
kubelet duration 32-36 volume-stats-agg-period
kubelet int 32-36 application-metrics-count-limit max-open-files pod-max-pids
kubelet int32 32-36 container-log-max-files event-burst event-qps eviction-max-pod-grace-period healthz-port
kubelet int32 32-36 image-gc-high-threshold image-gc-low-threshold kube-api-burst kube-api-qps max-pods
kubelet int32 32-36 maximum-dead-containers maximum-dead-containers-per-container node-status-max-images oom-score-adj
kubelet int32 32-36 pods-per-core port read-only-port registry-burst registry-qps
kubelet ip 32-36 address healthz-bind-address
kubelet mapStringBool 32-36 feature-gates
kubelet mapStringString 32-36 cpu-manager-policy-options eviction-hard eviction-minimum-reclaim eviction-soft
kubelet mapStringString 32-36 eviction-soft-grace-period kube-reserved node-labels qos-reserved system-reserved
kubelet mapStringString 32-36 topology-manager-policy-options
kubelet pattern=N,... 32-36 vmodule
kubelet quantity 32-36 log-json-info-buffer-size log-text-info-buffer-size
kubelet reserved-memory 32-36 reserved-memory
kubelet string 32-33 cloud-config
kubelet string 32-34 pod-infra-container-image
kubelet string 32-36 authorization-mode boot-id-file bootstrap-kubeconfig cert-dir cgroup-driver cgroup-root
kubelet string 32-36 client-ca-file cloud-provider cluster-domain config config-dir container-hints
kubelet string 32-36 container-log-max-size container-runtime-endpoint containerd containerd-namespace
kubelet string 32-36 cpu-manager-policy event-storage-age-limit event-storage-event-limit experimental-mounter-path
kubelet string 32-36 hairpin-mode hostname-override image-credential-provider-bin-dir image-credential-provider-config
kubelet string 32-36 image-service-endpoint kube-api-content-type kube-reserved-cgroup kubeconfig kubelet-cgroups
kubelet string 32-36 lock-file logging-format machine-id-file manifest-url memory-manager-policy node-ip pod-cidr
kubelet string 32-36 pod-manifest-path provider-id reserved-cpus resolv-conf root-dir runtime-cgroups storage-driver-db
kubelet string 32-36 storage-driver-host storage-driver-password storage-driver-table storage-driver-user system-cgroups
kubelet string 32-36 system-reserved-cgroup tls-cert-file tls-min-version tls-private-key-file topology-manager-policy
kubelet string 32-36 topology-manager-scope volume-plugin-dir
kubelet strings 32-36 allowed-unsafe-sysctls cluster-dns enforce-node-allocatable tls-cipher-suites
kubeletConfig bool 32-36 authentication.anonymous.enabled authentication.webhook.enabled cgroupsPerQOS cpuCFSQuota
kubeletConfig bool 32-36 enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler
kubeletConfig bool 32-36 enableDebuggingHandlers enableProfilingHandler enableServer enableSystemLogHandler
kubeletConfig bool 32-36 enableSystemLogQuery failCgroupV1 failSwapOn featureGates.* kernelMemcgNotification
kubeletConfig bool 32-36 localStorageCapacityIsolation logging.options.json.splitStream logging.options.text.splitStream
kubeletConfig bool 32-36 makeIPTablesUtilChains protectKernelDefaults registerNode rotateCertificates runOnce
kubeletConfig bool 32-36 seccompDefault serializeImagePulls serverTLSBootstrap singleProcessOOMKill
kubeletConfig bool 33-36 mergeDefaultEvictionSettings
kubeletConfig duration 32-36 authentication.webhook.cacheTTL authorization.webhook.cacheAuthorizedTTL
kubeletConfig duration 32-36 authorization.webhook.cacheUnauthorizedTTL containerLogMonitorInterval cpuCFSQuotaPeriod
kubeletConfig duration 32-36 cpuManagerReconcilePeriod crashLoopBackOff.maxContainerRestartPeriod
kubeletConfig duration 32-36 evictionPressureTransitionPeriod fileCheckFrequency httpCheckFrequency imageMaximumGCAge
kubeletConfig duration 32-36 imageMinimumGCAge nodeStatusReportFrequency nodeStatusUpdateFrequency runtimeRequestTimeout
kubeletConfig duration 32-36 shutdownGracePeriod shutdownGracePeriodCriticalPods streamingConnectionIdleTimeout
kubeletConfig duration 32-36 syncFrequency volumeStatsAggPeriod
kubeletConfig durationOrNanoseconds 32-36 logging.flushFrequency
kubeletConfig float 32-36 memoryThrottlingFactor
kubeletConfig int32 32-36 containerLogMaxFiles containerLogMaxWorkers eventBurst eventRecordQPS
kubeletConfig int32 32-36 evictionMaxPodGracePeriod healthzPort imageGCHighThresholdPercent imageGCLowThresholdPercent
kubeletConfig int32 32-36 iptablesDropBit iptablesMasqueradeBit kubeAPIBurst kubeAPIQPS maxParallelImagePulls maxPods
kubeletConfig int32 32-36 nodeLeaseDurationSeconds nodeStatusMaxImages oomScoreAdj podsPerCore port readOnlyPort
kubeletConfig int32 32-36 registryBurst registryPullQPS reservedMemory.*.numaNode
kubeletConfig int32 32-36 shutdownGracePeriodByPodPriority.*.priority tracing.samplingRatePerMillion
kubeletConfig int32 36-36 tlsCurvePreferences.*
kubeletConfig int64 32-36 maxOpenFiles podPidsLimit shutdownGracePeriodByPodPriority.*.shutdownGracePeriodSeconds
kubeletConfig int64 33-36 userNamespaces.idsPerPod
kubeletConfig list 32-36 allowedUnsafeSysctls clusterDNS enforceNodeAllocatable logging.vmodule registerWithTaints
kubeletConfig list 32-36 reservedMemory shutdownGracePeriodByPodPriority staticPodURLHeader.* tlsCipherSuites
kubeletConfig list 33-36 preloadedImagesVerificationAllowlist
kubeletConfig list 36-36 tlsCurvePreferences
kubeletConfig map 32-36 cpuManagerPolicyOptions evictionHard evictionMinimumReclaim evictionSoft evictionSoftGracePeriod
kubeletConfig map 32-36 featureGates kubeReserved qosReserved reservedMemory.*.limits staticPodURLHeader systemReserved
kubeletConfig map 32-36 topologyManagerPolicyOptions
kubeletConfig object 32-36 authentication authentication.anonymous authentication.webhook authentication.x509
kubeletConfig object 32-36 authorization authorization.webhook crashLoopBackOff logging logging.options
kubeletConfig object 32-36 logging.options.json logging.options.text logging.vmodule.* memorySwap registerWithTaints.*
kubeletConfig object 32-36 reservedMemory.* shutdownGracePeriodByPodPriority.* tracing
kubeletConfig object 33-36 userNamespaces
kubeletConfig quantity 32-36 logging.options.json.infoBufferSize logging.options.text.infoBufferSize
kubeletConfig quantity 32-36 reservedMemory.*.limits.*
kubeletConfig string 32-36 address allowedUnsafeSysctls.* apiVersion authentication.x509.clientCAFile authorization.mode
kubeletConfig string 32-36 cgroupDriver cgroupRoot clusterDNS.* clusterDomain configMapAndSecretChangeDetectionStrategy
kubeletConfig string 32-36 containerLogMaxSize containerRuntimeEndpoint contentType cpuManagerPolicy
kubeletConfig string 32-36 cpuManagerPolicyOptions.* enforceNodeAllocatable.* evictionHard.* evictionMinimumReclaim.*
kubeletConfig string 32-36 evictionSoft.* evictionSoftGracePeriod.* hairpinMode healthzBindAddress imageServiceEndpoint
kubeletConfig string 32-36 kind kubeReserved.* kubeReservedCgroup kubeletCgroups logging.format
kubeletConfig string 32-36 logging.vmodule.*.filePattern memoryManagerPolicy memorySwap.swapBehavior podCIDR podLogsDir
kubeletConfig string 32-36 providerID qosReserved.* registerWithTaints.*.effect registerWithTaints.*.key
kubeletConfig string 32-36 registerWithTaints.*.timeAdded registerWithTaints.*.value reservedSystemCPUs resolvConf
kubeletConfig string 32-36 showHiddenMetricsForVersion staticPodPath staticPodURL staticPodURLHeader.*.* systemCgroups
kubeletConfig string 32-36 systemReserved.* systemReservedCgroup tlsCertFile tlsCipherSuites.* tlsMinVersion
kubeletConfig string 32-36 tlsPrivateKeyFile topologyManagerPolicy topologyManagerPolicyOptions.* topologyManagerScope
kubeletConfig string 32-36 tracing.endpoint volumePluginDir
kubeletConfig string 33-36 imagePullCredentialsVerificationPolicy preloadedImagesVerificationAllowlist.*
kubeletConfig string 36-36 memoryReservationPolicy
kubeletConfig uint32 32-36 logging.verbosity logging.vmodule.*.verbosity
scheduler Level 32-36 v
scheduler bool 32-36 authentication-skip-lookup authentication-tolerate-lookup-failure contention-profiling
scheduler bool 32-36 disable-http2-serving help leader-elect log-json-split-stream log-text-split-stream
scheduler bool 32-36 permit-address-sharing permit-port-sharing profiling version
scheduler colonSeparatedMultimapStringString 32-36 feature-gates
scheduler duration 32-36 authentication-token-webhook-cache-ttl authorization-webhook-cache-authorized-ttl
scheduler duration 32-36 authorization-webhook-cache-unauthorized-ttl leader-elect-lease-duration
scheduler duration 32-36 leader-elect-renew-deadline leader-elect-retry-period log-flush-frequency
scheduler duration 32-36 pod-max-in-unschedulable-pods-duration
scheduler float32 32-36 kube-api-qps
scheduler int 32-36 http2-max-streams-per-connection secure-port
scheduler int32 32-36 kube-api-burst
scheduler int32Slice 36-36 tls-curve-preferences
scheduler ip 32-36 bind-address
scheduler namedCertKey 32-36 tls-sni-cert-key
scheduler pattern=N,... 32-36 vmodule
scheduler quantity 32-36 log-json-info-buffer-size log-text-info-buffer-size
scheduler string 32-36 allow-metric-labels-manifest authentication-kubeconfig authorization-kubeconfig cert-dir
scheduler string 32-36 client-ca-file config kube-api-content-type kubeconfig leader-elect-resource-lock
scheduler string 32-36 leader-elect-resource-name leader-elect-resource-namespace logging-format master
scheduler string 32-36 requestheader-client-ca-file show-hidden-metrics-for-version tls-cert-file tls-min-version
scheduler string 32-36 tls-private-key-file write-config-to
scheduler stringToString 32-36 allow-metric-labels
scheduler strings 32-36 authorization-always-allow-paths disabled-metrics emulated-version requestheader-allowed-names
scheduler strings 32-36 requestheader-extra-headers-prefix requestheader-group-headers requestheader-uid-headers
scheduler strings 32-36 requestheader-username-headers tls-cipher-suites
scheduler strings 35-36 min-compatibility-version
`;
