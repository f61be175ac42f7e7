import { isUnknown, type Lifecycle } from '../core/lifecycle';
import { type DrainInputs, nodeDrain } from '../rollout/drain';

/** An EKS Distro release, or with `stable` for a number, a MicroK8s channel. */
export interface Release {
  readonly minor: number;
  readonly number: number | 'stable';
}

export const releaseText = ({ minor, number }: Release): string =>
  number === 'stable' ? `1.${minor}/stable` : `1-${minor}-${number}`;

/** Compares numbers: as semver pre-releases, which is how kubeadm sees them, release 10 is older than 9. */
export function unsafeUpgrade(from: Release, to: Release): string | undefined {
  const step = `${releaseText(from)} to ${releaseText(to)}`;
  const next = from.number === 'stable' ? releaseText({ ...from, minor: from.minor + 1 }) : `1-${from.minor + 1}`;
  if (to.minor > from.minor + 1) return `${step} skips a minor version; upgrade to channel ${next} first`;
  const isOlder = to.minor < from.minor || (to.minor === from.minor && to.number < from.number);
  return isOlder ? `${step} is a downgrade, which Kubernetes doesn't support; set it back` : undefined;
}

interface ReleaseDrainInputs extends DrainInputs {
  readonly release: Release;
  readonly isLoneControlPlane: boolean;
}

/** Checks an upgrade against each node's own release, which after a failed rollout is not the stack's. */
export const releaseDrain: Lifecycle<ReleaseDrainInputs, { result: string }> = {
  ...nodeDrain,
  quiet: ['joinedWith', 'release', 'isLoneControlPlane'],
  check(news, olds) {
    if (!olds) return [];
    const restarts = olds.revision !== news.revision || olds.restartRevision !== news.restartRevision;
    if (news.isLoneControlPlane && restarts && !isUnknown(news.revision)) {
      console.warn(`${news.node.name} is the only control plane: the API is down while it restarts.`);
    }
    const reason = unsafeUpgrade(olds.release, news.release);
    const key = news.release.number === 'stable' ? 'channel' : 'release';
    return reason ? [`${key}, on ${news.node.name}: ${reason}`] : [];
  },
};
