export const count = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? '' : 's'}`;

/** `what 1 → 2 unit`, or nothing if the value stays. */
export function shift(what: string, before?: string | number, after?: string | number, unit = ''): string[] {
  return before === after ? [] : [`${what} ${before ?? 'none'} → ${after ?? 'none'} ${unit}`.trim()];
}

export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    groups
      .set(key, groups.get(key) ?? [])
      .get(key)
      ?.push(item);
  }
  return groups;
}

/** Splits a list wherever an item doesn't continue the one before it. */
export function runsOf<T>(items: readonly T[], continues: (item: T, previous: T) => boolean): T[][] {
  const runs: T[][] = [];
  items.forEach((item, i) => {
    if (i > 0 && continues(item, items[i - 1] as T)) runs.at(-1)?.push(item);
    else runs.push([item]);
  });
  return runs;
}

export const byName = new Intl.Collator('en', { numeric: true }).compare;

const successor = (name: string): string =>
  name.replace(/\d+$/, (digits) => `${Number(digits) + 1}`.padStart(digits.length, '0'));

/** Keeps their order, and gives more than three that are numbered in a row as `first to last`. */
export function nameList(names: readonly string[]): string {
  return runsOf(names, (name, previous) => name === successor(previous))
    .flatMap((run) => (run.length > 3 ? `${run[0]} to ${run.at(-1)}` : run))
    .join(', ');
}

/** One line for each distinct text, with the names that it holds for. */
export function sharedLines(entries: readonly (readonly [name: string, text: string])[]): string[] {
  return [...groupBy(entries, ([, text]) => text)].map(
    ([text, group]) => `${nameList(group.map(([name]) => name).sort(byName))}: ${text}`,
  );
}

/** Turns `a, b, c` into `a, b and c`. */
export const withAnd = (list: string): string => list.replace(/, ([^,]*)$/, ' and $1');
