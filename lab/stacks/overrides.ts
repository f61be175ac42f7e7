import { statfsSync } from 'node:fs';
import { homedir } from 'node:os';
import { isMap, parseDocument } from 'yaml';
import { MIRROR_URL, RANCHER_URL, REGISTRY, REGISTRY_USER } from '../addresses';
import type { HypervisorName } from '../guest/hypervisors';
import { DEFAULT_CHANNEL } from '../microk8s/publish';
import { DEFAULT_RABBITMQ } from '../mirror/rabbitmq/recipes';
import { DEFAULT_RELEASE } from '../mirror/releases';
import { paths } from '../paths';
import { formatTable } from '../progress';
import { isMicroK8s, sectionOf } from '../toolchain/needs';

export const MIRRORED_REGISTRIES: readonly string[] = ['public.ecr.aws', 'docker.io', 'quay.io', 'registry.k8s.io'];
export const PASSWORDS_KEY = 'registryPasswords';

const registry = { url: `https://${REGISTRY}`, username: REGISTRY_USER };

type Overrides = Readonly<Record<string, unknown>>;

const EKS_DISTRO_OVERRIDES: Overrides = { 'cluster.release': DEFAULT_RELEASE, 'cluster.cni': 'routed' };

const CONTAINER_OVERRIDES: Overrides = {
  // A host without CAP_SYS_RESOURCE can't lower a process's OOM score.
  'cluster.containerd.cri': { restrict_oom_score_adj: true },
  // The cgroups, the swap and the disk that a node sees are the host's.
  'cluster.kubelet.config.failCgroupV1': false,
  'cluster.kubelet.config.failSwapOn': false,
  'cluster.kubelet.config.imageGCHighThresholdPercent': 100,
  'cluster.kubelet.config.evictionHard': {
    'nodefs.available': '0%',
    'nodefs.inodesFree': '0%',
    'imagefs.available': '0%',
  },
  // The connection table and the kernel are the host's too, and a node can't read that kernel's build configuration.
  'cluster.kubeProxy.config': { conntrack: { maxPerCore: 0 } },
  'cluster.ignorePreflightErrors': ['SystemVerification'],
};

// An emulated CPU is many times slower than a real one.
const EMULATION_OVERRIDES: Overrides = {
  'cluster.rollout.healthTimeout': '20m',
  'cluster.apiServer.extraArgs.etcd-healthcheck-timeout': '15s',
  'cluster.apiServer.extraArgs.etcd-readycheck-timeout': '15s',
};

const eksDistroOverrides = (hypervisor: HypervisorName): Overrides => ({
  ...EKS_DISTRO_OVERRIDES,
  ...(hypervisor === 'qemu' ? EMULATION_OVERRIDES : CONTAINER_OVERRIDES),
});

const MICROK8S_OVERRIDES: Overrides = { 'cluster.channel': DEFAULT_CHANNEL };

const MIRROR_OVERRIDES: Overrides = {
  'mirrors.artifacts': MIRROR_URL,
  'mirrors.charts': MIRROR_URL,
  'mirrors.apt': MIRROR_URL,
  'mirrors.caFile': paths.caFile,
  'mirrors.registries': Object.fromEntries(MIRRORED_REGISTRIES.map((name) => [name, { ...registry }])),
};

/**
 * Lowers the brokers' disk limit on a nearly full host. They keep 17% of the disk free for the kubelet, but the lab
 * evicts no pods.
 */
function fullHostOverrides(): Overrides {
  const { bavail, blocks } = statfsSync(homedir());
  return bavail / blocks < 0.22 ? { 'rabbitmq.config': { 'disk_free_limit.absolute': '1GB' } } : {};
}

/**
 * The settings that the lab changes in its copies of the stack files. Each group applies only if the file has that
 * section.
 */
const overridesWith = (cluster: Overrides): Readonly<Record<string, Overrides>> => ({
  cluster: { ...cluster, ...MIRROR_OVERRIDES },
  rancher: { 'rancher.url': RANCHER_URL, 'rancher.caFile': paths.caFile },
  rabbitmq: { 'rabbitmq.version': DEFAULT_RABBITMQ, ...fullHostOverrides() },
});

/** The parts of a stack file that only the lab's passphrase can open. */
export interface Encrypted {
  readonly encryptionsalt: string;
  readonly config: Readonly<Record<string, unknown>>;
}

/** Turns the text of a tracked stack file into that of the lab's copy. */
export function applyOverrides(
  tracked: string,
  encrypted: Encrypted,
  hypervisor: HypervisorName = 'container',
): string {
  const document = parseDocument(tracked);
  const pathOf = (setting: string): string[] => ['config', ...`proxmox-eksd:${setting}`.split('.')];
  const has = (section: string): boolean => document.hasIn(pathOf(section));
  const all = overridesWith(
    isMicroK8s(sectionOf(tracked, 'cluster')) ? MICROK8S_OVERRIDES : eksDistroOverrides(hypervisor),
  );
  for (const [section, overrides] of Object.entries(all).filter(([name]) => has(name))) {
    // A YAML key with no value must become a mapping before it can take a setting.
    if (!isMap(document.getIn(pathOf(section)))) document.setIn(pathOf(section), document.createNode({}));
    for (const [setting, value] of Object.entries(overrides))
      document.setIn(pathOf(setting), document.createNode(value));
  }

  // Secrets that were set outside the lab are neither readable nor wanted in it.
  const { config } = document.toJS() as Pick<Encrypted, 'config'>;
  for (const key of Object.keys(config)) {
    if (document.hasIn(['config', key, 'secure'])) document.deleteIn(['config', key]);
  }
  for (const key of ['secretsprovider', 'encryptedkey']) document.delete(key);
  document.set('encryptionsalt', encrypted.encryptionsalt);
  const passwords = `proxmox-eksd:${PASSWORDS_KEY}`;
  for (const [key, value] of Object.entries(encrypted.config)) {
    if (key !== passwords || has('cluster')) document.setIn(['config', key], value);
  }
  return document.toString();
}

export function describeOverrides(hypervisor: HypervisorName): string {
  const rows = Object.values(overridesWith({ ...eksDistroOverrides(hypervisor), ...MICROK8S_OVERRIDES })).flatMap(
    (overrides) => Object.entries(overrides).map(([setting, value]) => [setting, JSON.stringify(value)]),
  );
  return `Overridden in the lab's stack files (${paths.stacks}):\n${formatTable([...rows, [PASSWORDS_KEY, '[secret]']])}`;
}
