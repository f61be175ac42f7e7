import { type FoundVm, ownershipTagOf, ownershipTagText } from '../../../lib/proxmox/ownership';
import { savedOutputs } from '../../../lib/pulumi/outputs';

interface SavedOutputs {
  readonly stepId?: string;
  readonly vmId?: number;
  readonly claim?: string;
  readonly description?: unknown;
  readonly name?: string;
  readonly template?: boolean;
  /** Of a thick template's build. */
  readonly content?: string;
}

/**
 * Whose a VM is. A failed or killed run can leave one of ours `unrecorded`, which is not in state, or `unconfigured`,
 * which is in state but never got its settings.
 */
export type Ownership = 'ours' | 'foreign' | 'unrecorded' | 'unconfigured';

/** What the stack's state says of its VMs. Neither Proxmox nor a resource's own steps can tell that. */
export class SavedVms {
  private readonly claimedVmIds: ReadonlyMap<unknown, number | undefined>;
  private readonly marks: ReadonlySet<string>;
  /** The claims whose VM some later step has used. */
  private readonly used: ReadonlySet<unknown>;
  private readonly vmIds: ReadonlySet<unknown>;

  constructor(private readonly saved: readonly SavedOutputs[]) {
    const descriptions = saved.map(({ description }) => String(description));
    this.claimedVmIds = new Map(saved.map(({ stepId, vmId }) => [stepId, vmId]));
    this.marks = new Set(
      descriptions.flatMap((description) => ownershipTagOf({ description }) ?? []).map(ownershipTagText),
    );
    this.vmIds = new Set(this.claimedVmIds.values());
    this.used = new Set(saved.map(({ claim }) => claim));
  }

  static async read(): Promise<SavedVms> {
    return new SavedVms(await savedOutputs());
  }

  claims(vmId: number): boolean {
    return this.vmIds.has(vmId);
  }

  thinTemplateName(vmId: number): string | undefined {
    return this.saved.find((outputs) => outputs.vmId === vmId && outputs.template)?.name;
  }

  isThickTemplate(vmId: number): boolean {
    return this.saved.some((outputs) => outputs.vmId === vmId && outputs.content && outputs.claim);
  }

  ownershipOf({ vmid, config }: FoundVm): Ownership {
    const mark = ownershipTagOf(config);
    if (!mark) return 'foreign';
    const isRecorded = this.marks.has(ownershipTagText(mark));
    // The provider records a clone as complete even if it failed before it sent the settings.
    if (isRecorded && !config.template && !config.ipconfig0 && !this.used.has(mark.claim)) return 'unconfigured';
    if (this.claimedVmIds.get(mark.claim) !== vmid) return 'foreign';
    return isRecorded ? 'ours' : 'unrecorded';
  }
}
