import { isDeepStrictEqual } from 'node:util';
import { isUnknown, type Lifecycle } from '../../../lib/pulumi/lifecycle';
import { ControlPlaneClient } from './control-plane-client';
import { type DrainInputs, nodeDrain } from './steps/drain';

/** An EKS Distro release, or with `stable` for a number, a MicroK8s channel. */
export interface Release {
  readonly minor: number;
  readonly number: number | 'stable';
}

export const releaseText = ({ minor, number }: Release): string =>
  number === 'stable' ? `1.${minor}/stable` : `1-${minor}${number ? `-${number}` : ''}`;

/** Compares numbers: as semver pre-releases, which is how kubeadm sees them, release 10 is older than 9. */
export function unsafeUpgrade(from: Release, to: Release): string | undefined {
  const step = `${releaseText(from)} to ${releaseText(to)}`;
  const next = from.number === 'stable' ? releaseText({ ...from, minor: from.minor + 1 }) : `1-${from.minor + 1}`;
  if (to.minor > from.minor + 1) return `${step} skips a minor version; upgrade to channel ${next} first`;
  const isOlder = to.minor < from.minor || (to.minor === from.minor && to.number < from.number);
  return isOlder
    ? `${step} is a downgrade, which Kubernetes doesn't support; set it back, and if that upgrade failed, correct its cause and run it again`
    : undefined;
}

interface ReleaseDrainInputs extends DrainInputs {
  readonly release: Release;
  readonly isLoneControlPlane: boolean;
}

interface Pod {
  readonly spec: { readonly containers: readonly { readonly image: string }[] };
}

/**
 * The releases that the node's kubelet and control plane really run. A step's saved release is only what was asked
 * for: a failed upgrade may have changed none of them, or etcd alone.
 */
async function runningReleases({ context, node }: DrainInputs, asked: Release): Promise<Release[]> {
  const kubernetes = new ControlPlaneClient(context);
  const version = (await kubernetes.node(node.name))?.status.nodeInfo?.kubeletVersion;
  const minor = Number(/^v1\.(\d+)\./.exec(version ?? '')?.[1]);
  if (!minor) return [asked];
  // A kubelet doesn't tell its release's number.
  if (!node.controlPlane || asked.number === 'stable') {
    return [minor === asked.minor ? asked : { minor, number: asked.number === 'stable' ? 'stable' : 0 }];
  }
  const releases = ['etcd', 'kube-apiserver'].map(async (name): Promise<Release> => {
    const { spec } = await kubernetes.call<Pod>('GET', `/api/v1/namespaces/kube-system/pods/${name}-${node.name}`);
    const [, channel, number] = /-eks-1-(\d+)-(\d+)$/.exec(spec.containers[0]?.image ?? '') ?? [];
    return channel ? { minor: Number(channel), number: Number(number) } : asked;
  });
  return Promise.all(releases);
}

/** Checks an upgrade against each node's own release, which after a failed rollout is not the stack's. */
export const releaseDrain: Lifecycle<ReleaseDrainInputs, { result: string }> = {
  ...nodeDrain,
  ignoreInDiff: ['joinedWith', 'release', 'isLoneControlPlane'],
  async check(news, olds) {
    if (!olds) return [];
    const restarts = olds.revision !== news.revision || olds.restartRevision !== news.restartRevision;
    if (news.isLoneControlPlane && restarts && !isUnknown(news.revision)) {
      console.warn(`${news.node.name} is the only control plane: the API is down while it restarts.`);
    }
    if (isDeepStrictEqual(olds.release, news.release)) return [];
    const running = isUnknown(news.context)
      ? undefined
      : await runningReleases(news, olds.release).catch(() => undefined);
    const reason = (running ?? [olds.release]).map((from) => unsafeUpgrade(from, news.release)).find(Boolean);
    const key = news.release.number === 'stable' ? 'channel' : 'release';
    return reason ? [`${key}, on ${news.node.name}: ${reason}`] : [];
  },
};
