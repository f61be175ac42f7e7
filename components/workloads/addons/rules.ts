import { type AddressRange, rangeHas, rangeText } from '../../../lib/schema/address-range';
import type { Problem } from '../../../lib/schema/problems';
import type { Rule } from '../../../lib/schema/read';
import { statedServiceType, usesLoadBalancer } from './presets';
import { addressesPath, type AddonsSettings, enabledAddons } from './settings';

const MAX_RANGES = 100;

/** `clusterRanges` returns the addresses that the cluster's own load balancer gives out, as far as they are known. */
export const addonRules = (clusterRanges: () => readonly AddressRange[]): Rule<AddonsSettings>[] => [
  (settings) => overlappingRanges(settings, clusterRanges()),
  (settings) => ingressAddress(settings, clusterRanges()),
];

function* overlappingRanges(settings: AddonsSettings, clusterRanges: readonly AddressRange[]): Iterable<Problem> {
  const { addresses = [] } = enabledAddons(settings).loadBalancer ?? {};
  const path = addressesPath(settings);
  if (addresses.length > MAX_RANGES) {
    yield { path, message: `has ${addresses.length} ranges, and the limit is ${MAX_RANGES}; join neighbouring ones` };
    return;
  }
  for (const [index, range] of addresses.entries()) {
    const other = [...clusterRanges, ...addresses.slice(0, index)].find(
      (earlier) => rangeHas(earlier, range.start) || rangeHas(range, earlier.start),
    );
    if (other) yield { path: `${path}[${index}]`, message: `overlaps ${rangeText(other)}; list each address once` };
  }
}

function* ingressAddress(settings: AddonsSettings, clusterRanges: readonly AddressRange[]): Iterable<Problem> {
  const addons = enabledAddons(settings);
  const { ingress } = addons;
  if (!ingress?.address) return;
  const { address } = ingress;
  const path = 'ingress.address';
  if (!usesLoadBalancer(ingress)) {
    const type = JSON.stringify(statedServiceType(ingress));
    yield { path, message: `is for a LoadBalancer Service, but values make Traefik's Service ${type}; remove it` };
    return;
  }
  const ranges = [...clusterRanges, ...(addons.loadBalancer?.addresses ?? [])];
  if (ranges.length > 0 && !ranges.some((range) => rangeHas(range, address))) {
    yield {
      path,
      message: `${address} is not a LoadBalancer address; choose one of ${ranges.map(rangeText).join(', ')}`,
    };
  }
}

/** What to do about an ingress that nothing would give an address. */
export const NO_ADDRESS_REMEDY =
  'set addons.loadBalancer to a free range. Or set addons.ingress.values.service.spec.type ' +
  'to NodePort, or to LoadBalancer if you run a load balancer yourself';
