import type { VmLegacyArgs } from '@muhlba91/pulumi-proxmoxve';
import type { Unwrap } from '@pulumi/pulumi';
import type { DiskPlan } from '../../lib/contracts/data-disks';
import { DiskSpec } from '../../lib/contracts/steps';
import { latest, type Resource, type Resources, UNKNOWN } from './resources';
import { isFrozen } from './trips';
import type { HostChange, Size } from './types';
import { byName, groupBy, shift } from './words';

/** The provider's own argument types, so that a renamed argument fails to compile here. */
type VmInputs = Unwrap<VmLegacyArgs>;

export interface Hardware extends Size {
  readonly host: string;
  readonly cpuType?: string;
  readonly disks: readonly DiskSpec[];
}

/** A pool's VM. */
export interface Machine {
  readonly name: string;
  /** Its name before the run, since a rebuild may rename it. */
  readonly formerName: string;
  readonly controlPlane: boolean;
  readonly vm: Resource<VmInputs>;
  readonly before?: Hardware;
  readonly after?: Hardware;
  /** What happens to its data disks, if the run rebuilds the VM or finishes a rebuild. */
  readonly diskPlan?: DiskPlan;
}

const sum = (numbers: readonly number[]): number => numbers.reduce((total, number) => total + number, 0);

function hardwareOf({ cpu, memory }: VmInputs, host: string, disks: readonly DiskSpec[] = []): Hardware {
  return {
    host: host === UNKNOWN ? 'a host not yet known' : host,
    cores: (Number(cpu?.cores) || 0) * (Number(cpu?.sockets) || 1),
    cpuType: cpu?.type,
    memoryGiB: (Number(memory?.dedicated) || 0) / 1024,
    diskGiB: sum(disks.map(({ sizeGiB }) => sizeGiB)),
    disks,
  };
}

export function machinesOf(resources: Resources): Machine[] {
  return resources.steps('MemberClaim').flatMap((reservation) => {
    const vm = resources.beside<VmInputs>(reservation, 'VmLegacy');
    if (!vm) return [];
    // The reservation saves new sizes even in a run that fails before the disks grow, so prefer the VmDisks step.
    const disks = resources.stepBeside(reservation, 'VmDisks')?.before ?? reservation.before;
    const before =
      vm.before && hardwareOf(vm.before, (vm.saved.nodeName as string) ?? vm.before.nodeName, disks?.disks);
    const stays = vm.operation === 'replace' || isFrozen(vm.after) ? undefined : before?.host;
    const after = vm.after && hardwareOf(vm.after, stays ?? vm.after.nodeName, reservation.after?.disks);
    const { name, builtIn } = latest(reservation);
    const formerName = reservation.before?.name ?? name;
    const known = reservation.after?.diskPlan;
    const diskPlan = known?.isParked || vm.operation === 'replace' ? known : undefined;
    return { name, formerName, controlPlane: builtIn.role === 'control-plane', vm, before, after, diskPlan };
  });
}

/** A transform may give a list that is secret, or not yet known. */
const listed = <T>(list?: readonly T[]): readonly T[] => (Array.isArray(list) ? (list as T[]) : []);

/** Describes the settings other than CPU and memory that restart a VM. */
function restartSettingsOf({ hostpcis, networkDevices, initialization }: VmInputs): Record<string, string> {
  const devices = listed(hostpcis).map(({ mapping, mdev }) => [mapping, mdev].filter(Boolean).join('/'));
  return {
    'PCI devices': devices.join(' + '),
    interfaces: `${listed(networkDevices).length}`,
    DNS: listed(initialization?.dns?.servers).join(' + '),
    'search domain': initialization?.dns?.domain ?? '',
  };
}

function restartSettingShifts({ before, after }: Resource<VmInputs>): string[] {
  if (!before || !after) return [];
  const [olds, news] = [restartSettingsOf(before), restartSettingsOf(after)];
  return Object.keys(olds).flatMap((what) => shift(what, olds[what] || undefined, news[what] || undefined));
}

export function hardwareShifts({ before, after, vm }: Machine): string[] {
  if (!before || !after) return [];
  // Only a rebuild changes these. Otherwise the state is just catching up with a migration.
  const placeShifts = [
    ...shift('datastore', before.disks[0]?.datastore, after.disks[0]?.datastore),
    ...shift('bridge', listed(vm.before?.networkDevices)[0]?.bridge, listed(vm.after?.networkDevices)[0]?.bridge),
  ];
  return [
    ...shift('host', before.host, after.host),
    ...(vm.operation === 'replace' ? placeShifts : []),
    ...shift('cores', before.cores, after.cores),
    ...shift('CPU type', before.cpuType, after.cpuType),
    ...shift('memory', before.memoryGiB, after.memoryGiB, 'GiB'),
    ...shift('disk', before.diskGiB, after.diskGiB, 'GiB'),
    ...restartSettingShifts(vm),
  ];
}

function total(sizes: readonly Size[] = []): Size {
  const of = (key: keyof Size): number => sum(sizes.map((size) => size[key]));
  return { cores: of('cores'), memoryGiB: of('memoryGiB'), diskGiB: of('diskGiB') };
}

export function hostChanges(machines: readonly Machine[]): HostChange[] {
  const byHost = (side: 'before' | 'after'): Map<string, Hardware[]> =>
    groupBy(
      machines.flatMap((machine) => machine[side] ?? []),
      ({ host }) => host,
    );
  const [olds, news] = [byHost('before'), byHost('after')];
  return [...new Set([...olds.keys(), ...news.keys()])]
    .sort(byName)
    .map((host) => ({ host, before: total(olds.get(host)), after: total(news.get(host)) }))
    .filter(({ before, after }) => JSON.stringify(before) !== JSON.stringify(after));
}
