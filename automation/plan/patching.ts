// What the plan says about a pool's `patch`. Only a node itself can tell whether it will need a restart.
import { unlessPostponed } from '../../lib/contracts/patching';
import { willPatch, willReboot } from '../../lib/contracts/steps';
import { type Resources, type StepResource, UNKNOWN } from './resources';

export const IF_NEEDED = 'drained and restarted only if an update needs it';

export function isPatched(resources: Resources, member: StepResource<'Member'>): boolean {
  const { before, after } = resources.stepBeside(member, 'Patch') ?? {};
  const news = unlessPostponed(after);
  return news !== undefined && willPatch(unlessPostponed(before), news);
}

/** Whether an earlier run found that the node needs a restart, and ended before that was done. */
export function owesReboot(resources: Resources, member: StepResource<'Member'>): boolean {
  const { before, after } = resources.stepBeside(member, 'Reboot') ?? {};
  return after !== undefined && after.rebootRequest !== UNKNOWN && willReboot(before, after);
}

/** The details of a node that is added or rebuilt. */
export const patchedBeforeJoin = (resources: Resources, member: StepResource<'Member'>): string[] =>
  resources.stepBeside(member, 'Patch')?.after ? ['patched before it joins'] : [];

/** Each entry has a node's name. Nothing is said of a node that leaves. */
export function loweredCounters(resources: Resources): [string, string][] {
  return resources.steps('Patch').flatMap((step): [string, string][] => {
    const { before, after } = step;
    const isLowered = before && (after?.counter ?? 0) < before.counter && resources.stepBeside(step, 'Member')?.after;
    return isLowered ? [[before.node.name, 'a lower patch counter, which takes back no update']] : [];
  });
}
