import { tolerate } from '../../../lib/kubernetes/http-status';
import { messageOf } from '../../../lib/retry';
import type { ClusterContext, Peer } from '../shared/context';
import { ControlPlaneClient, movedToEnd } from '../shared/control-plane-client';

// The control planes' SSH host keys are shared through a ConfigMap, which is read over TLS with the stack's CA. They
// can't be inputs of the steps: a node's rebuild waits for the node before it, so an earlier node's step that waited
// for a later node's host key would make a dependency cycle.
const CONFIG_MAPS = '/api/v1/namespaces/kube-system/configmaps';
const HOST_KEYS = 'proxmox-eksd-host-keys';

/** Publishes the host key of a control plane that has joined, so that `askPeers` can log in to it. */
export async function publishHostKey(kubernetes: ControlPlaneClient, address: string, hostKey: string): Promise<void> {
  await kubernetes.call('POST', CONFIG_MAPS, { metadata: { name: HOST_KEYS } }).catch(tolerate(409));
  await kubernetes.call('PATCH', `${CONFIG_MAPS}/${HOST_KEYS}`, { data: { [address]: hostKey } });
}

/** Calls `ask` on each ready control plane in turn, and returns the first answer. The address `avoid` is asked last. */
export async function askPeers<T>(
  context: ClusterContext,
  avoid: string | undefined,
  ask: (peer: Peer) => Promise<T>,
): Promise<T> {
  const kubernetes = new ControlPlaneClient(context, avoid);
  const keys = await kubernetes
    .call<{ data?: Record<string, string> }>('GET', `${CONFIG_MAPS}/${HOST_KEYS}`)
    .catch(tolerate(404));
  const errors: string[] = [];
  for (const address of movedToEnd(context.controlPlanes, avoid)) {
    const [peer, hostKey] = [context.peers?.find((one) => one.address === address), keys?.data?.[address]];
    if (!peer || !hostKey) continue;
    try {
      await kubernetes.callAt(address, 'GET', '/readyz');
      return await ask({ ...peer, login: { ...peer.login, hostKey } });
    } catch (error) {
      errors.push(`${peer.name}: ${messageOf(error)}`);
    }
  }
  throw new Error(errors.join('; ') || `the ConfigMap kube-system/${HOST_KEYS} names no control plane`);
}
