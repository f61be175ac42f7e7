import { randomUUID } from 'node:crypto';
import type { Lifecycle } from '../../../../lib/pulumi/lifecycle';
import type { NodeInputs } from '../context';
import { drainWhenSafe } from '../drain-when-safe';

export interface DrainInputs extends NodeInputs {
  /** Of the settings that the node should have. */
  readonly revision: string;
  /** Of the settings that it joined with. */
  readonly joinedWith: string;
  readonly restartRevision: string;
}

/** The result is new after each drain, and makes the steps that follow run. It is empty until the first. */
export const nodeDrain: Lifecycle<DrainInputs, { result: string }> = {
  kind: 'Drain',
  notStored: ['context'],
  ignoreInDiff: ['joinedWith'],
  create: drainIfStale,

  update(olds, news) {
    if (olds.incarnation !== news.incarnation) return drainIfStale(news);
    const same = olds.revision === news.revision && olds.restartRevision === news.restartRevision;
    return same ? Promise.resolve({ result: olds.result }) : drain(news);
  },
};

// The settings may have been edited between a run that joined the node and the run that gets this far.
function drainIfStale(news: DrainInputs): Promise<{ result: string }> {
  return news.joinedWith === news.revision ? Promise.resolve({ result: '' }) : drain(news);
}

async function drain({ context, node }: DrainInputs): Promise<{ result: string }> {
  await drainWhenSafe(context, node, false);
  return { result: randomUUID() };
}
