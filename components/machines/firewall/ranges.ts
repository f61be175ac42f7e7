import { fromByteArray, parse } from 'ipaddr.js';
import { Ipv6Subnet, parseIpv6Address, parseRange } from '../../../lib/net';

export type Family = 4 | 6;

/** A range of IPv4 or IPv6 addresses as numbers, with both ends included. */
export interface AddressRange {
  readonly family: Family;
  readonly first: bigint;
  readonly last: bigint;
}

const BITS = { 4: 32, 6: 128 };

const sizeOf = (hostBits: number): bigint => 1n << BigInt(hostBits);

const toNumber = (address: string): bigint => BigInt(`0x${Buffer.from(parse(address).toByteArray()).toString('hex')}`);

const toAddress = (value: bigint, family: Family): string =>
  fromByteArray([...Buffer.from(value.toString(16).padStart(BITS[family] / 4, '0'), 'hex')]).toString();

/** Reads one address, `FIRST-LAST` or a CIDR block, of either family. */
export function parseAddressRange(text: string): AddressRange | undefined {
  const ipv4 = parseRange(text);
  if (ipv4) return { family: 4, first: BigInt(ipv4[0]), last: BigInt(ipv4[1]) };
  const block = Ipv6Subnet.parse(text);
  if (block) {
    const first = toNumber(block.addressAt(0));
    return { family: 6, first, last: first + sizeOf(BITS[6] - block.prefixLength) - 1n };
  }
  const [from = '', to = from, ...rest] = text.split('-').map((end) => end.trim());
  if (rest.length > 0 || !parseIpv6Address(from) || !parseIpv6Address(to)) return undefined;
  const [first, last] = [toNumber(from), toNumber(to)];
  return first <= last ? { family: 6, first, last } : undefined;
}

export const contains = (outer: AddressRange, inner: AddressRange): boolean =>
  outer.family === inner.family && outer.first <= inner.first && inner.last <= outer.last;

export function covers(ranges: readonly AddressRange[], address: string): boolean {
  const single = parseAddressRange(address);
  return single !== undefined && ranges.some((range) => contains(range, single));
}

/** Converts one family's ranges to the fewest CIDR blocks that cover them exactly. Not every kernel can match a range. */
export function blocksOf(ranges: readonly AddressRange[], family: Family): string[] {
  const sorted = ranges.filter((range) => range.family === family).sort((a, b) => Number(a.first - b.first));
  const merged: { first: bigint; last: bigint }[] = [];
  for (const { first, last } of sorted) {
    const previous = merged.at(-1);
    if (!previous || first > previous.last + 1n) merged.push({ first, last });
    else if (last > previous.last) previous.last = last;
  }
  const blocks: string[] = [];
  for (const { first, last } of merged) {
    for (let start = first, bits = 0; start <= last; start += sizeOf(bits), bits = 0) {
      while (start % sizeOf(bits + 1) === 0n && start + sizeOf(bits + 1) - 1n <= last) bits++;
      blocks.push(`${toAddress(start, family)}/${BITS[family] - bits}`);
    }
  }
  return blocks;
}
