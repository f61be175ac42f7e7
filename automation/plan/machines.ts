import { latest, type Resource, type Resources, stepType, UNKNOWN } from './resources';
import type { HostChange, Size } from './types';
import { byName, groupBy, shift } from './words';

export interface Disk {
  readonly slot: string;
  readonly sizeGiB: number;
  readonly mount?: string;
}

interface ClaimInputs {
  readonly name: string;
  readonly builtIn: { readonly role: string };
  readonly disks: readonly Disk[];
}

interface VmInputs {
  readonly nodeName: string;
  readonly cpu?: { readonly cores?: number; readonly sockets?: number; readonly type?: string };
  readonly memory?: { readonly dedicated?: number };
  readonly hostpcis?: readonly { readonly mapping?: string; readonly mdev?: string }[];
  readonly networkDevices?: readonly unknown[];
  readonly initialization?: { readonly dns?: { readonly servers?: readonly string[]; readonly domain?: string } };
}

export interface Hardware extends Size {
  readonly host: string;
  readonly cpuType?: string;
  readonly disks: readonly Disk[];
}

/** A pool's VM. */
export interface Machine {
  readonly name: string;
  /** A rebuild may rename it. */
  readonly formerName: string;
  readonly controlPlane: boolean;
  readonly vm: Resource<VmInputs>;
  readonly before?: Hardware;
  readonly after?: Hardware;
}

const sum = (numbers: readonly number[]): number => numbers.reduce((total, number) => total + number, 0);

function hardwareOf({ cpu, memory }: VmInputs, host: string, disks: readonly Disk[] = []): Hardware {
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
  return resources.ofType<ClaimInputs>(stepType('MemberClaim')).flatMap((claim) => {
    const vm = resources.beside<VmInputs>(claim, 'VmLegacy');
    if (!vm) return [];
    // The claim takes new sizes at once, even in a run that fails before the disks grow.
    const disks = resources.beside<Pick<ClaimInputs, 'disks'>>(claim, 'VmDisks')?.before ?? claim.before;
    const before =
      vm.before && hardwareOf(vm.before, (vm.saved.nodeName as string) ?? vm.before.nodeName, disks?.disks);
    const stays = vm.operation === 'replace' ? undefined : before?.host;
    const after = vm.after && hardwareOf(vm.after, stays ?? vm.after.nodeName, claim.after?.disks);
    const { name, builtIn } = latest(claim);
    const formerName = claim.before?.name ?? name;
    return { name, formerName, controlPlane: builtIn.role === 'control-plane', vm, before, after };
  });
}

export const losesDisks = ({ vm }: Machine): boolean => vm.operation === 'delete' || vm.operation === 'replace';

/** A transform may give a list that is secret, or not yet known. */
const listed = <T>(list?: readonly T[]): readonly T[] => (Array.isArray(list) ? (list as T[]) : []);

/** What else restarts a VM, in words. */
function fittingsOf({ hostpcis, networkDevices, initialization }: VmInputs): Record<string, string> {
  const devices = listed(hostpcis).map(({ mapping, mdev }) => [mapping, mdev].filter(Boolean).join('/'));
  return {
    'PCI devices': devices.join(' + '),
    interfaces: `${listed(networkDevices).length}`,
    DNS: listed(initialization?.dns?.servers).join(' + '),
    'search domain': initialization?.dns?.domain ?? '',
  };
}

function fittingShifts({ before, after }: Resource<VmInputs>): string[] {
  if (!before || !after) return [];
  const [olds, news] = [fittingsOf(before), fittingsOf(after)];
  return Object.keys(olds).flatMap((what) => shift(what, olds[what] || undefined, news[what] || undefined));
}

export function hardwareShifts({ before, after, vm }: Machine): string[] {
  if (!before || !after) return [];
  return [
    ...shift('host', before.host, after.host),
    ...shift('cores', before.cores, after.cores),
    ...shift('CPU type', before.cpuType, after.cpuType),
    ...shift('memory', before.memoryGiB, after.memoryGiB, 'GiB'),
    ...shift('disk', before.diskGiB, after.diskGiB, 'GiB'),
    ...fittingShifts(vm),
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
