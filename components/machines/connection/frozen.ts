// The proxmoxve plugin fails to refresh a VM whose host is off, forgets an image there, and can't be told that a VM has
// moved. So for as long as that lasts, such a resource is handed to this provider, which keeps its state as it is.
import { isDeepStrictEqual } from 'node:util';
import type * as pulumi from '@pulumi/pulumi';
import { type ProxmoxAccess, ProxmoxApi } from '../../../lib/proxmox/api';
import { destroyOwned, ownershipTagOf } from '../../../lib/proxmox/ownership';
import { latestAccess } from './vm-reservation';

export const FROZEN = 'Frozen';

/** The inputs that the program adds to those of the resource. */
export interface FrozenInputs {
  readonly __provider: string;
  readonly __frozen: { readonly access: ProxmoxAccess; readonly host: string };
}

/** A VM has a `vmId`, and an image has a `datastoreId`. */
interface State extends FrozenInputs {
  readonly nodeName: string;
  readonly vmId?: number;
  readonly description?: string;
  readonly datastoreId?: string;
}

const handedOver = (olds: State, { __provider, __frozen }: FrozenInputs): State => ({
  ...olds,
  ...{ __provider, __frozen, nodeName: __frozen.host },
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
    const { __frozen, vmId } = olds as State;
    const isGone = vmId && !(await new ProxmoxApi(__frozen.access).listVms()).some(({ vmid }) => vmid === vmId);
    return isGone ? {} : { id, props: olds };
  },

  async delete(id, { __frozen, nodeName, vmId, description, datastoreId }) {
    const api = new ProxmoxApi(latestAccess.orSaved(__frozen.access));
    if (vmId) return destroyOwned(api, vmId, ownershipTagOf({ description })?.claim ?? '');
    if (!(await api.get<{ node: string }[]>('/nodes')).some(({ node }) => node === nodeName)) return;
    const content = `/nodes/${nodeName}/storage/${datastoreId}/content`;
    const isThere = (await api.get<{ volid: string }[]>(content)).some(({ volid }) => volid === id);
    if (isThere) await api.run('DELETE', `${content}/${encodeURIComponent(id)}`);
  },
};
