import type { Lifecycle } from '../core/lifecycle';
import { messageOf, waitFor } from '../core/wait';
import type { SshLogin } from '../ssh/connection';
import { script } from '../ssh/script';
import { runScript } from '../ssh/session';
import { tolerate } from '../kubernetes/status';
import { type ClusterContext, latestContext, type NodeInputs, type Subject, timeoutFactorOf } from './context';
import { datastoreOf } from './datastore';
import { Kubernetes } from './kubernetes';
import { takeOut } from './take-out';
import { turnsOf } from './turns';

export const INSPECT = script(__dirname, 'inspect', 60);
const RELEASE_VIP = script(__dirname, 'release-vip', 60);
const MAX_CLOCK_SKEW_SECONDS = 30;

interface MemberInputs extends NodeInputs {
  readonly login: SshLogin;
  /** Changes when the cluster is restored from a snapshot. */
  readonly restore?: string;
}

/**
 * A machine's place in the cluster. It is made before the machine joins, so that even half a join is undone. Its
 * delete drains the node and takes it out of the datastore and Kubernetes; only then can the machine go.
 */
export const clusterMember: Lifecycle<MemberInputs, { result: string }> = {
  kind: 'Member',
  quiet: ['context', 'login'],

  // A restore brings its own membership, and until it is done there is no cluster to leave.
  replaces: (olds, news) =>
    olds.incarnation !== news.incarnation && (news.restore === undefined || news.restore === olds.restore),

  create: inspect,
  update: (olds, news) =>
    olds.incarnation === news.incarnation ? Promise.resolve({ result: olds.result }) : inspect(news),

  async delete({ context: saved, node, login }) {
    const context = latestContext.or(saved);
    const kubernetes = new Kubernetes(context, node.address);
    const known = await waitFor('the Kubernetes API', context.healthSeconds, () => kubernetes.node(node.name)).catch(
      (error: unknown) => {
        const remedy = `Bring a majority of the control planes back, ${context.etcd ? 'restore a snapshot, ' : ''}or destroy the stack`;
        throw new Error(`Can't remove ${node.name}: ${messageOf(error)}. ${remedy}`, { cause: error });
      },
    );
    const work = (): Promise<void> => leave(context, node, login);
    // A worker that is down is out already, and the others may be waiting for it to go.
    const isOut = !node.controlPlane && (!known || kubernetes.faultOf(known));
    await (isOut ? work() : turnsOf(context).take(node, work));
  },
};

/** Checks the machine's clock, and returns its machine ID. */
async function inspect({ context, node, login }: MemberInputs): Promise<{ result: string }> {
  const seconds = 90 * timeoutFactorOf(context.healthSeconds);
  const result = await waitFor(`${node.name} to answer with the right time`, seconds, async () => {
    const before = Date.now() / 1000;
    const [machineId = '', time] = (await runScript(node.name, login, INSPECT, {})).split(' ');
    const skew = Math.max(before - Number(time), Number(time) - Date.now() / 1000);
    if (skew > MAX_CLOCK_SKEW_SECONDS) {
      throw new Error(`its clock and this machine's differ by ${Math.round(skew)} s; set up NTP on both`);
    }
    return machineId;
  });
  return { result };
}

async function leave(context: ClusterContext, node: Subject, login: SshLogin): Promise<void> {
  await takeOut(context, node, true);
  if (node.controlPlane) {
    // A machine that doesn't answer holds no VIP either.
    await runScript(node.name, login, RELEASE_VIP, {}).catch(() => undefined);
    const store = datastoreOf(context, node.address);
    await waitFor(`${node.name} to leave ${store.name}`, context.healthSeconds, () => store.remove(node, login));
  }
  const kubernetes = new Kubernetes(context, node.address);
  await waitFor(`Kubernetes to forget ${node.name}`, context.healthSeconds, () =>
    kubernetes.call('DELETE', `/api/v1/nodes/${node.name}`).catch(tolerate(404)),
  );
}
