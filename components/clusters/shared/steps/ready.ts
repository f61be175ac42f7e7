import { rememberKubeconfig } from '../../../../lib/kubernetes/kubeconfig';
import type { Lifecycle } from '../../../../lib/pulumi/lifecycle';
import { waitFor } from '../../../../lib/retry';
import { type ClusterContext, timeoutFactorOf } from '../context';
import { ControlPlaneClient } from '../control-plane-client';

interface ReadyInputs {
  readonly context: ClusterContext;
  /** Each node's incarnation, by the node's name. */
  readonly incarnations: Readonly<Record<string, string>>;
  /** The admin's kubeconfig. */
  readonly credentials: string;
  /** The components' versions. This step saves them once every node runs them, and later runs use them as defaults. */
  readonly versions?: Readonly<Record<string, string>>;
}

// A new node may first have to pull the pod network's images.
const READY_SECONDS = 600;

/** Waits until the run's new and rebuilt nodes are Ready. Workloads are deployed, and old nodes removed, after this. */
export const clusterReady: Lifecycle<ReadyInputs> = {
  kind: 'Ready',
  notStored: ['context', 'credentials'],
  check({ credentials }) {
    rememberKubeconfig(credentials);
    return [];
  },
  create: (news) => awaitNodes(news, {}),
  update: (olds, news) => awaitNodes(news, olds.incarnations),
};

async function awaitNodes(
  { context, incarnations }: ReadyInputs,
  before: ReadyInputs['incarnations'],
): Promise<object> {
  const kubernetes = new ControlPlaneClient(context);
  const names = Object.keys(incarnations).filter((name) => before[name] !== incarnations[name]);
  await waitFor('the new nodes to be Ready', READY_SECONDS * timeoutFactorOf(context.healthSeconds), async () => {
    const live = new Map((await kubernetes.nodes()).map((node) => [node.metadata.name, kubernetes.whyDown(node)]));
    const notReady = names.flatMap((name) => {
      const reason = live.has(name) ? live.get(name) : 'not registered';
      return reason ? [`${name}: ${reason}`] : [];
    });
    if (notReady.length > 0) throw new Error(notReady.slice(0, 10).join('; '));
  });
  return {};
}
