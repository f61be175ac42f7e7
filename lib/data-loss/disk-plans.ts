// A rebuild and a removal run the same deletes, which get only saved outputs. They differ in that a rebuilt member is
// still declared: the `check` of its reservation has run before, in the provider's process, and has left a plan here.
import type { DiskPlan } from '../contracts/data-disks';
import type { ProxmoxAccess } from '../proxmox/api';

/** The access is there because a step's saved outputs lack it. */
type RememberedPlan = DiskPlan & { readonly access: ProxmoxAccess };

const plans = new Map<string, RememberedPlan>();

export function rememberDiskPlan(diskPlan: RememberedPlan): void {
  plans.set(diskPlan.origin.incarnation, diskPlan).set(diskPlan.incarnation, diskPlan);
}

/** Returns undefined if the machine has no data disks, or is being removed. */
export const rememberedDiskPlan = (incarnation: string): RememberedPlan | undefined => plans.get(incarnation);
