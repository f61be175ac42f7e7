import type { SystemSettings } from '../../../lib/contracts/node';
import type { TypedSettings } from './settings';
import { readSysctls } from './sysctls';

const sorted = (items: readonly string[]): string[] => [...new Set(items)].sort();

/** Gives checked settings one spelling and one order, so that rearranging the stack file changes nothing. */
export function wantedOf({ packages, kernelModules, sysctls }: TypedSettings): SystemSettings {
  const entries = readSysctls(sysctls).map(({ key = '', value = '' }) => [key, value] as const);
  return { packages: sorted(packages), kernelModules: sorted(kernelModules), sysctls: Object.fromEntries(entries) };
}

export const isEmpty = ({ packages, kernelModules, sysctls }: SystemSettings): boolean =>
  packages.length + kernelModules.length + Object.keys(sysctls).length === 0;

// A running node often has these loaded, but a new or booting one doesn't yet, and so would lack the sysctl.
const MODULES_BY_PREFIX = {
  'net.bridge.': 'br_netfilter',
  'net.ipv4.vs.': 'ip_vs',
  'net.netfilter.nf_conntrack_': 'nf_conntrack',
  'net.nf_conntrack_': 'nf_conntrack',
  'net.sctp.': 'sctp',
  'sunrpc.': 'sunrpc',
};

/** The settings as scripts/wanted.sh reads them, with the modules that the sysctls belong to. */
export function linesOf({ packages, kernelModules, sysctls }: SystemSettings): string {
  const implied = Object.entries(MODULES_BY_PREFIX).flatMap(([prefix, module]) =>
    Object.keys(sysctls).some((key) => key.startsWith(prefix)) ? module : [],
  );
  return [
    ...packages.map((entry) => `package ${entry.replace('=', ' ')}\n`),
    ...sorted([...kernelModules, ...implied]).map((name) => `module ${name}\n`),
    ...Object.entries(sysctls).map(([key, value]) => `sysctl ${key} ${value}\n`),
  ].join('');
}
