import { addressToNumber, numberToAddress } from '../../../lib/net';
import type { MemberOverride, Pool } from './settings';

/** One VM of a pool. Each property is worked out when read, so that a rule touches only the settings it needs. */
export class Member {
  private readonly own: Partial<MemberOverride>;

  constructor(
    private readonly pool: Pool,
    private readonly prefix: () => string,
    readonly number: number,
    /** Its key in the pool's `members`. */
    private readonly key?: string,
  ) {
    this.own = (this.key && pool.members[this.key]) || {};
  }

  get suffix(): string {
    return String(this.number).padStart(2, '0');
  }

  get name(): string {
    return this.own.name ?? `${this.prefix()}-${this.suffix}`;
  }

  get address(): string {
    return this.own.address ?? numberToAddress(addressToNumber(this.pool.firstAddress) + this.number - 1);
  }

  get vmId(): number {
    return this.own.vmId ?? this.pool.firstVmId + this.number - 1;
  }

  get pinnedHost(): string | undefined {
    return this.own.host;
  }

  get cores(): number {
    return this.own.cores ?? this.pool.cores;
  }

  get memoryMiB(): number {
    return this.own.memory ?? this.pool.memory;
  }

  get diskGiB(): number {
    return this.own.disk ?? this.pool.disk;
  }

  /** The pool's and the member's rebuild counters. */
  get generation(): string {
    return `${this.pool.rebuild}.${this.own.rebuild ?? 0}`;
  }

  /** Where in the pool's settings a value comes from. */
  pathOf(ownKey: keyof MemberOverride, poolKey: string = ownKey): string {
    return this.own[ownKey] === undefined ? poolKey : `members.${this.key}.${ownKey}`;
  }
}

const trailingNumber = (reference: string): number | undefined =>
  Number(/(?:^|-)(\d+)$/.exec(reference)?.[1]) || undefined;

const keysByName = new WeakMap<Pool, Map<string | undefined, string>>();

/** The key in the pool's `members` of the member that has this name of its own. */
export function keyOfName(name: string, pool: Pool): string | undefined {
  const index = (): Map<string | undefined, string> =>
    new Map(
      Object.entries(pool.members)
        .map(([key, member]) => [member.name, key] as const)
        .reverse(),
    );
  const keys = keysByName.get(pool) ?? index();
  keysByName.set(pool, keys);
  return keys.get(name);
}

/** The number that `2`, `02`, `prod-worker-02` or a member's own name stands for. */
export const numberIn = (reference: string, pool: Pool): number | undefined =>
  trailingNumber(keyOfName(reference, pool) ?? reference);

export function membersOf(pool: Pool, prefix: () => string): Member[] {
  const retired = new Set(pool.retired.map((reference) => numberIn(reference, pool)));
  const keys = new Map(
    Object.keys(pool.members)
      .map((key) => [numberIn(key, pool), key] as const)
      .reverse(),
  );
  const numbers = Array.from({ length: pool.count }, (_, index) => index + 1);
  return numbers
    .filter((number) => !retired.has(number))
    .map((number) => new Member(pool, prefix, number, keys.get(number)));
}

/**
 * A host for each member. `settled` holds the host of each member that has one already, and undefined for the rest,
 * which go in turn to the host with the fewest members.
 */
export function place(settled: readonly (string | undefined)[], hosts: readonly string[]): string[] {
  const loads = hosts.map((host) => settled.filter((other) => other === host).length);
  return settled.map((host) => {
    if (host !== undefined) return host;
    const emptiest = loads.indexOf(Math.min(...loads));
    loads[emptiest] = (loads[emptiest] ?? 0) + 1;
    return hosts[emptiest] as string;
  });
}

export interface Crowding {
  readonly host: string;
  readonly members: number;
}

/** The host whose loss would take a majority, if a spread over `hostCount` hosts could do better. */
export function crowding(placed: readonly string[], hostCount: number): Crowding | undefined {
  const most = Math.max(Math.floor(placed.length / 2), Math.ceil(placed.length / hostCount));
  return [...new Set(placed)]
    .map((host) => ({ host, members: placed.filter((other) => other === host).length }))
    .find(({ members }) => members > most);
}
