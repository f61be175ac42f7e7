// What the control plane's static pods need beyond kubeadm's own manifests, because of the stack's settings.
import { digest } from '../../../lib/digest';
import { readClusterFiles } from '../shared/cluster-files';
import { API_PORT } from '../shared/control-plane-client';
import { type Files, toYaml } from '../shared/documents';
import { extraArgsOf, listFlags, refusesAnonymous } from '../shared/extra-args';
import { FILES_FOLDER, logFolders, type Program } from '../shared/flags';
import { featureFlags, GENERATED_FOLDER, generatedFiles } from './control-plane-features';
import { etcdMetricsFlag } from './metrics';
import type { ClusterSettings } from './settings';

const FILE_VERSIONS = '/etc/proxmox-eksd/files';
const PATCHES = '/etc/proxmox-eksd/patches';

interface Addresses {
  readonly address: string;
  readonly ipv6Address?: string;
}

/** An entry of `extraVolumes` in kubeadm's configuration. */
interface Volume {
  readonly name: string;
  readonly hostPath: string;
  readonly mountPath: string;
  readonly pathType: 'Directory' | 'DirectoryOrCreate';
  readonly readOnly: boolean;
}

/**
 * Each version of the files has a folder of its own. So an edit changes the pods' manifests, which restarts them, and
 * a rollback of the manifests brings the earlier files back.
 */
const folderOf = (files: Files): string => `${FILE_VERSIONS}/${digest(files)}`;

function filesVolume(name: string, files: Files, mountPath: string): Volume {
  return { name, hostPath: folderOf(files), mountPath, pathType: 'Directory', readOnly: true };
}

/** A pod gets all of the files if a flag names one, since a file may name the others. */
export function volumesOf(settings: ClusterSettings, program: Exclude<Program, 'kubelet'>): Volume[] {
  const flags = { ...featureFlags(settings, program), ...extraArgsOf(settings, program) };
  const logs = logFolders(program, flags).map((folder, i): Volume => ({
    name: `logs-${i}`,
    hostPath: folder,
    mountPath: folder,
    pathType: 'DirectoryOrCreate',
    readOnly: false,
  }));
  const isNamed = (folder: string): boolean => listFlags(flags).some(({ value }) => value.includes(`${folder}/`));
  return [
    ...(isNamed(FILES_FOLDER) ? [filesVolume('files', readClusterFiles(settings), FILES_FOLDER)] : []),
    ...(isNamed(GENERATED_FOLDER) ? [filesVolume('generated', generatedFiles(settings), GENERATED_FOLDER)] : []),
    ...logs,
  ];
}

/** kubeadm has no `extraVolumes` for etcd. */
function etcdPatch(settings: ClusterSettings): Files {
  const wanted = volumesOf(settings, 'etcd');
  if (wanted.length === 0) return {};
  const volumes = wanted.map(({ name, hostPath: path, pathType: type }) => ({ name, hostPath: { path, type } }));
  const volumeMounts = wanted.map(({ name, mountPath, readOnly }) => ({ name, mountPath, readOnly }));
  return { [`${PATCHES}/etcd.yaml`]: toYaml({ spec: { volumes, containers: [{ name: 'etcd', volumeMounts }] } }) };
}

/** The kubelet's HTTP probes are anonymous, so they would fail with 401 and keep restarting the API server. */
function apiServerPatch(settings: ClusterSettings, host: string): Files {
  if (!refusesAnonymous(settings)) return {};
  const probe = { httpGet: null, tcpSocket: { host, port: API_PORT } };
  const container = { name: 'kube-apiserver', startupProbe: probe, livenessProbe: probe, readinessProbe: probe };
  return { [`${PATCHES}/kube-apiserver.yaml`]: toYaml({ spec: { containers: [container] } }) };
}

/** `extraArgs` can't differ between the control planes. Of a repeated flag, etcd takes the last. */
function etcdMetricsPatch({ exposeMetrics }: ClusterSettings, { address, ipv6Address }: Addresses): Files {
  const append = { op: 'add', path: '/spec/containers/0/command/-', value: etcdMetricsFlag(address, ipv6Address) };
  return exposeMetrics ? { [`${PATCHES}/etcd-metrics+json.yaml`]: toYaml([append]) } : {};
}

const patchFiles = (settings: ClusterSettings, node: Addresses): Files => ({
  ...etcdPatch(settings),
  ...etcdMetricsPatch(settings, node),
  ...apiServerPatch(settings, node.address),
});

/** Returns `patches` for kubeadm's InitConfiguration and JoinConfiguration, or undefined if there are none. */
export const patchesOf = (settings: ClusterSettings, node: Addresses): object | undefined =>
  Object.keys(patchFiles(settings, node)).length > 0 ? { directory: PATCHES } : undefined;

/** Returns the files that the static pods mount, and kubeadm's patches for those pods, by path. */
export function staticPodFiles(settings: ClusterSettings, node: Addresses): Files {
  const delivered = [readClusterFiles(settings), generatedFiles(settings)].flatMap((files) => {
    const folder = folderOf(files);
    return Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text] as const);
  });
  return { ...Object.fromEntries(delivered), ...patchFiles(settings, node) };
}
