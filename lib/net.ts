import { IPv4 } from 'ipaddr.js';

export const isAddress = (text: string): boolean => IPv4.isValidFourPartDecimal(text);

export const addressToNumber = (address: string): number => Buffer.from(IPv4.parse(address).octets).readUInt32BE();

export const numberToAddress = (value: number): string => IPv4.parse(String(value % 2 ** 32)).toString();

export class Subnet {
  readonly size: number;

  private constructor(
    private readonly first: number,
    readonly prefixLength: number,
  ) {
    this.size = 2 ** (32 - prefixLength);
  }

  /** Parses a CIDR block. Returns undefined if host bits are set, since that is probably a typing error. */
  static parse(text: string): Subnet | undefined {
    if (!IPv4.isValidCIDRFourPartDecimal(text)) return undefined;
    const [address, prefixLength] = IPv4.parseCIDR(text);
    const subnet = new Subnet(addressToNumber(address.toString()), prefixLength);
    return subnet.first % subnet.size === 0 ? subnet : undefined;
  }

  offsetOf(address: string): number {
    return addressToNumber(address) - this.first;
  }

  addressAt(offset: number): string {
    return numberToAddress(this.first + offset);
  }

  contains(address: string): boolean {
    const offset = this.offsetOf(address);
    return offset >= 0 && offset < this.size;
  }

  /** Tells whether the address is in the subnet and is neither its network address nor its broadcast address. */
  hasHost(address: string): boolean {
    const offset = this.offsetOf(address);
    return offset > 0 && offset < this.size - 1;
  }

  overlaps(other: Subnet): boolean {
    return this.contains(other.addressAt(0)) || other.contains(this.addressAt(0));
  }

  /** Splits the subnet into `count` equal blocks, and returns the one at `index`. */
  block(index: number, count: number): Subnet {
    return new Subnet(this.first + (index * this.size) / count, this.prefixLength + Math.log2(count));
  }

  toString(): string {
    return `${this.addressAt(0)}/${this.prefixLength}`;
  }
}

/** A range of IPv4 addresses as numbers, with both ends included. */
export type Range = readonly [first: number, last: number];

/** Reads one address, `FIRST-LAST` or a CIDR block. */
export function parseRange(text: string): Range | undefined {
  const block = Subnet.parse(text);
  const [first = '', last = first, ...rest] = block
    ? [0, block.size - 1].map((offset) => block.addressAt(offset))
    : text.split(/\s*-\s*/);
  if (rest.length > 0 || !isAddress(first) || !isAddress(last)) return undefined;
  const range = [addressToNumber(first), addressToNumber(last)] as const;
  return range[0] <= range[1] ? range : undefined;
}
