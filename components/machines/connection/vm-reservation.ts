import { Unreachable } from '../../../lib/http';
import { type ProxmoxAccess, ProxmoxApi } from '../../../lib/proxmox/api';
import { destroyOwned, findOwned, isRunning } from '../../../lib/proxmox/ownership';
import { CurrentRunValues, type Lifecycle } from '../../../lib/pulumi/lifecycle';
import { isUnknown } from '../../../lib/pulumi/unofficial/sdk';
import type { Ownership } from './state';

export interface VmReservationInputs {
  readonly access: ProxmoxAccess;
  readonly vmId: number;
  /** Whether the VMID was in use as the run started. It is undefined if Proxmox could not be read. */
  readonly taken?: boolean;
  /**
   * The ownership of the VM that has this VMID. An `unrecorded` VM is deleted by an update of the reservation. An
   * `unconfigured` VM replaces the reservation. Either is then cloned again.
   */
  readonly standing?: Ownership;
}

export const latestAccess = new CurrentRunValues<ProxmoxAccess>();

/**
 * Reserves a VMID for the stack. The reservation is saved before the VM is created, and it deletes the VM in place of
 * the provider: it finds a VM that has moved or is half created, accepts one that is gone, and never deletes a foreign
 * one.
 */
export const vmReservation: Lifecycle<VmReservationInputs> = {
  kind: 'VmClaim',
  notStored: ['taken', 'standing'],

  check({ access }) {
    if (!isUnknown(access)) latestAccess.remember(access);
    return [];
  },

  replaces: (olds, news) => olds.vmId !== news.vmId || news.standing === 'unconfigured',

  // The preflight checks this too, but it misses a VM whose host is down, and one under another reservation of this
  // stack.
  async create({ access, vmId, standing }) {
    const holder = (await new ProxmoxApi(access).listVms()).find(({ vmid }) => vmid === vmId);
    if (holder && standing !== 'unconfigured')
      throw new Error(`VMID ${vmId} is in use on ${holder.node}; choose a free VMID`);
    return {};
  },

  needsUpdate: ({ standing }) => standing === 'unrecorded' || standing === 'unconfigured',

  async update(_olds, { access, vmId, standing }, reservationId) {
    const api = new ProxmoxApi(access);
    const leftover = standing === 'unrecorded' && (await findOwned(api, vmId, reservationId));
    if (!leftover) return {};
    if (await isRunning(api, leftover)) {
      throw new Error(
        `VM ${vmId} on ${leftover.node} was created by this stack and is running, but is not in its state. If an ` +
          'interrupted run left it, stop it in Proxmox and run again: it is then deleted and cloned again',
      );
    }
    await destroyOwned(api, vmId, reservationId);
    return {};
  },

  async delete({ access, vmId }, reservationId) {
    const api = new ProxmoxApi(latestAccess.orSaved(access));
    try {
      await destroyOwned(api, vmId, reservationId);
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
