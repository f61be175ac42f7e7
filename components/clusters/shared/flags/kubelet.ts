// What the kubelet demands of its options, beyond the types. Most can be given as a flag or as a field, and the flag wins.
import { labels } from '../../../../lib/schema/kubernetes';
import type { Problem } from '../../../../lib/schema/problems';
import { readFlags } from './command-line';
import { type Config, readConfig } from './config-file';
import { cipherSuite, Gates, logFormat, tlsVersion } from './names';
import { type Option, Options } from './options';
import type { Build, Flags } from './program';
import { entriesOf } from './table';
import {
  amountOf,
  atLeast,
  between,
  type Check,
  duration,
  forEach,
  form,
  isTrue,
  oneOf,
  pair,
  quantity,
  splitPair,
} from './values';

/** The flags whose field is not simply their name in camel case. */
const FIELD_OF_FLAG: Partial<Record<string, string>> = {
  'authorization-mode': 'authorization.mode',
  'event-qps': 'eventRecordQPS',
  'image-gc-high-threshold': 'imageGCHighThresholdPercent',
  'image-gc-low-threshold': 'imageGCLowThresholdPercent',
  'logging-format': 'logging.format',
  'minimum-image-ttl-duration': 'imageMinimumGCAge',
  'registry-qps': 'registryPullQPS',
  'reserved-cpus': 'reservedSystemCPUs',
  'rotate-server-certificates': 'serverTLSBootstrap',
};

const DEFAULTS: Record<string, string> = {
  cgroupsPerQOS: 'true',
  cpuCFSQuotaPeriod: '100ms',
  enableSystemLogQuery: 'false',
  memoryReservationPolicy: 'None',
  enforceNodeAllocatable: 'pods',
  imageGCHighThresholdPercent: '85',
  imageGCLowThresholdPercent: '80',
  imageMinimumGCAge: '2m',
  shutdownGracePeriod: '0s',
};

/** The fields that the kubelet refuses while a feature gate is off. */
const GATE_OF_FIELD = {
  'crashLoopBackOff.maxContainerRestartPeriod': 'KubeletCrashLoopBackOffMax',
  imagePullCredentialsVerificationPolicy: 'KubeletEnsureSecretPulledImages',
  cpuCFSQuotaPeriod: 'CustomCPUCFSQuotaPeriod',
  enableSystemLogQuery: 'NodeLogQuery',
  memoryReservationPolicy: 'MemoryQoS',
  'memorySwap.swapBehavior': 'NodeSwap',
  shutdownGracePeriod: 'GracefulNodeShutdown',
};

const signal = oneOf(
  ...['memory', 'allocatableMemory', 'pid'].map((name) => `${name}.available`),
  ...['nodefs', 'imagefs', 'containerfs'].flatMap((name) => [`${name}.available`, `${name}.inodesFree`]),
);
const size = form((text) => !quantity(text) && !text.startsWith('-'), 'a quantity such as 500m, 2 or 512Mi');
const isPercentage = (text: string): boolean => /^[\d.]+%$/.test(text) && Number(text.slice(0, -1)) <= 100;
const threshold = form(
  (text) => isPercentage(text) || (!size(text) && parseFloat(text) > 0),
  'a percentage, or a quantity above zero such as 500Mi',
);
const reclaim = form(
  (text) => (isPercentage(text) ? parseFloat(text) > 0 : !size(text)),
  'a quantity such as 500Mi, or a percentage above zero',
);
const RESERVATIONS = ['system-reserved', 'kube-reserved'];

const checks = (minor: number): Record<string, Check> => ({
  ...forEach(
    `eventBurst eventRecordQPS imageMaximumGCAge kubeAPIBurst kubeAPIQPS maxOpenFiles maxPods nodeLeaseDurationSeconds
     podsPerCore registryBurst registryPullQPS`,
    atLeast(0),
  ),
  ...forEach('healthzPort readOnlyPort', between(0, 65535)),
  ...forEach('imageGCHighThresholdPercent imageGCLowThresholdPercent', between(0, 100)),
  ...forEach('shutdownGracePeriod shutdownGracePeriodCriticalPods', atLeast('1s')),
  ...forEach('kubeReserved systemReserved', pair(oneOf('cpu', 'memory', 'ephemeral-storage', 'pid'), size)),
  ...forEach('evictionHard evictionSoft', pair(signal, threshold)),
  'authorization.mode': oneOf('Webhook', 'AlwaysAllow'),
  'cloud-provider': oneOf('', 'external'),
  'crashLoopBackOff.maxContainerRestartPeriod': between('1s', '5m'),
  'logging.format': logFormat,
  'memorySwap.swapBehavior': oneOf('NoSwap', 'LimitedSwap'),
  'node-labels': nodeLabel,
  'registerWithTaints.*.effect': oneOf('NoSchedule', 'PreferNoSchedule', 'NoExecute'),
  'tracing.samplingRatePerMillion': between(0, 1_000_000),
  configMapAndSecretChangeDetectionStrategy: oneOf('Watch', 'Cache', 'Get'),
  containerLogMaxFiles: atLeast(2),
  containerLogMaxSize: quantity,
  containerLogMaxWorkers: atLeast(1),
  containerLogMonitorInterval: atLeast('3s'),
  cpuCFSQuotaPeriod: between('1ms', '1s'),
  cpuManagerPolicy: oneOf('none', 'static'),
  enforceNodeAllocatable: oneOf('pods', 'none', ...RESERVATIONS.flatMap((name) => [name, `${name}-compressible`])),
  evictionMinimumReclaim: pair(signal, reclaim),
  evictionSoftGracePeriod: pair(signal, duration),
  hairpinMode: oneOf('promiscuous-bridge', 'hairpin-veth', 'none'),
  imagePullCredentialsVerificationPolicy: oneOf(
    'AlwaysVerify',
    ...['', 'PreloadedImages', 'AllowlistedImages'].map((images) => `NeverVerify${images}`),
  ),
  maxParallelImagePulls: atLeast(1),
  memoryReservationPolicy: oneOf('None', 'TieredReservation'),
  memoryManagerPolicy: oneOf('None', 'Static'),
  memoryThrottlingFactor: form((text) => Number(text) > 0 && Number(text) <= 1, 'above 0 and at most 1'),
  nodeStatusMaxImages: atLeast(-1),
  oomScoreAdj: between(-1000, 1000),
  podLogsDir: form(/^\/.*(?<!\/)$/, 'an absolute path without a slash at its end'),
  port: between(1, 65535),
  reservedSystemCPUs: form(/^(\d+(-\d+)?(,\d+(-\d+)?)*)?$/, 'a list of CPUs such as 0-1,4'),
  runOnce: form((text) => !isTrue(text), 'false'),
  showHiddenMetricsForVersion: oneOf('', `1.${minor - 1}`),
  tlsCipherSuites: cipherSuite(minor),
  tlsMinVersion: tlsVersion,
  topologyManagerPolicy: oneOf('none', 'best-effort', 'restricted', 'single-numa-node'),
  topologyManagerScope: oneOf('container', 'pod'),
});

const KUBELET_LABELS = [
  ...['hostname', 'os', 'arch'].map((name) => `kubernetes.io/${name}`),
  ...['os', 'arch', 'instance-type'].map((name) => `beta.kubernetes.io/${name}`),
  ...['topology', 'failure-domain.beta'].flatMap((kind) => [
    `${kind}.kubernetes.io/zone`,
    `${kind}.kubernetes.io/region`,
  ]),
];

function nodeLabel(text: string): string | undefined {
  const [key, value] = splitPair(text);
  if (!labels.safeParse({ [key]: value }).success) return `must be labels such as example.com/tier=web, not "${text}"`;
  const isReserved = /(^|\.)(kubernetes|k8s)\.io\//.test(key) && !/(^|\.)(kubelet|node)\.kubernetes\.io\//.test(key);
  if (!isReserved || KUBELET_LABELS.includes(key)) return undefined;
  return `a kubelet may not give its own node the label ${key}; put it in the pool's labels`;
}

function mergedOptions(flags: Map<string, Option>, fields: Map<string, Option>, context: Build): Options {
  const byLowerCase = new Map(entriesOf('kubeletConfig', context.minor).map(({ name }) => [name.toLowerCase(), name]));
  const merged = new Map(fields);
  for (const [flag, { path, items }] of flags) {
    const field = FIELD_OF_FLAG[flag] ?? byLowerCase.get(flag.replaceAll('-', '')) ?? flag;
    // The flags write an eviction threshold with `<`. Only their feature gates add to those of the file.
    const own = /^eviction(Hard|Soft)$/.test(field) ? items.map((item) => item.replace('<', '=')) : items;
    merged.set(field, { path, items: field === 'featureGates' ? [...(fields.get(field)?.items ?? []), ...own] : own });
  }
  return new Options(context.minor, merged, DEFAULTS);
}

export interface KubeletSettings {
  readonly extraArgs: Flags;
  /** MicroK8s has none. */
  readonly config?: Config;
}

/** The valid options that the kubelet ends up with. Their paths start with `kubelet`. */
export function kubeletOptions({ extraArgs, config = {} }: KubeletSettings, build: Build): Options {
  const under = (prefix: string, options: Map<string, Option>): Map<string, Option> =>
    new Map([...options].map(([name, { path, items }]) => [name, { path: `kubelet.${prefix}.${path}`, items }]));
  const flags = under('extraArgs', readFlags('kubelet', extraArgs, build).options);
  return mergedOptions(flags, under('config', readConfig('kubeletConfig', config, build.minor).options), build);
}

/** Refuses a node's own fields that would have no effect, because the cluster sets their flags. */
export function overriddenFields(cluster: KubeletSettings, own: KubeletSettings, build: Build): Problem[] {
  const flags = kubeletOptions({ extraArgs: cluster.extraArgs }, build);
  const ownFlags = kubeletOptions({ extraArgs: own.extraArgs }, build);
  const fields = kubeletOptions({ ...own, extraArgs: {} }, build);
  return fields
    .givenNames()
    .filter((name) => name !== 'featureGates' && flags.isGiven(name) && !ownFlags.isGiven(name))
    .map((name) => {
      const { path } = flags.problem(name, '');
      return fields.problem(name, `has no effect, since the cluster's ${path} wins; set that flag here instead`);
    });
}

/** Each problem's path is that of the flag or the field that has it. */
export function* kubeletProblems(
  flags: Map<string, Option>,
  fields: Map<string, Option>,
  context: Build,
): Iterable<Problem> {
  const options = mergedOptions(flags, fields, context);
  yield* options.check(checks(context.minor));
  yield* options.ascending('imageGCLowThresholdPercent', 'imageGCHighThresholdPercent');
  yield* options.ascending('imageMinimumGCAge', 'imageMaximumGCAge');
  yield* options.ascending('shutdownGracePeriodCriticalPods', 'shutdownGracePeriod', true);
  yield* options.needs('systemCgroups', 'cgroupRoot');
  if (options.isGiven('shutdownGracePeriod') && options.items('shutdownGracePeriodByPodPriority').length > 0) {
    yield options.problem(
      'shutdownGracePeriod',
      "can't be combined with shutdownGracePeriodByPodPriority; remove one of them",
    );
  }
  yield* reservations(options);

  const periods = new Set(options.items('evictionSoftGracePeriod').map((item) => splitPair(item)[0]));
  for (const [name, value] of options.items('evictionSoft').map(splitPair)) {
    if (periods.has(name) || signal(name) || /^(10)?0%$/.test(value)) continue;
    yield options.problem('evictionSoft', `${name} needs a grace period; add it to evictionSoftGracePeriod`);
  }
  // The kubelet has settled on serial pulls by the time that it reads the stack's file.
  if (options.amount('maxParallelImagePulls') > 1 && options.text('serializeImagePulls') !== 'false') {
    yield options.problem('maxParallelImagePulls', 'needs parallel pulls; set serializeImagePulls to false');
  }

  const gates = new Gates(options, 'featureGates');
  yield* gates.problems();
  if (context.distribution !== 'eks-distro') return;
  yield* gates.dependencyProblems();
  for (const [field, gate] of Object.entries(GATE_OF_FIELD)) {
    if (options.isGiven(field) && !isDefault(options, field) && gates.isOff(gate)) {
      yield options.problem(field, `needs the feature gate ${gate}; turn it on in featureGates`);
    }
  }
}

const isDefault = (options: Options, field: string): boolean =>
  options.text(field) === DEFAULTS[field] || options.amount(field) === amountOf(DEFAULTS[field] ?? 'none');

function* reservations(options: Options): Iterable<Problem> {
  const enforced = options.items('enforceNodeAllocatable');
  for (const name of RESERVATIONS) {
    const cgroup = name.replace('-reserved', 'ReservedCgroup');
    yield* options.excludes('reservedSystemCPUs', cgroup);
    if (enforced.some((item) => item.startsWith(name)) && !options.text(cgroup)) {
      yield options.problem('enforceNodeAllocatable', `${name} needs ${cgroup}; set that too`);
    }
  }
  if (enforced.includes('none') && enforced.length > 1) {
    yield options.problem('enforceNodeAllocatable', 'has none beside other entries; remove one or the other');
  }
  if (!options.isOn('cgroupsPerQOS') && enforced.some((item) => item !== 'none')) {
    yield options.problem(
      'cgroupsPerQOS',
      'can be false only if nothing is enforced; set enforceNodeAllocatable to none',
    );
  }
  const reserved = [...options.items('kubeReserved'), ...options.items('systemReserved')].map(splitPair);
  const hasCpus =
    options.text('reservedSystemCPUs') || reserved.some(([key, value]) => key === 'cpu' && parseFloat(value));
  if (options.text('cpuManagerPolicy') === 'static' && !hasCpus) {
    yield options.problem(
      'cpuManagerPolicy',
      'static needs CPUs for the system; set reservedSystemCPUs, or cpu in kubeReserved',
    );
  }
}
