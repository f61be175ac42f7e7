import { distance } from 'fastest-levenshtein';
import { z } from 'zod';

/** The top-level fields of KubeletConfiguration v1beta1 in Kubernetes 1.36. They include all those of 1.32 to 1.35. */
export const KUBELET_FIELDS = `
  address allowedUnsafeSysctls apiVersion authentication authorization cgroupDriver cgroupRoot cgroupsPerQOS clusterDNS
  clusterDomain configMapAndSecretChangeDetectionStrategy containerLogMaxFiles containerLogMaxSize
  containerLogMaxWorkers containerLogMonitorInterval containerRuntimeEndpoint contentType cpuCFSQuota cpuCFSQuotaPeriod
  cpuManagerPolicy cpuManagerPolicyOptions cpuManagerReconcilePeriod crashLoopBackOff enableContentionProfiling
  enableControllerAttachDetach enableDebugFlagsHandler enableDebuggingHandlers enableProfilingHandler enableServer
  enableSystemLogHandler enableSystemLogQuery enforceNodeAllocatable eventBurst eventRecordQPS evictionHard
  evictionMaxPodGracePeriod evictionMinimumReclaim evictionPressureTransitionPeriod evictionSoft evictionSoftGracePeriod
  failCgroupV1 failSwapOn featureGates fileCheckFrequency hairpinMode healthzBindAddress healthzPort httpCheckFrequency
  imageGCHighThresholdPercent imageGCLowThresholdPercent imageMaximumGCAge imageMinimumGCAge
  imagePullCredentialsVerificationPolicy imageServiceEndpoint iptablesDropBit iptablesMasqueradeBit
  kernelMemcgNotification kind kubeAPIBurst kubeAPIQPS kubeletCgroups kubeReserved kubeReservedCgroup
  localStorageCapacityIsolation logging makeIPTablesUtilChains maxOpenFiles maxParallelImagePulls maxPods
  memoryManagerPolicy memoryReservationPolicy memorySwap memoryThrottlingFactor mergeDefaultEvictionSettings
  nodeLeaseDurationSeconds nodeStatusMaxImages nodeStatusReportFrequency nodeStatusUpdateFrequency oomScoreAdj podCIDR
  podLogsDir podPidsLimit podsPerCore port preloadedImagesVerificationAllowlist protectKernelDefaults providerID
  qosReserved readOnlyPort registerNode registerWithTaints registryBurst registryPullQPS reservedMemory
  reservedSystemCPUs resolvConf rotateCertificates runOnce runtimeRequestTimeout seccompDefault serializeImagePulls
  serverTLSBootstrap showHiddenMetricsForVersion shutdownGracePeriod shutdownGracePeriodByPodPriority
  shutdownGracePeriodCriticalPods singleProcessOOMKill staticPodPath staticPodURL staticPodURLHeader
  streamingConnectionIdleTimeout syncFrequency systemCgroups systemReserved systemReservedCgroup tlsCertFile
  tlsCipherSuites tlsCurvePreferences tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy topologyManagerPolicyOptions
  topologyManagerScope tracing userNamespaces volumePluginDir volumeStatsAggPeriod
`
  .trim()
  .split(/\s+/);

const normalized = (name: string): string => name.toLowerCase().replace(/[-_\s]/g, '');
const sortedLetters = (name: string): string => [...name].sort().join('');
const withoutNumbers = (name: string): string => name.replace(/\d/g, '0');

/**
 * Whether `typed` differs from `field` only in case, separators, one letter or the order of two letters. Real fields
 * can be as close as `imageMinimumGCAge` and `imageMaximumGCAge`, so two wrong letters don't count.
 */
export function isMisspelling(typed: string, field: string): boolean {
  const [given, known] = [normalized(typed), normalized(field)];
  if (given === known) return true;
  // A later Kubernetes may well add a plural, such as `podCIDRs`, or another number, such as `failCgroupV2`.
  if (given === `${known}s` || withoutNumbers(given) === withoutNumbers(known)) return false;
  const edits = distance(given, known);
  return edits === 1 || (edits === 2 && sortedLetters(given) === sortedLetters(known));
}

/** The schema of a field's name. An unknown name may be from a later Kubernetes, so only a misspelling is refused. */
export const kubeletField = z.string().superRefine((typed, context) => {
  if (KUBELET_FIELDS.includes(typed)) return;
  const meant = KUBELET_FIELDS.find((field) => isMisspelling(typed, field));
  if (meant) context.addIssue(`is not a field of KubeletConfiguration; use "${meant}"`);
});
