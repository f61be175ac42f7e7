import type { Lifecycle } from '../core/lifecycle';
import { waitFor } from '../core/wait';
import { Brokers, faultOf, type Place } from './brokers';

export interface RollInputs extends Place {
  readonly replicas: number;
  readonly version: string;
  /** Changes with whatever restarts the brokers. */
  readonly revision: string;
  readonly seconds: number;
}

/** Comes before a change of the StatefulSet, which would restart its last broker even while another is down. */
export const rollGate: Lifecycle<RollInputs & { readonly force: boolean }> = {
  kind: 'Gate',
  transient: ['kubeconfig', 'seconds', 'force'],

  check(news, olds) {
    if (olds?.replicas === 1 && olds.revision !== news.revision) {
      console.warn(`${news.name} has one broker, and is down while that restarts.`);
    }
    return [];
  },

  async update(olds, news) {
    if (news.force) return {};
    const brokers = await Brokers.at(news);
    const remedy = 'bring it back first, or set force';
    await waitFor(`${news.name} to be able to spare a broker`, Math.min(news.seconds, 300), async () => {
      const faults = (await brokers.pods(olds.replicas)).map(faultOf);
      const ordinal = blockerOf(faults);
      if (ordinal !== undefined) throw new Error(`${brokers.podName(ordinal)} ${faults[ordinal]}; ${remedy}`);
      if (olds.version !== news.version && !faults.some(Boolean)) await brokers.enableFeatureFlags();
    });
    return {};
  },
};

/** A roll goes from the last broker down and waits for each, so those at the end may be broken: it mends them first. */
export function blockerOf(faults: readonly (string | undefined)[]): number | undefined {
  const firstDown = faults.findIndex(Boolean);
  return firstDown >= 0 && firstDown < faults.lastIndexOf(undefined) ? firstDown : undefined;
}
