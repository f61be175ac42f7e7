import type { CallOptions, Progress } from '../progress';
import { type ProgressView, progressViewFor } from './progress-view';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/**
 * Shows the progress of long work, and turns Ctrl-C into an orderly stop. Until the first progress the work only reads and
 * checks, so a signal is left to end the process at once, which a handler couldn't do during synchronous work.
 */
export async function watch<T>(work: (options: Required<CallOptions>, view: ProgressView) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const view = progressViewFor(process.stderr, process.env);
  const stop = (): void => {
    view.print('Stopping as soon as the running steps have finished.');
    controller.abort();
  };

  let hasBegun = false;
  const onProgress = (progress: Progress): void => {
    if (!hasBegun) for (const signal of SIGNALS) process.on(signal, stop);
    hasBegun = true;
    view.show(progress);
  };

  try {
    return await work({ signal: controller.signal, onProgress }, view);
  } finally {
    view.endPhase();
    for (const signal of SIGNALS) process.off(signal, stop);
  }
}
