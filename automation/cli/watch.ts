import type { CallOptions } from '../progress';
import { type ProgressView, progressViewFor } from './progress-view';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Shows the progress of long work, and turns Ctrl-C into an orderly stop. */
export async function watch<T>(work: (options: Required<CallOptions>, view: ProgressView) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const view = progressViewFor(process.stderr, process.env);
  const stop = (): void => {
    view.print('Stopping as soon as the running steps have finished.');
    controller.abort();
  };

  for (const signal of SIGNALS) process.on(signal, stop);
  try {
    return await work({ signal: controller.signal, onProgress: (progress) => view.show(progress) }, view);
  } finally {
    view.endPhase();
    for (const signal of SIGNALS) process.off(signal, stop);
  }
}
