import { randomUUID } from 'node:crypto';
import { holdsMajority, StepInputs, willDeleteClaim } from '../../../lib/contracts/steps';
import { demandConsent } from '../../../lib/data-loss/consent';
import { permanentIfRefused, tolerate } from '../../../lib/kubernetes/http-status';
import type { PersistentVolume, PersistentVolumeClaim, Pod } from '../../../lib/kubernetes/objects';
import { type Lifecycle } from '../../../lib/pulumi/lifecycle';
import { isUnknown } from '../../../lib/pulumi/unofficial/sdk';
import { waitFor } from '../../../lib/retry';
import { Brokers, claimName, selectorOf, whyNotReady, type BrokersRef } from './brokers';
import { claimLoss, holdsData } from './losses';

const SECONDS = 600;
// A broker that is being removed has no quorum to wait for, but may hang. Its confirmed messages are on its volume.
const LAST_STOP_SECONDS = 30;

type PvcInputs = StepInputs['Claim'] & BrokersRef & { readonly ordinal: number; readonly className: string };

export const claimSpec = (className: string, sizeGiB: number): object => ({
  accessModes: ['ReadWriteOnce'],
  storageClassName: className,
  resources: { requests: { storage: `${sizeGiB}Gi` } },
});

/**
 * Manages one broker's PVC. A StatefulSet can't resize its own PVCs, and either keeps them after a destroy or deletes
 * them when it is only replaced. The result changes when the broker gets a new volume.
 */
export const brokerPvc: Lifecycle<PvcInputs, { result: string }> = {
  kind: 'Claim',
  ignoreInDiff: ['replicas'],
  check: (news, olds) =>
    olds && news.sizeGiB < olds.sizeGiB
      ? [`volume can't shrink from ${olds.sizeGiB}GiB to ${news.sizeGiB}GiB; set it back`]
      : [],

  needsUpdate: async (news) => !isUnknown(news.kubeconfig) && (await needsRepair(news).catch(() => false)),
  create: (news) => ensurePvc(news, ''),
  update: (olds, news) => ensurePvc(news, olds.result),

  async delete(olds, id) {
    if (await waitFor('the Kubernetes API', SECONDS, () => holdsData(olds))) demandConsent([claimLoss(olds, id)]);
    const brokers = await Brokers.at(olds);
    await waitFor(`${brokers.podName(olds.ordinal)} to stop, and its claim to be released`, SECONDS, async () => {
      await requirePodGone(brokers, olds.ordinal);
      const path = brokers.claimPath(olds.ordinal);
      if (!willDeleteClaim(olds) || !(await brokers.api.find(path))) return;
      await brokers.api.remove(path);
      throw new Error('the claim is still there');
    });
  },
};

async function requirePodGone({ api, podPath }: Brokers, ordinal: number): Promise<void> {
  const pod = await api.find<Pod>(podPath(ordinal));
  if (!pod) return;
  const { deletionTimestamp } = pod.metadata;
  if (deletionTimestamp) {
    // If the pod is past its grace period, its node may be down and never confirm the stop, so force the deletion.
    const seconds = Date.parse(deletionTimestamp) < Date.now() ? 0 : LAST_STOP_SECONDS;
    await api.remove(`${podPath(ordinal)}?gracePeriodSeconds=${seconds}`);
  }
  throw new Error('its pod is still there');
}

async function needsRepair(news: PvcInputs): Promise<boolean> {
  const brokers = await Brokers.at(news);
  const pvc = await brokers.api.find<PersistentVolumeClaim>(brokers.claimPath(news.ordinal));
  if (!pvc || isTooSmall(pvc, news)) return true;
  const lost = await lostNode(brokers, pvc);
  if (!lost) return false;
  const canRefill = await hasReadyMajority(brokers, news);
  const outcome = canRefill
    ? 'The broker gets a new volume, and copies the queues from the other brokers.'
    : 'The volume is not replaced until a majority of the brokers is ready; bring the other brokers back.';
  console.warn(`The volume of ${brokers.podName(news.ordinal)} was on ${lost}, which has left the cluster. ${outcome}`);
  return canRefill;
}

async function ensurePvc(news: PvcInputs, result: string): Promise<{ result: string }> {
  const { name, ordinal, className, sizeGiB } = news;
  const brokers = await Brokers.at(news);
  const { api } = brokers;
  const path = brokers.claimPath(ordinal);
  await waitFor(`claim ${claimName(name, ordinal)}`, SECONDS, async () => {
    const pvc = await api.find<PersistentVolumeClaim>(path);
    if (!pvc) {
      const body = {
        metadata: { name: claimName(name, ordinal), labels: selectorOf(name) },
        spec: claimSpec(className, sizeGiB),
      };
      await api
        .call('POST', `${brokers.path}/persistentvolumeclaims`, body)
        .catch(tolerate(409))
        .catch(permanentIfRefused);
    } else if (pvc.metadata.deletionTimestamp) {
      throw new Error('an earlier one is still being deleted');
    } else if ((await lostNode(brokers, pvc)) && (await hasReadyMajority(brokers, news))) {
      result = randomUUID();
      await api.remove(path);
      await api.remove(brokers.podPath(ordinal));
      throw new Error('it is being replaced');
    } else if (isTooSmall(pvc, news)) {
      await api
        .call('PATCH', path, { spec: { resources: { requests: { storage: `${sizeGiB}Gi` } } } })
        .catch(permanentIfRefused);
    }
  });
  return { result };
}

/** An unbound PVC never counts as too small, because only a bound one can be resized. */
function isTooSmall({ spec }: PersistentVolumeClaim, { sizeGiB }: PvcInputs): boolean {
  const [, amount, unit] = /^(\d+)(Gi|Ti)$/.exec(spec.resources.requests.storage) ?? [];
  return spec.volumeName !== undefined && Number(amount) * (unit === 'Ti' ? 1024 : 1) < sizeGiB;
}

/** Returns the node that held the PVC's local volume, if that node has left the cluster. */
async function lostNode({ api }: Brokers, { spec }: PersistentVolumeClaim): Promise<string | undefined> {
  const volume = spec.volumeName
    ? await api.find<PersistentVolume>(`/api/v1/persistentvolumes/${spec.volumeName}`)
    : undefined;
  const [term] = volume?.spec.nodeAffinity?.required?.nodeSelectorTerms ?? [];
  const [node] = term?.matchExpressions?.find(({ key }) => key === 'kubernetes.io/hostname')?.values ?? [];
  if (!node || volume?.spec.csi) return undefined;
  return (await api.list(`/api/v1/nodes?labelSelector=kubernetes.io/hostname%3D${node}`)).length === 0
    ? node
    : undefined;
}

async function hasReadyMajority(brokers: Brokers, { replicas }: PvcInputs): Promise<boolean> {
  return holdsMajority((await brokers.pods(replicas)).filter((pod) => !whyNotReady(pod)).length, replicas);
}
