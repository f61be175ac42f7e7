import { IPv4, IPv6 } from 'ipaddr.js';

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

/** Returns an IPv6 address in its shortest form, or undefined if the text is none. A zone such as `%eth0` is refused. */
export const parseIpv6Address = (text: string): string | undefined =>
  IPv6.isValid(text) && !text.includes('%') ? IPv6.parse(text).toRFC5952String() : undefined;

/** Returns an IPv6 address with all of its eight groups. */
export const expandIpv6Address = (address: string): string => IPv6.parse(address).toNormalizedString();

const ipv6ToNumber = (address: string): bigint =>
  IPv6.parse(address).parts.reduce((value, part) => (value << 16n) + BigInt(part), 0n);

const numberToIpv6 = (value: bigint): string =>
  new IPv6([...Buffer.from(value.toString(16).padStart(32, '0'), 'hex')]).toRFC5952String();

export class Ipv6Subnet {
  private readonly size: bigint;

  private constructor(
    private readonly first: bigint,
    readonly prefixLength: number,
  ) {
    this.size = 1n << BigInt(128 - prefixLength);
  }

  /** Parses a CIDR block. Returns undefined if host bits are set, since that is probably a typing error. */
  static parse(text: string): Ipv6Subnet | undefined {
    if (!IPv6.isValidCIDR(text) || text.includes('%')) return undefined;
    const [address, prefixLength] = IPv6.parseCIDR(text);
    const subnet = new Ipv6Subnet(ipv6ToNumber(address.toString()), prefixLength);
    return subnet.first % subnet.size === 0n ? subnet : undefined;
  }

  addressAt(offset: number): string {
    return numberToIpv6(this.first + BigInt(offset));
  }

  contains(address: string): boolean {
    const offset = ipv6ToNumber(address) - this.first;
    return offset >= 0n && offset < this.size;
  }

  overlaps(other: Ipv6Subnet): boolean {
    return this.contains(other.addressAt(0)) || other.contains(this.addressAt(0));
  }

  /** Splits the subnet into blocks with a longer prefix, and returns the one at `index`. */
  block(index: number, prefixLength: number): Ipv6Subnet {
    return new Ipv6Subnet(this.first + (BigInt(index) << BigInt(128 - prefixLength)), prefixLength);
  }

  toString(): string {
    return `${this.addressAt(0)}/${this.prefixLength}`;
  }

  /** JSON has no place for a bigint. */
  toJSON(): string {
    return this.toString();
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
