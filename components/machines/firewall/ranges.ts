import { addressToNumber, numberToAddress, type Range } from '../../../lib/net';
import type { Problem } from '../../../lib/schema/problems';

const covers = (ranges: readonly Range[], address: string): boolean =>
  ranges.some(([first, last]) => first <= addressToNumber(address) && addressToNumber(address) <= last);

/** The fewest CIDR blocks that hold just these addresses, in order. Not every kernel can match a range. */
export function blocksOf(ranges: readonly Range[]): string[] {
  const merged: [number, number][] = [];
  for (const [first, last] of ranges.toSorted(([one], [other]) => one - other)) {
    const previous = merged.at(-1);
    if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
    else merged.push([first, last]);
  }
  const blocks: string[] = [];
  for (const [first, last] of merged) {
    for (let start = first, bits = 32; start <= last; start += 2 ** bits, bits = 32) {
      while (start % 2 ** bits !== 0 || start + 2 ** bits - 1 > last) bits--;
      blocks.push(`${numberToAddress(start)}/${32 - bits}`);
    }
  }
  return blocks;
}

export function outsiders(ranges: readonly Range[], nodes: readonly { name: string; address: string }[]): Problem[] {
  const left = nodes.filter(({ address }) => !covers(ranges, address));
  const named = left.slice(0, 5).map(({ name, address }) => `${name} (${address})`);
  const message = `leave out ${named.join(', ')}${left.length > 5 ? ' and more' : ''}, which the other nodes would drop; widen them`;
  return left.length > 0 ? [{ path: 'nodeRanges', message }] : [];
}
