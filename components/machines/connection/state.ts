import { type FoundVm, ownershipTagOf, ownershipTagText } from '../../../lib/proxmox/ownership';
import { savedOutputsByUrn } from '../../../lib/pulumi/outputs';

interface SavedOutputs {
  readonly stepId?: string;
  readonly vmId?: number;
  /** The ID of the reservation that a step's VM belongs to. */
  readonly claim?: string;
  readonly description?: unknown;
  readonly name?: string;
  readonly template?: boolean;
  /** The content hash, which only the build of a thick template has. */
  readonly content?: string;
}

/**
 * Says whether a VM belongs to this stack. A failed or killed run can leave one of the stack's VMs `unrecorded` (it
 * exists, but is not in the state) or `unconfigured` (it is in the state, but never got its settings).
 */
export type Ownership = 'ours' | 'foreign' | 'unrecorded' | 'unconfigured';

/** The VMs in the stack's saved state. A step sees only its own state, so the program reads this and passes it on. */
export class SavedVms {
  private readonly vmIdsByReservation: ReadonlyMap<unknown, number | undefined>;
  private readonly tags: ReadonlySet<string>;
  /** The IDs of the reservations whose VM a later step has used, which proves that the VM was configured. */
  private readonly usedReservations: ReadonlySet<unknown>;
  private readonly vmIds: ReadonlySet<unknown>;

  constructor(private readonly saved: readonly SavedOutputs[]) {
    const descriptions = saved.map(({ description }) => String(description));
    this.vmIdsByReservation = new Map(saved.map(({ stepId, vmId }) => [stepId, vmId]));
    this.tags = new Set(
      descriptions.flatMap((description) => ownershipTagOf({ description }) ?? []).map(ownershipTagText),
    );
    this.vmIds = new Set(this.vmIdsByReservation.values());
    this.usedReservations = new Set(saved.map(({ claim }) => claim));
  }

  static async read(): Promise<SavedVms> {
    const outputs = await savedOutputsByUrn<SavedOutputs>();
    return new SavedVms([...outputs.values()]);
  }

  isReserved(vmId: number): boolean {
    return this.vmIds.has(vmId);
  }

  thinTemplateName(vmId: number): string | undefined {
    return this.saved.find((outputs) => outputs.vmId === vmId && outputs.template)?.name;
  }

  isThickTemplate(vmId: number): boolean {
    return this.saved.some((outputs) => outputs.vmId === vmId && outputs.content && outputs.claim);
  }

  ownershipOf({ vmid, config }: FoundVm): Ownership {
    const tag = ownershipTagOf(config);
    if (!tag) return 'foreign';
    const isRecorded = this.tags.has(ownershipTagText(tag));
    // The provider records a clone as complete even if it failed before it sent the VM's settings.
    if (isRecorded && !config.template && !config.ipconfig0 && !this.usedReservations.has(tag.claim))
      return 'unconfigured';
    if (this.vmIdsByReservation.get(tag.claim) !== vmid) return 'foreign';
    return isRecorded ? 'ours' : 'unrecorded';
  }
}
