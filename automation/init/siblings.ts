// What the project's other stacks hold. Their files are read loosely, so that one counts even while it is unfinished.
import { join } from 'node:path';
import { addressToNumber, isAddress, parseRange, type Range } from '../../lib/net';
import { isMapping } from '../../lib/schema/normalize';
import { type Project, stacksOf } from '../client/project';
import { merged, readSections, type Sections, valueAt } from './options';

const DEFAULT_TEMPLATE_VM_ID = 9000;
/** The number of members to which a pool can grow before it meets a stack that `init` put beside it. */
const ROOM_TO_GROW = 19;

export interface Holdings {
  readonly addresses: Range[];
  /** The addresses that a pool takes next when it grows. */
  readonly room: Range[];
  readonly vmIds: Range[];
  readonly routerIds: number[];
  readonly names: string[];
}

/** The sections of each stack in the project, with every key in lower case. */
export function readSiblings(project: Project): Sections[] {
  return stacksOf(project).map((stack) => {
    const file = join(project.stackDir, `Pulumi.${stack}${project.extension}`);
    return loosely(readSections(project, file)) as Sections;
  });
}

/** Keys may be in any letter case, and `pulumi config set` saves a section as JSON text. */
export function loosely(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(loosely);
  if (isMapping(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key.trim().toLowerCase(), loosely(item)]));
  }
  if (typeof value !== 'string') return value;
  try {
    return value.trim().startsWith('{') ? loosely(JSON.parse(value)) : value.trim();
  } catch {
    return value;
  }
}

export const routerIdFor = (vip: number): number => vip % 256 || 255;

export function holdingsOf(stacks: readonly Sections[]): Holdings {
  const held: Holdings = { addresses: [], room: [], vmIds: [], routerIds: [], names: [] };
  for (const stack of stacks) {
    const [hosts, name, vip] = ['proxmox.hosts', 'cluster.name', 'cluster.vip'].map((key) => valueAt(stack, key));
    const template = stack.proxmox && stack.pools ? { vmid: DEFAULT_TEMPLATE_VM_ID } : {};
    const hostCount = Array.isArray(hosts) ? hosts.length : String(hosts).split(',').length;
    // A template's VMID is the first of one for each host.
    const { vmid: firstvmid, ...rest } = merged(template, isMapping(stack.template) ? stack.template : {});
    collect({ ...stack, template: { ...rest, firstvmid } }, '', hostCount, held);
    if (typeof name === 'string') held.names.push(name.toLowerCase());
    const routerId = Number(valueAt(stack, 'cluster.routerid'));
    if (routerId || isAddress(String(vip))) held.routerIds.push(routerId || routerIdFor(addressToNumber(String(vip))));
  }
  return held;
}

/** `count` is the length of a run that starts here: that of the pool, or else the number of hosts. */
function collect(value: unknown, key: string, count: number, held: Holdings): void {
  if (Array.isArray(value)) return value.forEach((item) => collect(item, key, count, held));
  if (isMapping(value)) {
    const own = Number(value.count);
    for (const [inner, item] of Object.entries(value)) collect(item, inner, own >= 0 ? own : count, held);
    // A Cilium address pool has this form.
    const pool = parseRange(`${String(value.start)}-${String(value.stop)}`);
    if (pool) held.addresses.push(pool);
    return;
  }
  const length = key.startsWith('first') ? Math.max(count, 1) : 1;
  if (/^(firstvmid|vmid|existing)$/.test(key) && Number(value) > 0) {
    held.vmIds.push([Number(value), Number(value) + length - 1]);
  }
  // Any other block describes a network, and takes none of its addresses.
  if (typeof value !== 'string' || (value.includes('/') && !/^(cidr|loadbalancer|addresses)$/.test(key))) return;
  const [first, last] = parseRange(value.replace(/:\d+$/, '')) ?? [];
  if (first === undefined || last === undefined) return;
  held.addresses.push([first, last + length - 1]);
  if (key === 'firstaddress') held.room.push([first, first + Math.max(length, ROOM_TO_GROW) - 1]);
}
