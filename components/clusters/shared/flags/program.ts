/** Command-line flags by name. A list repeats its flag. */
export type Flags = Readonly<Record<string, string | readonly string[]>>;

export const PROGRAM_NAMES = {
  apiServer: 'kube-apiserver',
  controllerManager: 'kube-controller-manager',
  scheduler: 'kube-scheduler',
  etcd: 'etcd',
  kubelet: 'kubelet',
} as const;

/** A program that takes `extraArgs`, by its key in the cluster's settings. */
export type Program = keyof typeof PROGRAM_NAMES;

export interface FlagContext {
  /** The MINOR of Kubernetes 1.MINOR. */
  readonly minor: number;
  readonly distribution: 'eks-distro' | 'microk8s';
  /** Returns the names in `cluster.files`. */
  files(this: void): readonly string[];
}

export const valuesOf = (value: Flags[string] | undefined): readonly string[] =>
  typeof value === 'string' ? [value] : (value ?? []);
