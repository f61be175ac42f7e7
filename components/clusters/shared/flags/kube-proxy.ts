// What kube-proxy demands of its configuration, beyond the types.
import type { Problem } from '../../../../lib/schema/problems';
import { Gates, logFormat } from './names';
import { type Option, Options } from './options';
import { address, atLeast, between, cidr, forEach, form, isAddress, oneOf } from './values';

const listenAddress = form((text) => {
  const [, host = text, port = '1'] = /^\[?(.*?)]?:(\d+)$/.exec(text) ?? [];
  return isAddress(text) || (isAddress(host) && Number(port) >= 1 && Number(port) <= 65535);
}, 'an IP address with an optional port, such as 0.0.0.0:10249');

const NEEDED_BY_DETECTION: Partial<Record<string, string>> = {
  BridgeInterface: 'detectLocal.bridgeInterface',
  InterfaceNamePrefix: 'detectLocal.interfaceNamePrefix',
};

export function* kubeProxyProblems(given: Map<string, Option>, minor: number): Iterable<Problem> {
  const mode = given.get('mode')?.items[0] ?? 'iptables';
  const options = new Options(minor, given, { [`${mode}.syncPeriod`]: '30s' });
  yield* options.check({
    ...forEach('healthzBindAddress metricsBindAddress', listenAddress),
    ...forEach('clientConnection.burst configSyncPeriod conntrack.maxPerCore conntrack.min', atLeast(0)),
    ...(mode === 'ipvs' && { 'ipvs.excludeCIDRs': cidr }),
    'iptables.masqueradeBit': between(0, 31),
    'logging.format': logFormat,
    bindAddress: address,
    detectLocalMode: oneOf('ClusterCIDR', 'NodeCIDR', ...Object.keys(NEEDED_BY_DETECTION)),
    mode: oneOf('iptables', 'ipvs', 'nftables'),
    nodePortAddresses: (text) => (options.text('nodePortAddresses') === 'primary' ? undefined : cidr(text)),
    oomScoreAdj: between(-1000, 1000),
  });
  yield* options.ascending(`${mode}.minSyncPeriod`, `${mode}.syncPeriod`, true);
  const needed = NEEDED_BY_DETECTION[options.text('detectLocalMode')];
  if (needed) yield* options.needs('detectLocalMode', needed);

  const gates = new Gates(options, 'featureGates');
  yield* gates.problems();
  yield* gates.dependencyProblems();
}
