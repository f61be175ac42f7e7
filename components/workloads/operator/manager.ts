import { KubernetesApi } from '../../../lib/kubernetes/api';
import { assertWebhooksAnswer } from '../../../lib/kubernetes/discovery';
import type { TypeMeta } from '../../../lib/kubernetes/objects';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { waitFor } from '../../../lib/retry';
import { listCustomObjects, type ObjectRef, shortList } from './live';
import type { CrdKind } from './objects';
import { assertRolledOut, retryFailedPods } from './rollout';

interface ManagerInputs {
  readonly kubeconfig: string;
  readonly seconds: number;
  readonly managers: readonly ObjectRef[];
  /** Changes whenever a Deployment or a CRD does. */
  readonly revision: string;
  readonly kinds: readonly CrdKind[];
  readonly deleteCrds: boolean;
  readonly samples: readonly TypeMeta[];
}

/**
 * Waits until the operator works. Its delete waits for the manager to finalize the custom resources, because the
 * manager is deleted next.
 */
export const managerReady: Lifecycle<ManagerInputs> = {
  kind: 'Manager',
  notStored: ['managers', 'samples'],
  create: awaitManager,
  update: (olds, news) => (olds.revision === news.revision ? Promise.resolve({}) : awaitManager(news)),

  async delete({ kubeconfig, seconds, kinds, deleteCrds }) {
    const api = await KubernetesApi.from(kubeconfig);
    const remaining = await waitFor(
      "the manager to finalize its custom resources; see the manager's log",
      seconds,
      async () => {
        const objects = await listCustomObjects(api, kinds);
        const terminating = objects.filter(({ metadata }) => deleteCrds || metadata.deletionTimestamp);
        for (const { metadata, path } of terminating) if (!metadata.deletionTimestamp) await api.remove(path);
        if (terminating.length > 0)
          throw new Error(`not deleted yet: ${shortList(terminating.map(({ label }) => label))}`);
        return objects;
      },
    );
    if (remaining.length > 0) {
      const labels = shortList(remaining.map(({ label }) => label));
      console.warn(
        `This stack did not create these custom resources, so they stay in the cluster without an operator: ${labels}. ` +
          'Install the operator again to manage them, or delete them with kubectl',
      );
    }
  },
};

async function awaitManager({ kubeconfig, seconds, managers, kinds, samples }: ManagerInputs): Promise<object> {
  const api = await KubernetesApi.from(kubeconfig);
  const forEachManager = (action: typeof assertRolledOut) => (): Promise<unknown> =>
    Promise.all(managers.map((manager) => action(api, manager)));
  await waitFor("the operator's Deployments", seconds, forEachManager(retryFailedPods));
  await waitFor('the manager', seconds, forEachManager(assertRolledOut));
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
