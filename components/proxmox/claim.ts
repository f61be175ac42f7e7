import { Unreachable } from '../core/http';
import { isUnknown, Latest, type Lifecycle } from '../core/lifecycle';
import { type ProxmoxAccess, ProxmoxApi } from './api';
import { describeStranger, destroyVm, findOwned, isRunning } from './ownership';

export interface ClaimInputs {
  readonly access: ProxmoxAccess;
  readonly vmId: number;
  /** Whether the survey saw the VMID in use. Undefined without a survey. */
  readonly taken?: boolean;
  /**
   * What a failed or killed run left there: a VM that has a mark but is not in state, which the claim deletes; or one
   * that is in state but never got its settings, which a new claim has cloned anew.
   */
  readonly remnant?: 'unrecorded' | 'unconfigured';
}

const latestAccess = new Latest<ProxmoxAccess>();

async function refusals({ access, vmId, remnant }: ClaimInputs): Promise<string[]> {
  if (remnant === 'unconfigured') return [];
  const stranger = (await new ProxmoxApi(access).listVms()).find(({ vmid }) => vmid === vmId);
  return stranger ? [`${describeStranger(stranger)}; choose a free one`] : [];
}

/**
 * The stack's hold on a VMID. It is in state before the VM is, and it deletes the VM: unlike the provider, it finds
 * one that was moved or only half made, takes a missing one as done, and never deletes another's.
 */
export const vmClaim: Lifecycle<ClaimInputs> = {
  kind: 'VmClaim',
  transient: ['taken', 'remnant'],

  async check(news, olds) {
    if (isUnknown(news.access)) return [];
    latestAccess.remember(news.access);
    return news.taken && olds?.vmId !== news.vmId ? refusals(news) : [];
  },

  replaces: (olds, news) => olds.vmId !== news.vmId || news.remnant === 'unconfigured',

  async create(news) {
    const [refusal] = await refusals(news);
    if (refusal) throw new Error(refusal);
    return {};
  },

  isDue: ({ remnant }) => remnant !== undefined,

  async update(_olds, { access, vmId, remnant }, claim) {
    const api = new ProxmoxApi(access);
    const leftover = remnant === 'unrecorded' && (await findOwned(api, vmId, claim));
    if (!leftover) return {};
    if (await isRunning(api, leftover)) {
      throw new Error(
        `VM ${vmId} on ${leftover.node} was made by this stack and is running, but is not in its state. If an ` +
          'interrupted run left it, stop it in Proxmox and run again: it is then deleted and cloned anew',
      );
    }
    await destroyVm(api, leftover);
    return {};
  },

  async delete({ access, vmId }, claim) {
    const api = new ProxmoxApi(latestAccess.or(access));
    try {
      const vm = await findOwned(api, vmId, claim);
      if (vm) await destroyVm(api, vm);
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
