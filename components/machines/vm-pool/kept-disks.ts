import type { DiskPlan } from '../../../lib/contracts/data-disks';
import type { StepInputs } from '../../../lib/contracts/steps';
import { ProxmoxApi } from '../../../lib/proxmox/api';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { savedStack } from '../../../lib/pulumi/outputs';
import { type InputsOf, Step, type StepOptions } from '../../../lib/pulumi/step';
import { deleteHolder, findHolder, unparkDisks } from './disk-holder';
import { growDisks, requireVm, start, type VmReference } from './vm-steps';

type KeptDisksInputs = VmReference &
  StepInputs['VmDisks'] & {
    /** The ID of the VmDisks step, which is new whenever that step has parked the disks. */
    readonly parkedBy: string;
    /** Counts the runs that have found the disks parked, so that each of them updates this step. */
    readonly resumptions: number;
  };

/** The result lists the slots whose file systems come from an earlier VM. */
async function giveBack(inputs: KeptDisksInputs): Promise<{ result: string[] } | undefined> {
  const { access, vmId, claim, diskPlan } = inputs;
  const holder = diskPlan && (await findHolder(new ProxmoxApi(access), vmId, claim));
  if (!holder) return undefined;
  const [api, vm] = await requireVm(inputs);
  await unparkDisks(api, holder, vm, diskPlan);
  await growDisks({ ...inputs, diskPlan: undefined });
  // If the rebuild was undone, this is the old VM, which was shut down for it.
  await start(inputs);
  await deleteHolder(api, vmId, claim);
  return { result: diskPlan.kept.flatMap(({ isFormatted, to }) => (isFormatted ? to : [])) };
}

/**
 * Gives the parked data disks to the member's VM. It is apart from VmDisks so that the state has that step, whose
 * delete would park the disks again, before any disk is on the VM.
 */
export const keptDisks: Lifecycle<KeptDisksInputs, { result: string[] }> = {
  kind: 'KeptDisks',
  notStored: ['access', 'disks', 'diskPlan'],
  create: async (news) => (await giveBack(news)) ?? { result: [] },
  update: async (olds, news) =>
    (await giveBack(news)) ?? { result: olds.incarnation === news.incarnation ? olds.result : [] },
};

export function declareKeptDisks(
  id: string,
  inputs: Omit<InputsOf<KeptDisksInputs>, 'diskPlan' | 'resumptions'>,
  diskPlan: Promise<DiskPlan | undefined>,
  options: StepOptions,
): Step<KeptDisksInputs, string[]> {
  const resumptions = Promise.all([savedStack(), diskPlan]).then(([saved, known]) => {
    const earlier = saved.outputsOf<KeptDisksInputs>(keptDisks.kind, id)?.resumptions ?? 0;
    return known?.isParked ? earlier + 1 : earlier;
  });
  return new Step(keptDisks, id, { ...inputs, diskPlan, resumptions }, options);
}
