import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { messageOf, waitFor } from '../../../lib/retry';
import type { SshLogin } from '../../../lib/ssh/connection';
import type { ScriptValues } from '../../../lib/ssh/script';
import { runScript } from '../../../lib/ssh/session';
import type { NodeInputs } from '../shared/context';
import { ControlPlaneClient } from '../shared/control-plane-client';
import { listNodes, refuseDuplicateMachineId } from '../shared/steps/bootstrap-token';
import { Dqlite } from './dqlite';
import { askPeers, publishHostKey } from './peers';
import { scriptFor } from './scripts';

interface JoinInputs extends NodeInputs {
  readonly login: SshLogin;
  readonly machineId: string;
  readonly values: ScriptValues;
}

const AGENT_PORT = 25000;
const RETRY_PAUSE_MS = 10_000;

/**
 * Joins a machine to the cluster, unless it has already joined. The result is the revision of the node's settings. The
 * join token is never saved in the state.
 */
export const nodeJoin: Lifecycle<JoinInputs, { result: string }> = {
  kind: 'Join',
  notStored: ['context', 'login', 'values'],
  create: join,
  update: (_olds, news) => join(news),
};

async function join(news: JoinInputs): Promise<{ result: string }> {
  const { context, node, login, machineId, values } = news;
  const { healthSeconds } = context;
  const isJoined = async (): Promise<boolean> =>
    (await runScript(node.name, login, scriptFor(context, 'isJoined'), {})) === 'yes';
  if (!(await isJoined())) {
    const nodes = await waitFor('the Kubernetes API', healthSeconds, () => listNodes(context)).catch(
      (error: unknown) => {
        const remedy = 'This cluster once existed, so it is not created again: bring its control planes back';
        throw new Error(`${node.name} can't join: ${messageOf(error)}. ${remedy}`, { cause: error });
      },
    );
    refuseDuplicateMachineId(node.name, machineId, nodes);
    // The first join restarts the first control plane's datastore, which can make a concurrent join fail. So retry.
    await waitFor(
      `${node.name} to join`,
      healthSeconds,
      async () => (await isJoined()) || joinWithNewToken(news),
      RETRY_PAUSE_MS,
    );
  }
  const result = await runScript(node.name, login, scriptFor(context, 'settle'), values);
  if (node.controlPlane) {
    await waitFor(`${node.name} to be a healthy dqlite member`, healthSeconds, async () => {
      await publishHostKey(new ControlPlaneClient(context), node.address, login.hostKey as string);
      await new Dqlite(context).checkHealth(node.address);
    });
  }
  return { result };
}

async function joinWithNewToken({ context, node, login, values }: JoinInputs): Promise<void> {
  // MicroK8s's cluster agent refuses a join from an address that dqlite still lists.
  await new Dqlite(context, node.address).forget(node.address);
  const { peer, token } = await askPeers(context, node.address, async (asked) => ({
    peer: asked,
    token: await runScript(asked.name, asked.login, scriptFor(context, 'invite'), {
      GUEST: node.name,
      ISSUE: true,
    }),
  }));
  try {
    await runScript(node.name, login, scriptFor(context, 'join'), {
      ...values,
      CONNECTION: `${peer.address}:${AGENT_PORT}/${token}`,
    });
  } finally {
    await runScript(peer.name, peer.login, scriptFor(context, 'invite'), { GUEST: node.name, ISSUE: false }).catch(
      (error: unknown) => {
        console.warn(`${peer.name} may still hold a join token for ${node.name}: ${messageOf(error)}`);
      },
    );
  }
}
