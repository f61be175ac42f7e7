// The ranges from which LoadBalancer Services get their addresses.
import { addressToNumber, isAddress, numberToAddress, parseRange, type Subnet } from '../net';
import { parsed } from './fields';
import type { Problem } from './problems';

export interface AddressRange {
  readonly start: string;
  readonly stop: string;
}

export const addressRange = parsed((text): AddressRange | undefined => {
  const range = parseRange(text);
  return range && { start: numberToAddress(range[0]), stop: numberToAddress(range[1]) };
}, 'a range such as 192.168.30.200-192.168.30.220, or 192.168.30.192/27');

export const rangeText = ({ start, stop }: AddressRange): string => `${start}-${stop}`;

/** A host name or an IPv6 address is in no range. */
export const rangeHas = ({ start, stop }: AddressRange, host: string): boolean =>
  isAddress(host) && addressToNumber(host) >= addressToNumber(start) && addressToNumber(host) <= addressToNumber(stop);

/** Checks one range against the subnet on which it is announced, and against the addresses that are in use. */
export function* rangeProblems(
  path: string,
  range: AddressRange,
  subnet: Subnet | undefined,
  inUse: () => readonly string[],
): Iterable<Problem> {
  if (subnet && !(subnet.hasHost(range.start) && subnet.hasHost(range.stop))) {
    yield {
      path,
      message: `is not within the host addresses of ${subnet.toString()}, where ARP announces it; move it`,
    };
  }
  const held = inUse().find((host) => rangeHas(range, host));
  if (held) yield { path, message: `includes ${held}, which is in use; choose a free range` };
}
