import { tolerate } from '../../../lib/kubernetes/http-status';
import { messageOf } from '../../../lib/retry';
import type { ClusterContext, Peer } from '../shared/context';
import { ControlPlaneClient, lastOf } from '../shared/control-plane-client';

// A rebuild waits for the node before it, so no step can wait for the first contact with a later control plane.
// The pinned keys go by way of the cluster, which the stack's CA vouches for.
const CONFIG_MAPS = '/api/v1/namespaces/kube-system/configmaps';
const HOST_KEYS = 'proxmox-eksd-host-keys';

/** Makes a control plane that has joined one that `askPeers` turns to. */
export async function enrollPeer(kubernetes: ControlPlaneClient, address: string, hostKey: string): Promise<void> {
  await kubernetes.call('POST', CONFIG_MAPS, { metadata: { name: HOST_KEYS } }).catch(tolerate(409));
  await kubernetes.call('PATCH', `${CONFIG_MAPS}/${HOST_KEYS}`, { data: { [address]: hostKey } });
}

/** The first answer of a control plane whose API server is ready. `avoid` is asked last. */
export async function askPeers<T>(
  context: ClusterContext,
  avoid: string | undefined,
  ask: (peer: Peer) => Promise<T>,
): Promise<T> {
  const kubernetes = new ControlPlaneClient(context, avoid);
  const keys = await kubernetes
    .call<{ data?: Record<string, string> }>('GET', `${CONFIG_MAPS}/${HOST_KEYS}`)
    .catch(tolerate(404));
  const faults: string[] = [];
  for (const address of lastOf(context.controlPlanes, avoid)) {
    const [peer, hostKey] = [context.peers?.find((one) => one.address === address), keys?.data?.[address]];
    if (!peer || !hostKey) continue;
    try {
      await kubernetes.callAt(address, 'GET', '/readyz');
      return await ask({ ...peer, login: { ...peer.login, hostKey } });
    } catch (error) {
      faults.push(`${peer.name}: ${messageOf(error)}`);
    }
  }
  throw new Error(faults.join('; ') || `the ConfigMap kube-system/${HOST_KEYS} names no control plane`);
}
