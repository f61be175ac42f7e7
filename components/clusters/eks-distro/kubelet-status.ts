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

const NODE_USER = 'system:node:';
const PATIENCE_MINUTES = 2;

/** Returns, by the node's name, why its kubelet is not getting a serving certificate. */
export async function stuckSigningRequests(saved: SavedStack, context: ClusterContext): Promise<Map<string, string>> {
  if (saved.all(servingSwitch.kind).length === 0) return new Map();
  const path = `/apis/certificates.k8s.io/v1/certificatesigningrequests?fieldSelector=spec.signerName%3D${KUBELET_SIGNER}`;
  const kubernetes = new ControlPlaneClient(context);
  const { items } = await askAny<{ items: SigningRequest[] }>(kubernetes, context.controlPlanes, 'GET', path);
  const minutesOf = ({ metadata }: SigningRequest): number =>
    Math.floor((Date.now() - Date.parse(metadata.creationTimestamp)) / 60_000);

  // A kubelet repeats its request every 15 minutes, so this finds its oldest one since it last got a certificate.
  const waiting = new Map<string, SigningRequest>();
  for (const request of items.sort((a, b) =>
    a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp),
  )) {
    const { username } = request.spec;
    if (request.status?.certificate) waiting.delete(username);
    else if (username.startsWith(NODE_USER) && !waiting.has(username)) waiting.set(username, request);
  }
  return new Map(
    [...waiting]
      .filter(([, request]) => minutesOf(request) >= PATIENCE_MINUTES)
      .map(([username, request]) => [
        username.slice(NODE_USER.length),
        `its kubelet has waited ${minutesOf(request)} minutes for a serving certificate; ${causeOf(request)}`,
      ]),
  );
}

function causeOf({ metadata, status }: SigningRequest): string {
  const name = JSON.stringify(metadata.name);
  const state = status?.conditions?.at(-1)?.type;
  if (!state)
    return `\`journalctl -u proxmox-eksd-approver\` on a control plane says why the CSR ${name} is not approved`;
  return state === 'Approved'
    ? `the CSR ${name} is approved, but kube-controller-manager has not signed it`
    : `the CSR ${name} is marked ${state}, and \`kubectl get csr -o yaml\` says why`;
}
