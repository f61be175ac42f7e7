/** An EKS Distro release: `1-36-7` is release 7 of channel 1-36. */
export interface ReleaseName {
  readonly minor: number;
  readonly number: number;
}

// Earlier ones are out of support, and their kubeadm can't upgrade around EKS Distro's CoreDNS tags.
export const OLDEST_MINOR = 32;

export function parseReleaseName(text: string): ReleaseName | undefined {
  const [, minor, number] = /^(?:kubernetes-|v)?1-(\d{1,3})-(?:eks-)?(\d{1,4})$/i.exec(text) ?? [];
  return Number(number) > 0 ? { minor: Number(minor), number: Number(number) } : undefined;
}

export const releaseText = ({ minor, number }: ReleaseName): string => `1-${minor}-${number}`;

export function unusableRelease({ minor, number }: ReleaseName): string | undefined {
  if (minor < OLDEST_MINOR) return `channel 1-${minor} is not supported; use 1-${OLDEST_MINOR} or later`;
  if (minor === 36 && number < 4) return "its etcd 3.5 doesn't take kubeadm 1.36's flags; use 1-36-4 or later";
  return undefined;
}

/** Compares numbers: as semver pre-releases, which is how kubeadm sees them, release 10 is older than 9. */
export function unsafeUpgrade(from: ReleaseName, to: ReleaseName): string | undefined {
  const step = `${releaseText(from)} to ${releaseText(to)}`;
  if (to.minor > from.minor + 1) return `${step} skips a minor version; upgrade to channel 1-${from.minor + 1} first`;
  const isOlder = to.minor < from.minor || (to.minor === from.minor && to.number < from.number);
  return isOlder ? `${step} is a downgrade, which Kubernetes and etcd don't support; set it back` : undefined;
}
