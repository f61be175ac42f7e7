// A program's options once their types are known to be right, whether they come from flags or from its configuration.
import type { Problem } from '../../../../lib/schema/problems';
import { amountOf, type Check, isTrue } from './values';

export interface Option {
  /** The flag's name or the field's path, as the user wrote it. */
  readonly path: string;
  /** A single value, the items of a list, or a map's entries as `KEY=VALUE`. */
  readonly items: readonly string[];
}

export class Options {
  /** `defaults` are the values, separated by commas, that apply unless the user gives others. */
  constructor(
    readonly minor: number,
    private readonly given: ReadonlyMap<string, Option>,
    private readonly defaults: Readonly<Record<string, string>> = {},
  ) {}

  givenNames(): string[] {
    return [...this.given.keys()];
  }

  isGiven(name: string): boolean {
    return this.given.has(name);
  }

  items(name: string): readonly string[] {
    return this.given.get(name)?.items ?? this.defaults[name]?.split(',') ?? [];
  }

  text(name: string): string {
    return this.items(name).join(',');
  }

  /** An option without a value is NaN, so that every comparison with it is false. */
  amount(name: string): number {
    return this.text(name) ? amountOf(this.text(name)) : NaN;
  }

  isOn(name: string): boolean {
    return isTrue(this.text(name));
  }

  /** Reports the problem at the first of `names` that the user gave. */
  problem(names: string | readonly string[], message: string): Problem {
    const [path = ''] = [names].flat().flatMap((name) => this.given.get(name)?.path ?? []);
    return { path, message };
  }

  /** Applies each check to the items of the option of that name. */
  *check(checks: Readonly<Record<string, Check>>): Iterable<Problem> {
    for (const [name, check] of Object.entries(checks)) {
      for (const item of this.given.get(name)?.items ?? []) {
        const message = check(item);
        if (message) yield this.problem(name, message);
      }
    }
  }

  /** Refuses `lower` unless it is less than `higher`. */
  *ascending(lower: string, higher: string, orEqual = false): Iterable<Problem> {
    const [low, high] = [this.amount(lower), this.amount(higher)];
    if (!(orEqual ? low > high : low >= high)) return;
    const relation = orEqual ? 'at most' : 'less than';
    const message = `${lower} (${this.text(lower)}) must be ${relation} ${higher} (${this.text(higher)}); change one of them`;
    yield this.problem([lower, higher], message);
  }

  *needs(name: string, other: string): Iterable<Problem> {
    if (this.text(name) && !this.text(other)) yield this.problem([name, other], `${name} needs ${other}; set that too`);
  }

  *excludes(name: string, other: string): Iterable<Problem> {
    if (!this.text(name) || !this.text(other)) return;
    const remedy = this.isGiven(other) ? '; remove one of them' : ', which the cluster sets; remove it';
    yield this.problem([name, other], `can't be combined with ${other}${remedy}`);
  }
}
