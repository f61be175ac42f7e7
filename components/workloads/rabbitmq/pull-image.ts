import { permanentIfRefused } from '../../../lib/kubernetes/http-status';
import { type Pod, TOLERATE_EVERY_TAINT } from '../../../lib/kubernetes/objects';
import { PermanentError, waitFor } from '../../../lib/retry';
import { type Brokers, whyNotReady } from './brokers';

export interface PullSource {
  readonly image: string;
  readonly imagePullSecrets?: readonly object[];
}

/** Pulls a new image on each running broker's node first, so that a missing image stops no broker. */
export async function pullImage(
  brokers: Brokers,
  replicas: number,
  source: PullSource,
  seconds: number,
): Promise<void> {
  const pods = await waitFor('the Kubernetes API', seconds, () => brokers.pods(replicas));
  for (const pod of pods) {
    if (!pod || whyNotReady(pod) || pod.spec.containers[0]?.image === source.image) continue;
    const pullPod = pullPodFor(pod, source);
    const path = `${brokers.path}/pods/${pullPod.metadata.name}`;
    const remove = (): Promise<void> => brokers.api.remove(`${path}?gracePeriodSeconds=0`);
    await remove();
    await waitFor(`${pod.spec.nodeName} to pull ${source.image}`, seconds, async () => {
      const live =
        (await brokers.api.find<Pod>(path)) ??
        (await brokers.api.call<Pod>('POST', `${brokers.path}/pods`, pullPod).catch(permanentIfRefused));
      const { imageID, state } = live.status.containerStatuses?.[0] ?? {};
      if (imageID) return;
      const reason = state?.waiting?.message ?? state?.waiting?.reason ?? 'the pull has not begun';
      if (!/not found|unauthorized|denied/i.test(reason)) throw new Error(reason);
      throw new PermanentError(
        `${pod.spec.nodeName} can't pull ${source.image}, so no broker was restarted: ${reason}`,
      );
    }).finally(remove);
  }
}

/** The pod has none of the brokers' labels, so their Services and PodDisruptionBudget ignore it. */
function pullPodFor(
  { metadata, spec }: Pod,
  { image, imagePullSecrets }: PullSource,
): { metadata: { name: string }; spec: object } {
  const container = {
    name: 'pull',
    image,
    command: ['bash', '-c', ':'],
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
  };
  return {
    metadata: { name: `${metadata.name}-pull` },
    spec: {
      nodeName: spec.nodeName,
      restartPolicy: 'Never',
      tolerations: [TOLERATE_EVERY_TAINT],
      automountServiceAccountToken: false,
      securityContext: { runAsNonRoot: true, runAsUser: 65534, seccompProfile: { type: 'RuntimeDefault' } },
      imagePullSecrets,
      containers: [container],
    },
  };
}
