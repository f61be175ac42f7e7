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

/** The Kubernetes that the programs come from. */
export interface Build {
  /** The MINOR of Kubernetes 1.MINOR. */
  readonly minor: number;
  readonly distribution: 'eks-distro' | 'microk8s';
}

export interface FlagContext extends Build {
  /** Returns the names in `cluster.files`. */
  files(this: void): readonly string[];
  /** Returns `kubelet.config`, on whose fields a flag of the kubelet may rely. */
  kubeletConfig?(this: void): Readonly<Record<string, unknown>>;
}

export const valuesOf = (value: Flags[string] | undefined): readonly string[] =>
  typeof value === 'string' ? [value] : (value ?? []);
