// The proxmoxve plugin fails to refresh a VM whose host is off, forgets an image there, and can't be told that a VM has
// moved. So for as long as that lasts, such a resource is handed to this provider, which keeps its state as it is.
import { isDeepStrictEqual } from 'node:util';
import type * as pulumi from '@pulumi/pulumi';
import { type ProxmoxAccess, ProxmoxApi } from '../../../lib/proxmox/api';
import { destroyOwned, ownershipTagOf } from '../../../lib/proxmox/ownership';
import { latestAccess } from './vm-reservation';

export const FROZEN = 'Frozen';

/**
 * The inputs that the program adds to those of the resource. All are text, because they are still in the state when the
 * plugin gets the resource back, and it fails on an object that it doesn't know.
 */
export interface FrozenInputs {
  readonly __provider: string;
  readonly __frozenAt: string;
  /** A `ProxmoxAccess` as JSON. */
  readonly __access: string;
}

/** A VM has a `vmId`, and an image has a `datastoreId`. */
interface State extends FrozenInputs {
  readonly nodeName: string;
  readonly vmId?: number;
  readonly description?: string;
  readonly datastoreId?: string;
}

const accessIn = (json: string): ProxmoxAccess => JSON.parse(json) as ProxmoxAccess;

const handedOver = (olds: State, { __provider, __frozenAt, __access }: FrozenInputs): State => ({
  ...olds,
  ...{ __provider, __frozenAt, __access, nodeName: __frozenAt },
});

export const frozenProvider: pulumi.dynamic.ResourceProvider<State, State> = {
  check: (olds, news) => Promise.resolve({ inputs: handedOver(olds, news) }),
  diff: (_id, olds, news) => Promise.resolve({ changes: !isDeepStrictEqual(olds, handedOver(olds, news)) }),
  update: (_id, olds, news) => Promise.resolve({ outs: handedOver(olds, news) }),

  create({ nodeName }) {
    return Promise.reject(new Error(`Nothing can be created on ${nodeName} while it is in maintenance; undo the edit`));
  },

  // Proxmox lists the VMs of a host that is off, until the host is removed for good.
  async read(id, olds) {
    const { __access, vmId } = olds as State;
    const isGone = vmId && !(await new ProxmoxApi(accessIn(__access)).listVms()).some(({ vmid }) => vmid === vmId);
    return isGone ? {} : { id, props: olds };
  },

  async delete(id, { __access, nodeName, vmId, description, datastoreId }) {
    const api = new ProxmoxApi(latestAccess.orSaved(accessIn(__access)));
    if (vmId) return destroyOwned(api, vmId, ownershipTagOf({ description })?.claim ?? '');
    if (!(await api.get<{ node: string }[]>('/nodes')).some(({ node }) => node === nodeName)) return;
    const content = `/nodes/${nodeName}/storage/${datastoreId}/content`;
    const isThere = (await api.get<{ volid: string }[]>(content)).some(({ volid }) => volid === id);
    if (isThere) await api.run('DELETE', `${content}/${encodeURIComponent(id)}`);
  },
};
