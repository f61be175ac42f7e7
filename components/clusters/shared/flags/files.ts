// The flags that name a file. On EKS Distro a server runs in a static pod, which sees only what is mounted in it.
import { posix } from 'node:path';
import { nearKey } from '../../../../lib/schema/unknown-key';
import { type FlagContext, type Flags, type Program, PROGRAM_NAMES, valuesOf } from './program';

/** Where the control planes have the entries of `cluster.files`. */
export const FILES_FOLDER = '/etc/kubernetes/files';

const ETCD_DATA = '/var/lib/etcd';
const CERTIFICATES = [
  ...['/etc/kubernetes/pki', '/etc/ssl/certs', '/etc/pki/ca-trust', '/etc/pki/tls/certs', '/etc/ca-certificates'],
  ...['/usr/share/ca-certificates', '/usr/local/share/ca-certificates'],
];
const MOUNTED_BY_KUBEADM: Record<Program, readonly string[]> = {
  apiServer: CERTIFICATES,
  controllerManager: [...CERTIFICATES, '/etc/kubernetes/controller-manager.conf'],
  scheduler: ['/etc/kubernetes/scheduler.conf'],
  etcd: ['/etc/kubernetes/pki/etcd', ETCD_DATA],
  kubelet: [],
};
const KERNEL_FOLDERS = ['/dev', '/proc', '/sys'];

const FILE_SUFFIX = /(-file|-cafile|-certfile|-keyfile|kubeconfig)$/;
const OTHER_FILE_FLAGS = [
  ...['allow-metric-labels-manifest', 'authentication-config', 'authorization-config', 'config'],
  ...['discovery-cacert', 'discovery-cert', 'discovery-key', 'encryption-provider-config', 'leader-migration-config'],
  ...['image-credential-provider-config', 'kubelet-certificate-authority', 'kubelet-client-certificate'],
  ...['kubelet-client-key', 'pv-recycler-pod-template-filepath-hostpath', 'pv-recycler-pod-template-filepath-nfs'],
];

/** Matches the paths in a flag's value. */
function pathPattern(flag: string): RegExp | undefined {
  // CERTIFICATE,KEY or CERTIFICATE,KEY:DOMAIN,DOMAIN
  if (flag === 'tls-sni-cert-key') return /^[^,:]+(?=,)|(?<=^[^,:]+,)[^,:]+/g;
  // jwt,pub-key=FILE,priv-key=FILE,sign-method=RS256
  if (flag === 'auth-token') return /(?<=,(?:pub|priv)-key=)[^,]+/g;
  return FILE_SUFFIX.test(flag) || OTHER_FILE_FLAGS.includes(flag) ? /^.+/g : undefined;
}

const isWithin = (path: string, folder: string): boolean => posix.join(path, '/').startsWith(posix.join(folder, '/'));

/** Replaces each name of an entry of `cluster.files` by that file's path on the control planes. */
export function resolveFiles(program: Program, flags: Flags, fileNames: readonly string[]): Flags {
  if (program === 'kubelet') return flags;
  const pathOf = (name: string): string => (fileNames.includes(name.trim()) ? `${FILES_FOLDER}/${name.trim()}` : name);
  return Object.fromEntries(
    Object.entries(flags).map(([flag, given]) => {
      const pattern = pathPattern(flag);
      const resolve = (value: string): string => (pattern ? value.replace(pattern, pathOf) : value);
      return [flag, typeof given === 'string' ? resolve(given) : given.map(resolve)];
    }),
  );
}

function logsIn(program: Program, flag: string, value: string): string[] {
  if (program === 'apiServer' && flag === 'audit-log-path') return [value];
  return program === 'etcd' && flag === 'log-outputs' ? value.split(',') : [];
}

/**
 * Returns the folders that the flags make the program write its logs to, and that its pod must therefore mount. A
 * folder that the pod has already, or whose mount would hide the program or its other mounts, is left out.
 */
export function logFolders(program: Program, flags: Flags): string[] {
  const present = [...MOUNTED_BY_KUBEADM[program], ...KERNEL_FOLDERS, FILES_FOLDER, '/usr', '/bin', '/lib', '/lib64'];
  const folders = Object.entries(flags)
    .flatMap(([flag, given]) => valuesOf(given).flatMap((value) => logsIn(program, flag, value)))
    .filter((path) => posix.isAbsolute(path))
    .map((path) => posix.dirname(posix.normalize(path)))
    .filter((folder) => !present.some((other) => isWithin(folder, other) || isWithin(other, folder)));
  return [...new Set(folders)];
}

/** Says why the program could not read or write the files that one value of a flag names. */
export function* fileFaults(program: Program, flag: string, value: string, context: FlagContext): Iterable<string> {
  const pattern = pathPattern(flag);
  for (const path of (pattern && value.match(pattern)) ?? []) yield* unreadable(program, path.trim(), context);
  if (context.distribution !== 'eks-distro') return;

  if (program === 'etcd' && flag === 'wal-dir' && value && !isWithin(value, ETCD_DATA)) {
    yield `is outside etcd's volume, so a restart would lose the data; use a folder in ${ETCD_DATA}`;
  }
  const readOnly = [FILES_FOLDER, ...(program === 'etcd' ? [] : MOUNTED_BY_KUBEADM[program])];
  for (const path of logsIn(program, flag, value)) {
    const folder = readOnly.find((mount) => isWithin(path, mount));
    if (folder) yield `is in ${folder}, which is mounted read-only; use a file in /var/log/kubernetes`;
  }
}

function* unreadable(program: Program, path: string, context: FlagContext): Iterable<string> {
  const inFiles = isWithin(path, FILES_FOLDER);
  // MicroK8s replaces variables such as ${SNAP_DATA}.
  if (context.distribution === 'microk8s' && path.startsWith('$')) return;
  if (program === 'kubelet') {
    if (inFiles || !posix.isAbsolute(path)) {
      yield 'must be the absolute path of a file that every node has; cluster.files reaches only the control planes';
    }
    return;
  }
  if (!inFiles && posix.isAbsolute(path)) {
    const visible = [...MOUNTED_BY_KUBEADM[program], ...KERNEL_FOLDERS];
    if (context.distribution === 'microk8s' || visible.some((mount) => isWithin(path, mount))) return;
  }
  const names = context.files();
  if (names.includes(inFiles ? posix.relative(FILES_FOLDER, path) : path)) return;

  const name = posix.basename(path);
  const cause =
    posix.isAbsolute(path) && !inFiles
      ? `${path} is not mounted in the pod of ${PROGRAM_NAMES[program]}`
      : `${path} is not in cluster.files`;
  const near = nearKey(name, names);
  if (near) yield `${cause}; write ${near} to use that entry of cluster.files`;
  else {
    const local = posix.isAbsolute(path) || path === name ? `./${name}` : path;
    const rename = path === name ? '' : `, and write ${name} here`;
    yield `${cause}; add "files: { ${name}: ${local} }" to the cluster, with the path of your copy${rename}`;
  }
}
