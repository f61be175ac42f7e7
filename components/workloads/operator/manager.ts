import { KubernetesApi } from '../../../lib/kubernetes/api';
import { assertWebhooksAnswer } from '../../../lib/kubernetes/discovery';
import type { TypeMeta } from '../../../lib/kubernetes/objects';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { waitFor } from '../../../lib/retry';
import { instancesOf, listed, type Reference } from './live';
import type { Kind } from './objects';
import { demandRolledOut, retryFailedPods } from './rollout';

interface ManagerInputs {
  readonly kubeconfig: string;
  readonly seconds: number;
  readonly managers: readonly Reference[];
  /** Changes with a Deployment or a CRD. */
  readonly revision: string;
  readonly kinds: readonly Kind[];
  readonly deleteCrds: boolean;
  readonly samples: readonly TypeMeta[];
}

/** Waits until the operator works. Its delete is the last moment at which a finalizer can be cleared. */
export const managerReady: Lifecycle<ManagerInputs> = {
  kind: 'Manager',
  notStored: ['managers', 'samples'],
  create: awaitManager,
  update: (olds, news) => (olds.revision === news.revision ? Promise.resolve({}) : awaitManager(news)),

  async delete({ kubeconfig, seconds, kinds, deleteCrds }) {
    const api = await KubernetesApi.from(kubeconfig);
    const staying = await waitFor(
      "the manager to finalize its custom resources; see the manager's log",
      seconds,
      async () => {
        const instances = await instancesOf(api, kinds);
        const going = instances.filter(({ metadata }) => deleteCrds || metadata.deletionTimestamp);
        for (const { metadata, path } of going) if (!metadata.deletionTimestamp) await api.remove(path);
        if (going.length > 0) throw new Error(`${listed(going.map(({ label }) => label))} still there`);
        return instances;
      },
    );
    if (staying.length > 0) {
      console.warn(
        `Left without an operator, as this stack did not make them: ${listed(staying.map(({ label }) => label))}`,
      );
    }
  },
};

async function awaitManager({ kubeconfig, seconds, managers, kinds, samples }: ManagerInputs): Promise<object> {
  const api = await KubernetesApi.from(kubeconfig);
  const each = (step: typeof demandRolledOut) => (): Promise<unknown> =>
    Promise.all(managers.map((manager) => step(api, manager)));
  await waitFor("the operator's Deployments", seconds, each(retryFailedPods));
  await waitFor('the manager', seconds, each(demandRolledOut));
  await waitFor("the operator's CRDs and webhooks", seconds, async () => {
    for (const { group, plural, served } of kinds.filter((kind) => kind.served.length > 0)) {
      await api.list(`/apis/${group}/${served[0]}/${plural}?limit=1`).catch((error: Error) => {
        throw new Error(`${plural}.${group} is not established: ${error.message}`);
      });
    }
    await assertWebhooksAnswer(api, samples);
  });
  return {};
}
