import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { Release, releaseText } from '../../../../lib/contracts/distribution';
import { OUTAGE_WARNINGS } from '../../../../lib/contracts/preview';
import { StepInputs, willDrain } from '../../../../lib/contracts/steps';
import type { Pod } from '../../../../lib/kubernetes/objects';
import { Lifecycle } from '../../../../lib/pulumi/lifecycle';
import { isUnknown } from '../../../../lib/pulumi/unofficial/sdk';
import { NodeInputs, traitsOf } from '../context';
import { ControlPlaneClient } from '../control-plane-client';
import { OpenDatastore } from '../datastore';
import { drainWhenSafe } from '../drain-when-safe';

export type DrainInputs = StepInputs['Drain'] & NodeInputs & { readonly isLoneControlPlane: boolean };

/**
 * Drains a node whose settings have changed or whose updates need a restart, and refuses an unsafe upgrade in the
 * preview. The result is new after each drain, which makes the node's later steps run. It is empty until the first.
 */
export function nodeDrain(openDatastore: OpenDatastore): Lifecycle<DrainInputs, { result: string }> {
  async function drainIfNeeded(
    news: DrainInputs,
    olds?: DrainInputs & { result: string },
  ): Promise<{ result: string }> {
    if (!willDrain(olds, news)) return { result: olds?.incarnation === news.incarnation ? olds.result : '' };
    await drainWhenSafe(news.context, openDatastore, news.node, false);
    return { result: randomUUID() };
  }
  return {
    kind: 'Drain',
    notStored: ['context'],
    ignoreInDiff: ['joinedWith', 'release', 'features', 'isLoneControlPlane'],
    check,
    create: (news) => drainIfNeeded(news),
    update: (olds, news) => drainIfNeeded(news, olds),
  };
}

async function check(news: DrainInputs, olds?: DrainInputs): Promise<string[]> {
  if (!olds) return [];
  // A preview may not know the incarnation, but a lone control plane is never rebuilt.
  // Whether a patch needs a restart is not known yet either, and the Patch step warns of that.
  const known = { ...news, incarnation: olds.incarnation, ...(isUnknown(news.rebootRequest) && { rebootRequest: '' }) };
  const isDrained = !isUnknown(news.revision) && willDrain(olds, known);
  if (news.isLoneControlPlane && isDrained) console.warn(`${news.node.name} ${OUTAGE_WARNINGS.loneControlPlane}`);

  if (isDeepStrictEqual(olds.release, news.release)) return [];
  const running = isUnknown(news.context)
    ? undefined
    : await runningReleases(news, olds.release).catch(() => undefined);
  const reason = (running ?? [olds.release]).map((from) => unsafeUpgrade(from, news.release)).find(Boolean);
  return reason ? [`${traitsOf(news.context).releaseKey}, on ${news.node.name}: ${reason}`] : [];
}

/** Compares the numbers, because kubeadm reads them as semver pre-releases, where release 10 is older than release 9. */
export function unsafeUpgrade(from: Release, to: Release): string | undefined {
  const step = `${releaseText(from)} to ${releaseText(to)}`;
  const next = from.number === 'stable' ? releaseText({ ...from, minor: from.minor + 1 }) : `1-${from.minor + 1}`;
  if (to.minor > from.minor + 1) return `${step} skips a minor version; upgrade to channel ${next} first`;
  const isOlder = to.minor < from.minor || (to.minor === from.minor && to.number < from.number);
  return isOlder
    ? `${step} is a downgrade, which Kubernetes doesn't support; set it back, and if that upgrade failed, correct its cause and run it again`
    : undefined;
}

/**
 * The releases that the node's kubelet and control plane really run. The saved release is only what was asked for: a
 * failed upgrade may have changed none of them, or only etcd.
 */
async function runningReleases({ context, node }: DrainInputs, asked: Release): Promise<Release[]> {
  const kubernetes = new ControlPlaneClient(context);
  const version = (await kubernetes.node(node.name))?.status.nodeInfo?.kubeletVersion;
  const minor = Number(/^v1\.(\d+)\./.exec(version ?? '')?.[1]);
  if (!minor) return [asked];
  // A kubelet reports its minor version, but not the number of its release.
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
