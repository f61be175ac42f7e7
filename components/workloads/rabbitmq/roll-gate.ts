import { randomUUID } from 'node:crypto';
import { OUTAGE_WARNINGS } from '../../../lib/contracts/preview';
import { StepInputs, willRestartBrokers } from '../../../lib/contracts/steps';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { waitFor } from '../../../lib/retry';
import { Brokers, whyNotReady, type BrokersRef } from './brokers';
import { pullImage, type PullSource } from './pull-image';

type GateInputs = StepInputs['Gate'] & BrokersRef & { readonly pod: PullSource; readonly seconds: number };

/**
 * Runs before the StatefulSet changes, and waits until a broker can be spared. Kubernetes alone would restart the last
 * broker even while another is down. The result is new for each roll, even one that undoes a failed roll.
 */
export const rollGate: Lifecycle<GateInputs, { result: string }> = {
  kind: 'Gate',
  notStored: ['kubeconfig', 'seconds', 'force', 'pod'],

  check(news, olds) {
    if (olds?.replicas === 1 && willRestartBrokers(olds, news)) {
      console.warn(`${news.name} ${OUTAGE_WARNINGS.loneBroker}`);
    }
    return [];
  },

  create: () => Promise.resolve({ result: '' }),
  async update(olds, news) {
    await pullImage(await Brokers.at(news), olds.replicas, news.pod, news.seconds);
    if (!news.force) await awaitSpare(olds, news);
    return { result: randomUUID() };
  },
};

async function awaitSpare(olds: GateInputs, news: GateInputs): Promise<void> {
  const brokers = await Brokers.at(news);
  const remedy = 'bring it back first, or set force';
  await waitFor(`${news.name} to be able to spare a broker`, Math.min(news.seconds, 300), async () => {
    const faults = (await brokers.pods(olds.replicas)).map(whyNotReady);
    const ordinal = blockerOf(faults);
    if (ordinal !== undefined) throw new Error(`${brokers.podName(ordinal)} ${faults[ordinal]}; ${remedy}`);
    if (olds.version !== news.version && !faults.some(Boolean)) await brokers.enableFeatureFlags();
  });
}

/**
 * Returns the ordinal of a broker that is down and blocks the roll. A roll starts at the highest ordinal and waits for
 * each broker, so brokers that are down at the end of the list don't block it: it repairs them first.
 */
export function blockerOf(faults: readonly (string | undefined)[]): number | undefined {
  const firstDown = faults.findIndex(Boolean);
  return firstDown >= 0 && firstDown < faults.lastIndexOf(undefined) ? firstDown : undefined;
}
