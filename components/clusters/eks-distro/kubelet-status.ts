import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import type { ClusterContext } from '../shared/context';
import { ControlPlaneClient } from '../shared/control-plane-client';
import { askAny } from '../shared/status';
import { KUBELET_SIGNER, servingSwitch } from './kubelet-steps';

interface SigningRequest {
  readonly metadata: { readonly name: string; readonly creationTimestamp: string };
  readonly spec: { readonly username: string };
  readonly status?: { readonly certificate?: string; readonly conditions?: readonly { readonly type: string }[] };
}

const REQUESTS = '/apis/certificates.k8s.io/v1/certificatesigningrequests';
const NODE_USER = 'system:node:';
const PATIENCE_MINUTES = 2;
// A kubelet that still waits makes a new request every 15 minutes, and Kubernetes keeps the abandoned ones for a day.
const ABANDONED_MINUTES = 30;

const minutesOf = ({ metadata }: SigningRequest): number =>
  (Date.now() - Date.parse(metadata.creationTimestamp)) / 60_000;

/** Returns, by the node's name, why its kubelet is not getting a serving certificate. */
export async function stuckSigningRequests(saved: SavedStack, context: ClusterContext): Promise<Map<string, string>> {
  const stuck = new Map<string, string>();
  if (saved.all(servingSwitch.kind).length === 0) return stuck;
  const path = `${REQUESTS}?fieldSelector=spec.signerName%3D${KUBELET_SIGNER}`;
  const kubernetes = new ControlPlaneClient(context);
  const { items } = await askAny<{ items: SigningRequest[] }>(kubernetes, context.controlPlanes, 'GET', path);
  const recent = items.filter((one) => one.spec.username.startsWith(NODE_USER) && minutesOf(one) < ABANDONED_MINUTES);
  for (const request of recent.sort((a, b) => minutesOf(b) - minutesOf(a))) {
    const node = request.spec.username.slice(NODE_USER.length);
    if (request.status?.certificate) stuck.delete(node);
    else if (minutesOf(request) >= PATIENCE_MINUTES) {
      stuck.set(node, `its kubelet is waiting for a serving certificate; ${causeOf(request)}`);
    }
  }
  return stuck;
}

function causeOf({ metadata, status }: SigningRequest): string {
  const csr = `the CSR ${JSON.stringify(metadata.name)}`;
  const state = status?.conditions?.at(-1)?.type;
  if (!state) return `\`journalctl -u proxmox-eksd-approver\` on a control plane says why ${csr} is not approved`;
  return state === 'Approved'
    ? `${csr} is approved, but kube-controller-manager has not signed it`
    : `${csr} is marked ${state}, and \`kubectl get csr -o yaml\` says why`;
}
