// The plan's lines about packages, kernel modules and sysctls.
import { isDeepStrictEqual } from 'node:util';
import { COMPONENTS, componentType } from '../../lib/contracts/names';
import type { SystemSettings } from '../../lib/contracts/node';
import type { Machine } from './machines';
import { latest, nameOf, type Resource, type Resources, type StepResource, typeOf, UNKNOWN } from './resources';
import { byName, groupBy, nameList, withAnd } from './words';

const COMPONENT = componentType('NodeSettings');
const NOTHING: SystemSettings = { packages: [], kernelModules: [], sysctls: {} };

export const isOfNodeSettings = ({ type, parent }: Resource): boolean => [type, typeOf(parent)].includes(COMPONENT);

// A value that the stack file encrypts is a masked object in the events.
const shown = (value: unknown): string => (typeof value === 'string' ? value : '[secret]');
const without = (items: string[], others: string[]): string[] => items.filter((item) => !others.includes(item));
const phrase = (verb: string, items: string[]): string[] =>
  items.length > 0 ? [`${verb} ${withAnd(items.join(', '))}`] : [];

function phrasesOf(before: SystemSettings, after: SystemSettings): string[] {
  const [hadPackages, packages] = [before.packages.map(shown), after.packages.map(shown)];
  const [hadModules, modules] = [before.kernelModules.map(shown), after.kernelModules.map(shown)];
  const names = (entries: string[]): string[] => entries.map((entry) => entry.replace(/=.*/, ''));
  const unpinned = without(packages, hadPackages).filter((entry) => names(hadPackages).includes(entry));
  const sysctls = Object.entries(after.sysctls).filter(
    ([key, value]) => !isDeepStrictEqual(before.sysctls[key], value),
  );
  return [
    ...phrase('installs', without(packages, [...hadPackages, ...unpinned])),
    ...phrase('no longer pins', unpinned),
    ...phrase('loads', without(modules, hadModules)),
    ...sysctls.map(([key, value]) => `sets ${key} to ${shown(value)}`),
    ...phrase('restores', without(Object.keys(before.sysctls), Object.keys(after.sysctls))),
    ...phrase('no longer loads', without(hadModules, modules)),
    ...phrase('removes', without(names(hadPackages), names(packages))).map(
      (text) => `${text}, unless needed or preinstalled`,
    ),
  ];
}

/** The claim has what was last attempted on the node, and the step beside it what last succeeded. */
function changeOf(claim: StepResource<'SettingsClaim'>, resources: Resources): string {
  const { before, after } = resources.stepBeside(claim, 'Settings') ?? {};
  if (!claim.after) return phrasesOf(before?.settings ?? latest(claim).settings, NOTHING).join('; ');
  const isSameMachine = before?.incarnation === claim.after.incarnation;
  const phrases = phrasesOf((isSameMachine && before?.settings) || NOTHING, claim.after.settings);
  const wasInterrupted =
    !isDeepStrictEqual(claim.before?.settings, claim.after.settings) ||
    (after?.attempt !== UNKNOWN && after?.attempt !== before?.attempt);
  return phrases.join('; ') || (wasInterrupted ? 'undoes what a failed run left of other settings' : '');
}

function titleOf(resources: Resources, component: string): string {
  const owner = resources.get(component)?.parent ?? '';
  return typeOf(owner) === componentType('VmPool')
    ? `${COMPONENTS.VmPool} ${nameOf(owner)}`
    : `${COMPONENTS.NodeSettings} ${nameOf(component)}`;
}

/** One line for each pool, or more if its nodes get different changes. Nothing is undone on a VM that is deleted. */
export function nodeSettingsChanges(resources: Resources, machines: readonly Machine[]): string[] {
  const deleted = new Set(machines.filter(({ vm }) => vm.operation === 'delete').map(({ name }) => name));
  const wiped = new Set(machines.filter(({ vm }) => vm.operation === 'replace').map(({ formerName }) => formerName));
  const changes = resources.steps('SettingsClaim').flatMap((claim) => {
    const { name } = latest(claim);
    const text = !claim.after && (deleted.has(name) || wiped.has(name)) ? '' : changeOf(claim, resources);
    return text ? { name, text, title: titleOf(resources, claim.parent) } : [];
  });
  return [...groupBy(changes, ({ title, text }) => `${title} ${text}`).values()].map((group) => {
    const { title, text } = group[0] as (typeof group)[number];
    return `${title}, on ${nameList(group.map(({ name }) => name).sort(byName))}: ${text}`;
  });
}
