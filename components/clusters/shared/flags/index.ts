// Refuses the flags and the configuration that would keep one of Kubernetes' programs from starting.
import type { Problem } from '../../../../lib/schema/problems';
import { readFlags } from './command-line';
import { type Config, readConfig } from './config-file';
import { etcdProblems } from './etcd';
import { fileFaults } from './files';
import { kubeProxyProblems } from './kube-proxy';
import { kubeletProblems } from './kubelet';
import type { Option } from './options';
import type { FlagContext, Flags, Program } from './program';
import { serverProblems } from './servers';

export { FILES_FOLDER, logFolders, resolveFiles } from './files';
export { type FlagContext, type Flags, type Program, valuesOf } from './program';

/** Each problem's path is the name of a flag. */
export function flagProblems(program: Program, flags: Flags, context: FlagContext): Problem[] {
  const { problems, options } = readFlags(program, flags, context);
  const files = [...options.values()].flatMap(({ path, items }) =>
    items.flatMap((item) => [...fileFaults(program, path, item, context)].map((message) => ({ path, message }))),
  );
  return [...problems, ...files, ...valueProblems(program, options, context)];
}

function valueProblems(program: Program, options: Map<string, Option>, context: FlagContext): Iterable<Problem> {
  if (options.size === 0) return [];
  if (program === 'etcd') return etcdProblems(options, context.minor);
  if (program !== 'kubelet') return serverProblems(program, options, context);
  const fields = readConfig('kubeletConfig', context.kubeletConfig?.() ?? {}, context.minor).options;
  return [...kubeletProblems(options, fields, context)].filter(({ path }) => options.has(path));
}

/** Each problem's path is within the KubeletConfiguration. A field may rely on one of the kubelet's `flags`. */
export function kubeletConfigProblems(config: Config, minor: number, flags: Flags = {}): Problem[] {
  const { problems, options } = readConfig('kubeletConfig', config, minor);
  if (options.size === 0) return problems;
  const context = { minor, distribution: 'eks-distro' } as const;
  const given = readFlags('kubelet', flags, context).options;
  return [...problems, ...[...kubeletProblems(given, options, context)].filter(({ path }) => !given.has(path))];
}

/** Each problem's path is within the KubeProxyConfiguration. */
export function kubeProxyConfigProblems(config: Config, minor: number): Problem[] {
  const { problems, options } = readConfig('kubeProxyConfig', config, minor);
  return options.size === 0 ? problems : [...problems, ...kubeProxyProblems(options, minor)];
}
