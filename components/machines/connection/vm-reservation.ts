import { Unreachable } from '../../../lib/http';
import { type ProxmoxAccess, ProxmoxApi } from '../../../lib/proxmox/api';
import { destroyOwned, findOwned, isRunning } from '../../../lib/proxmox/ownership';
import { isUnknown, CurrentRunValues, type Lifecycle } from '../../../lib/pulumi/lifecycle';
import type { Ownership } from './state';

export interface VmReservationInputs {
  readonly access: ProxmoxAccess;
  readonly vmId: number;
  /** Whether the inventory saw the VMID in use. Undefined without a survey. */
  readonly taken?: boolean;
  /** Of the VM there. The claim deletes an unrecorded one; an unconfigured one is cloned anew under a new claim. */
  readonly standing?: Ownership;
}

export const latestAccess = new CurrentRunValues<ProxmoxAccess>();

/**
 * The stack's hold on a VMID. It is in state before the VM is, and it deletes the VM: unlike the provider, it finds
 * one that was moved or only half made, takes a missing one as done, and never deletes another's.
 */
export const vmReservation: Lifecycle<VmReservationInputs> = {
  kind: 'VmClaim',
  notStored: ['taken', 'standing'],

  check({ access }) {
    if (!isUnknown(access)) latestAccess.remember(access);
    return [];
  },

  replaces: (olds, news) => olds.vmId !== news.vmId || news.standing === 'unconfigured',

  // The survey has checked this, but not if the VM's host is down, and not for an earlier claim of this very stack.
  async create({ access, vmId, standing }) {
    const holder = (await new ProxmoxApi(access).listVms()).find(({ vmid }) => vmid === vmId);
    if (holder && standing !== 'unconfigured')
      throw new Error(`VMID ${vmId} is in use on ${holder.node}; choose a free one`);
    return {};
  },

  needsUpdate: ({ standing }) => standing === 'unrecorded' || standing === 'unconfigured',

  async update(_olds, { access, vmId, standing }, claim) {
    const api = new ProxmoxApi(access);
    const leftover = standing === 'unrecorded' && (await findOwned(api, vmId, claim));
    if (!leftover) return {};
    if (await isRunning(api, leftover)) {
      throw new Error(
        `VM ${vmId} on ${leftover.node} was made by this stack and is running, but is not in its state. If an ` +
          'interrupted run left it, stop it in Proxmox and run again: it is then deleted and cloned anew',
      );
    }
    await destroyOwned(api, vmId, claim);
    return {};
  },

  async delete({ access, vmId }, claim) {
    const api = new ProxmoxApi(latestAccess.orSaved(access));
    try {
      await destroyOwned(api, vmId, claim);
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      throw new Error(
        `Can't delete VM ${vmId}: ${error.message}. Bring the host back; or, if it is lost for good, remove it from ` +
          'Proxmox ("pvecm delnode", then delete its folder in /etc/pve/nodes). Then run again',
        { cause: error },
      );
    }
  },
};
