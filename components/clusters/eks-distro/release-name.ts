/** An EKS Distro release: `1-36-7` is release 7 of channel 1-36. */
export interface ReleaseName {
  readonly minor: number;
  readonly number: number;
}

// Earlier versions are out of support, and their kubeadm can't upgrade a cluster with EKS Distro's CoreDNS tags.
export const OLDEST_MINOR = 32;

export function parseReleaseName(text: string): ReleaseName | undefined {
  const [, minor, number] = /^(?:kubernetes-|v)?1-(\d{1,3})-(?:eks-)?(\d{1,4})$/i.exec(text) ?? [];
  return Number(number) > 0 ? { minor: Number(minor), number: Number(number) } : undefined;
}

export function unusableRelease({ minor, number }: ReleaseName): string | undefined {
  if (minor < OLDEST_MINOR) return `channel 1-${minor} is not supported; use 1-${OLDEST_MINOR} or later`;
  if (minor === 36 && number < 4) return "its etcd 3.5 doesn't take kubeadm 1.36's flags; use 1-36-4 or later";
  return undefined;
}
